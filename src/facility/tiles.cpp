#include "facility/tiles.h"

#include <bit>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "facility/tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using facility::kLanes;
using facility::Lanes;
using facility::Link;
using facility::Service;
using facility::Tile;
using facility::TileRadii;

/// A radius's step is this times its mean slack, over the number of sites that it reaches.
constexpr float kStepScale = 1.5;
/// Of the bisection in a proximal step.
constexpr int kTrials = 4;

HWY_INLINE Floats load(const Lanes& values, std::size_t lane) {
  return hn::Load(kFloats, &values[lane]);
}

HWY_INLINE void store(Floats values, Lanes& target, std::size_t lane) {
  hn::Store(values, kFloats, &target[lane]);
}

HWY_INLINE Floats excess(Floats value, Floats threshold) {
  return hn::Max(hn::Sub(value, threshold), hn::Zero(kFloats));
}

HWY_INLINE Ints load_ids(const facility::PerLane<Id>& ids, std::size_t lane) {
  return hn::Load(kInts, reinterpret_cast<const std::int32_t*>(&ids[lane]));
}

HWY_INLINE Ints all_of(Id site) { return hn::Set(kInts, static_cast<std::int32_t>(site)); }

/// The sum of `term(lane)` over the vectors of a tile's row.
template <class Term>
HWY_INLINE float row_sum(const Term& term) {
  Floats sum = term(0);
  for (std::size_t lane = kFloatLanes; lane < kLanes; lane += kFloatLanes) {
    sum = hn::Add(sum, term(lane));
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, sum));
}

template <class Test>
HWY_INLINE unsigned row_bits(const Test& test) {
  unsigned bits = 0;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    bits |= lane_bits(kFloats, test(lane)) << lane;
  }
  return bits;
}

HWY_INLINE void add_top_loads(const Tile& tile, std::size_t rows, const Lanes radii,
                              double* HWY_RESTRICT loads) {
  const Lanes* costs = tile.costs.data();
  const Id* sites = tile.sites.data();
  for (std::size_t row = 0; row < rows; ++row) {
    loads[sites[row]] += row_sum([&](std::size_t lane) HWY_ATTR {
      return excess(load(radii, lane), load(costs[row], lane));
    });
  }
}

void add_loads(const Tile& tile, const Lanes& radii, double* loads) {
  add_top_loads(tile, tile.sites.size(), radii, loads);
}

facility::Extremes extremes_of(const Tile& tile, const float* opening_costs) {
  const Floats far = hn::Set(kFloats, facility::kFar);
  facility::Extremes extremes;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    Floats nearest = far;
    Floats farthest = hn::Zero(kFloats);
    Floats cheapest = far;
    Floats alone = far;
    for (std::size_t row = 0; row < tile.sites.size(); ++row) {
      const Floats cost = load(tile.costs[row], lane);
      const Floats opening = hn::Set(kFloats, opening_costs[tile.sites[row]]);
      const auto listed = hn::Le(cost, far);
      nearest = hn::Min(nearest, cost);
      farthest = hn::Max(farthest, hn::IfThenElseZero(listed, cost));
      cheapest = hn::Min(cheapest, hn::IfThenElse(listed, opening, far));
      alone = hn::Min(alone, hn::Add(cost, opening));
    }
    store(nearest, extremes.nearest, lane);
    store(farthest, extremes.farthest, lane);
    store(cheapest, extremes.cheapest, lane);
    store(alone, extremes.alone, lane);
  }
  return extremes;
}

facility::Ball ball_within(const Tile& tile, const Lanes& radii, const float* masses) {
  facility::Ball ball;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    Floats mass = hn::Set(kFloats, 0x1p-100F);
    Floats moment = hn::Zero(kFloats);
    for (std::size_t row = 0; row < tile.sites.size(); ++row) {
      const Floats cost = load(tile.costs[row], lane);
      const Floats own = hn::Set(kFloats, masses[tile.sites[row]]);
      const auto within = hn::Le(cost, load(radii, lane));
      mass = hn::Add(mass, hn::IfThenElseZero(within, own));
      moment = hn::MulAdd(own, hn::IfThenElseZero(within, cost), moment);
    }
    store(mass, ball.mass, lane);
    store(hn::Div(moment, mass), ball.mean_cost, lane);
  }
  return ball;
}

void set_steps(const Tile& tile, TileRadii& radii, double* pulls) {
  const Floats one = hn::Set(kFloats, 1.0F);
  Lanes scales;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    const Floats radius = load(radii.now, lane);
    Floats count = hn::Zero(kFloats);
    Floats slack = hn::Zero(kFloats);
    for (std::size_t row = 0; row < tile.active; ++row) {
      const Floats cost = load(tile.costs[row], lane);
      count = hn::Add(count, hn::IfThenElseZero(hn::Le(cost, radius), one));
      slack = hn::Add(slack, excess(radius, cost));
    }
    count = hn::Max(count, one);
    const Floats scale = hn::Mul(hn::Set(kFloats, kStepScale),
                                 hn::Max(hn::Div(slack, count), load(radii.least_scales, lane)));
    store(scale, scales, lane);
    store(hn::Div(scale, count), radii.steps, lane);
  }
  for (std::size_t row = 0; row < tile.active; ++row) {
    pulls[tile.sites[row]] += row_sum([&](std::size_t lane) HWY_ATTR {
      return hn::IfThenElseZero(hn::Le(load(tile.costs[row], lane), load(radii.now, lane)),
                                load(scales, lane));
    });
  }
}

struct OpenRow {
  const Lanes* costs;
  float opening;
};

/// The openings that lie within each lane's radius. The number of rows is even.
HWY_INLINE Floats coverage(std::span<const OpenRow> rows, std::size_t lane, Floats radius) {
  Floats sums[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
  for (std::size_t row = 0; row < rows.size(); row += 2) {
    for (std::size_t half = 0; half < 2; ++half) {
      const auto [costs, opening] = rows[row + half];
      sums[half] = hn::IfThenElse(hn::Lt(load(*costs, lane), radius),
                                  hn::Add(sums[half], hn::Set(kFloats, opening)), sums[half]);
    }
  }
  return hn::Add(sums[0], sums[1]);
}

/// The new radius r solves r = old + step * (1 - coverage(r)). The right side falls as r rises, so
/// each trial and its right side lie on opposite sides of the root.
void ascend(const Tile& tile, TileRadii& radii, const float* openings, float blend, double* loads) {
  thread_local std::vector<OpenRow> scratch;
  if (scratch.size() <= tile.active) scratch.resize(2 * tile.active + 1);
  OpenRow* open = scratch.data();
  std::size_t count = 0;
  for (std::size_t row = 0; row < tile.active; ++row) {
    const float opening = openings[tile.sites[row]];
    open[count] = {&tile.costs[row], opening};
    count += opening > 0.0F ? 1 : 0;
  }
  open[count] = {&tile.caps, 0.0F};
  const std::span<const OpenRow> rows(open, round_up(count, 2));

  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    const Floats step = load(radii.steps, lane);
    Floats radius = load(radii.now, lane);
    const Floats top = hn::Add(radius, step);
    Floats low = hn::Zero(kFloats);
    Floats high = top;
    for (int trial = 0; trial < kTrials; ++trial) {
      const Floats answer = hn::NegMulAdd(step, coverage(rows, lane, radius), top);
      low = hn::Max(low, hn::Min(radius, answer));
      high = hn::Min(high, hn::Max(radius, answer));
      radius = hn::Mul(hn::Add(low, high), hn::Set(kFloats, 0.5F));
    }
    const Floats cap = load(tile.caps, lane);
    const Floats mean = load(radii.mean, lane);
    radius = hn::Min(radius, cap);
    store(radius, radii.now, lane);
    store(hn::Min(hn::MulAdd(hn::Set(kFloats, blend), hn::Sub(radius, mean), mean), cap),
          radii.mean, lane);
  }
  add_top_loads(tile, tile.active, radii.now, loads);
}

unsigned lanes_within(const Lanes& costs, const Lanes& limits) {
  return row_bits([&](std::size_t lane)
                      HWY_ATTR { return hn::Le(load(costs, lane), load(limits, lane)); });
}

facility::ServiceChange serve(const Tile& tile, const std::uint8_t* open, Service& service) {
  facility::ServiceChange change{0, 0.0};
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatLanes) {
    Floats first = load(service.fallback, lane);
    Floats second = first;
    Ints nearest = all_of(kNoId);
    for (std::size_t row = 0; row < tile.sites.size(); ++row) {
      if (open[tile.sites[row]] == 0) continue;
      const Floats cost = load(tile.costs[row], lane);
      nearest = hn::IfThenElse(hn::RebindMask(kInts, hn::Lt(cost, first)), all_of(tile.sites[row]),
                               nearest);
      second = hn::Min(second, hn::Max(first, cost));
      first = hn::Min(first, cost);
    }
    change.moved |= lane_bits(kInts, hn::Ne(nearest, load_ids(service.nearest, lane))) << lane;
    change.cost += hn::GetLane(hn::SumOfLanes(kFloats, hn::Sub(first, load(service.first, lane))));
    store(first, service.first, lane);
    store(second, service.second, lane);
    hn::Store(nearest, kInts, reinterpret_cast<std::int32_t*>(&service.nearest[lane]));
  }
  return change;
}

std::size_t sites_in_reach(const Tile& tile, const Service& service, unsigned lanes, Id* sites) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < tile.sites.size(); ++row) {
    sites[count] = tile.sites[row];
    count += (HWY_NAMESPACE::lanes_within(tile.costs[row], service.second) & lanes) != 0 ? 1 : 0;
  }
  return count;
}

HWY_INLINE hn::Mask<FloatTag> served_by(const Service& service, std::size_t lane, Id site) {
  return hn::RebindMask(kFloats, hn::Eq(load_ids(service.nearest, lane), all_of(site)));
}

double closing_loss(Id site, std::span<const Link> links, const Service* services) {
  double loss = 0.0;
  for (const Link& link : links) {
    const Service& service = services[link.tile];
    loss += row_sum([&](std::size_t lane) HWY_ATTR {
      return hn::IfThenElseZero(served_by(service, lane, site),
                                hn::Sub(load(service.second, lane), load(service.first, lane)));
    });
  }
  return loss;
}

double opening_gain(std::span<const Link> links, const Service* services,
                    std::vector<facility::Relief>& reliefs) {
  double gain = 0.0;
  constexpr std::size_t kAhead = 8;  // A site's rows lie in different tiles.
  for (std::size_t index = 0; index < links.size(); ++index) {
    __builtin_prefetch(links[std::min(index + kAhead, links.size() - 1)].costs);
    const Service& service = services[links[index].tile];
    const Lanes& costs = *links[index].costs;
    unsigned waiting = HWY_NAMESPACE::lanes_within(costs, service.second);
    if (waiting == 0) continue;
    gain += row_sum([&](std::size_t lane)
                        HWY_ATTR { return excess(load(service.first, lane), load(costs, lane)); });
    while (waiting != 0) {
      const Id center = service.nearest[std::countr_zero(waiting)];
      waiting &=
          ~row_bits([&](std::size_t lane) HWY_ATTR { return served_by(service, lane, center); });
      if (center == kNoId) continue;
      reliefs.push_back({center, row_sum([&](std::size_t lane) HWY_ATTR {
                           const Floats cost =
                               hn::Max(load(costs, lane), load(service.first, lane));
                           return hn::IfThenElseZero(served_by(service, lane, center),
                                                     excess(load(service.second, lane), cost));
                         })});
    }
  }
  return gain;
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(extremes_of);
HWY_EXPORT(ball_within);
HWY_EXPORT(set_steps);
HWY_EXPORT(ascend);
HWY_EXPORT(add_loads);
HWY_EXPORT(lanes_within);
HWY_EXPORT(serve);
HWY_EXPORT(sites_in_reach);
HWY_EXPORT(closing_loss);
HWY_EXPORT(opening_gain);

facility::Extremes facility::extremes_of(const Tile& tile, const float* opening_costs) {
  return HWY_DYNAMIC_DISPATCH(extremes_of)(tile, opening_costs);
}

facility::Ball facility::ball_within(const Tile& tile, const Lanes& radii, const float* masses) {
  return HWY_DYNAMIC_DISPATCH(ball_within)(tile, radii, masses);
}

void facility::set_steps(const Tile& tile, TileRadii& radii, double* pulls) {
  HWY_DYNAMIC_DISPATCH(set_steps)(tile, radii, pulls);
}

void facility::ascend(const Tile& tile, TileRadii& radii, const float* openings, float blend,
                      double* loads) {
  HWY_DYNAMIC_DISPATCH(ascend)(tile, radii, openings, blend, loads);
}

void facility::add_loads(const Tile& tile, const Lanes& radii, double* loads) {
  HWY_DYNAMIC_DISPATCH(add_loads)(tile, radii, loads);
}

unsigned facility::lanes_within(const Lanes& costs, const Lanes& limits) {
  return HWY_DYNAMIC_DISPATCH(lanes_within)(costs, limits);
}

facility::ServiceChange facility::serve(const Tile& tile, const std::uint8_t* open,
                                        Service& service) {
  return HWY_DYNAMIC_DISPATCH(serve)(tile, open, service);
}

std::size_t facility::sites_in_reach(const Tile& tile, const Service& service, unsigned lanes,
                                     Id* sites) {
  return HWY_DYNAMIC_DISPATCH(sites_in_reach)(tile, service, lanes, sites);
}

double facility::closing_loss(Id site, std::span<const Link> links, const Service* services) {
  return HWY_DYNAMIC_DISPATCH(closing_loss)(site, links, services);
}

double facility::opening_gain(std::span<const Link> links, const Service* services,
                              std::vector<Relief>& reliefs) {
  return HWY_DYNAMIC_DISPATCH(opening_gain)(links, services, reliefs);
}

}  // namespace lowdist
#endif
