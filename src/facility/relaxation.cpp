#include "facility/relaxation.h"

#include <algorithm>
#include <numeric>

#include "facility/sum_over.h"

namespace lowdist::facility {
namespace {

constexpr std::size_t kLeastChunk = 32;
constexpr std::size_t kLongestList = 4096;
/// The means weigh iteration t as t to the power of one less than this.
constexpr float kAveraging = 4;
/// A site is active once its load is this part of its limit.
constexpr double kNearlyPaid = 0.99;
/// It then stays so until the count of iterations has grown by this factor.
constexpr double kStay = 2.0;
/// No optimum opens a site more than once. This only stops a step from overshooting without end.
constexpr double kMostOpen = 4.0;
/// Covers the rounding of a load's float addends, and of all the sums in double.
constexpr double kLoadRounding = 0x1p-20;
constexpr double kSumRounding = 0x1p-30;

/// A part of each client's slack at its nearest site.
Lanes least_scales(const Lanes& nearest, const Lanes& radii) {
  Lanes scales;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    scales[lane] = std::max(0.05F * (radii[lane] - nearest[lane]), 1e-3F * radii[lane]);
  }
  return scales;
}

/// Puts the rows of the active sites first.
void gather_active_rows(Tile& tile, std::span<const std::uint8_t> is_active) {
  std::size_t front = 0;
  for (std::size_t back = tile.sites.size(); front < back;) {
    if (is_active[tile.sites[front]] != 0) {
      ++front;
    } else if (is_active[tile.sites[--back]] != 0) {
      std::swap(tile.sites[front], tile.sites[back]);
      std::swap(tile.costs[front], tile.costs[back]);
    }
  }
  tile.active = static_cast<std::uint32_t>(front);
}

/// Tiles lie apart in memory, so the hardware cannot foresee the next.
void prefetch_after(std::span<const Tile> tiles, std::size_t index, bool all_rows) {
  if (index + 1 == tiles.size()) return;
  const Tile& next = tiles[index + 1];
  const std::size_t rows = all_rows ? next.sites.size() : next.active;
  prefetch_bytes(next.sites.data(), rows * sizeof(Id));
  for (const Lanes& costs : std::span(next.costs).first(std::min<std::size_t>(rows, 128)))
    __builtin_prefetch(&costs, 0, 2);
}

/// The total opening at some price, and how fast it falls as the price rises.
struct Supply {
  void operator+=(const Supply& other) {
    total += other.total;
    slope += other.slope;
  }

  double total = 0.0;
  double slope = 0.0;
};

}  // namespace

Relaxation::Relaxation(const Lister& lister, Start start)
    : lister_(lister),
      network_(lister.network()),
      executor_(network_.context().executor),
      tiles_(std::move(start.tiles)),
      radii_(tiles_.size()),
      sums_(network_.sites(), tiles_.size(), kLeastChunk),
      loads_(network_.sites()),
      openings_(std::move(start.openings)),
      mean_openings_(openings_),
      is_active_(network_.sites()),
      active_until_(network_.sites()),
      price_(start.price),
      mean_price_(start.price),
      best_radii_(tiles_.size()) {
  executor_.for_each(tiles_.size(), kLeastChunk, [&](std::size_t tile) {
    TileRadii& radii = radii_[tile];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      radii.now[lane] = std::min(start.radii[tile][lane], tiles_[tile].caps[lane]);
    }
    radii.mean = radii.now;
    radii.least_scales =
        least_scales(extremes_of(tiles_[tile], network_.opening_costs()).nearest, radii.now);
  });
  sums_.follow(tiles_);
  measure(&TileRadii::now);
  choose_active_sites();
}

void Relaxation::iterate(std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    executor_.stage("bounding the cost", static_cast<double>(done) / static_cast<double>(count));
    const std::size_t steps =
        std::min(std::clamp<std::size_t>(iterations_ / 4, 5, 20), count - done);
    for (std::size_t index = 0; index < steps; ++index) step();
    done += steps;
    if (done == count) measure(&TileRadii::mean);
    review();
  }
}

void Relaxation::step() {
  const float blend = kAveraging / (static_cast<float>(iterations_++) + kAveraging);
  if (network_.demand().k > 0) update_price();
  mean_price_ += blend * (price_ - mean_price_);
  idle_decay_ *= 1.0F - blend;
  executor_.for_each(active_.size(), kLightBlock, [&](std::size_t index) {
    const Tender& tender = active_[index];
    const auto opening =
        static_cast<float>(std::clamp(tender.wanted - tender.step * price_, 0.0, kMostOpen));
    openings_[tender.site] = opening;
    float& mean = mean_openings_[tender.site];
    mean = opening == 0.0F && mean < 1e-9F ? 0.0F : mean + blend * (opening - mean);
  });
  sums_.collect(executor_, [&](std::size_t tile, double* loads) {
    prefetch_after(tiles_, tile, false);
    ascend(tiles_[tile], radii_[tile], openings_.data(), blend, loads);
  });
  executor_.for_each(active_.size(), kLightBlock, [&](std::size_t index) {
    Tender& tender = active_[index];
    const double load = sums_.take(tender.site);
    const double surplus = 2.0 * load - tender.load - network_.opening_cost(tender.site);
    tender.wanted = openings_[tender.site] + tender.step * surplus;
    tender.load = static_cast<float>(load);
  });
}

/// Newton's method on a convex function: the least price at which at most k sites are open.
void Relaxation::update_price() {
  const auto most = static_cast<double>(network_.demand().k);
  for (int trial = 0; trial < 32; ++trial) {
    const Supply supply = sum_over(active_.size(), executor_, [&](std::size_t index) {
      const Tender& tender = active_[index];
      const double opening = tender.wanted - tender.step * price_;
      const double counts = opening > 0.0 ? 1.0 : 0.0;
      return Supply{counts * opening, counts * tender.step};
    });
    const double surplus = supply.total - most;
    if (price_ == 0.0 && surplus <= 0.0) return;
    price_ = supply.slope > 0.0 ? std::max(price_ + surplus / supply.slope, 0.0) : 0.0;
    if (std::abs(surplus) <= 1e-3 * most) return;
  }
}

/// Computes the loads of all sites, and keeps the radii if their bound is the best so far.
void Relaxation::measure(Lanes TileRadii::*radii) {
  sums_.collect(executor_, [&](std::size_t tile, double* loads) {
    prefetch_after(tiles_, tile, true);
    add_loads(tiles_[tile], radii_[tile].*radii, loads);
  });
  double excess = sum_over(loads_.size(), executor_, [&](std::size_t index) {
    const auto site = static_cast<Id>(index);
    loads_[site] = sums_.take(site) * (1.0 + kLoadRounding);
    return std::max(loads_[site] - network_.opening_cost(site), 0.0);
  });
  if (network_.demand().k > 0) {
    std::vector<double> loads = loads_;
    excess = sum_of_largest(loads, network_.demand().k);
  }
  const double total = sum_over(tiles_.size(), executor_, [&](std::size_t tile) {
    const Lanes& values = radii_[tile].*radii;
    return std::accumulate(values.begin(), values.end(), 0.0);
  });
  const double bound = total - excess - kSumRounding * (total + excess);
  if (bound <= bound_) return;
  bound_ = bound;
  best_loads_ = loads_;
  for (std::size_t tile = 0; tile < tiles_.size(); ++tile) best_radii_[tile] = radii_[tile].*radii;
}

void Relaxation::review() {
  measure(&TileRadii::now);
  lengthen_pressed_lists();
  choose_active_sites();
}

void Relaxation::lengthen_pressed_lists() {
  if (tile_bytes(tiles_) > tile_budget(network_)) return;
  const bool grown = lister_.lengthen(tiles_, [&](Id client) -> std::size_t {
    const Tile& tile = tiles_[client / kLanes];
    const std::size_t lane = client % kLanes;
    const bool pressed = radii_[client / kLanes].now[lane] >= tile.caps[lane];
    return pressed && tile.lengths[lane] < kLongestList ? 2 * tile.lengths[lane] + 4 : 0;
  });
  if (grown) sums_.follow(tiles_);
}

/// Most sites are far from paying for themselves. Leaving them out until the next review saves
/// their rows, and lets the radii take longer steps. A site stays on for a time that grows, since
/// otherwise the radii would overload the same sites again and again.
void Relaxation::choose_active_sites() {
  const auto stay_until = static_cast<std::uint32_t>(kStay * static_cast<double>(iterations_)) + 1;
  active_.clear();
  for (Id site = 0; site < loads_.size(); ++site) {
    if (is_active_[site] == 0) mean_openings_[site] *= idle_decay_;
    const double limit = network_.opening_cost(site) + price_;
    if (openings_[site] > 0.0F || loads_[site] >= kNearlyPaid * limit)
      active_until_[site] = stay_until;
    is_active_[site] = active_until_[site] > iterations_ ? 1 : 0;
    if (is_active_[site] != 0)
      active_.push_back({site, static_cast<float>(loads_[site]), 0.0, 0.0});
  }
  idle_decay_ = 1.0F;
  sums_.collect(executor_, [&](std::size_t tile, double* pulls) {
    prefetch_after(tiles_, tile, true);
    gather_active_rows(tiles_[tile], is_active_);
    set_steps(tiles_[tile], radii_[tile], pulls);
  });
  const double all_pulls = sum_over(active_.size(), executor_, [&](std::size_t index) {
    return active_[index].step = sums_.take(active_[index].site);
  });
  executor_.for_each(active_.size(), kLightBlock, [&](std::size_t index) {
    Tender& tender = active_[index];
    const double cost = network_.opening_cost(tender.site);
    // A site that no radius reaches yet takes the step of a typical one.
    const double pull =
        tender.step > 0.0 ? tender.step : all_pulls / static_cast<double>(active_.size());
    tender.step = 1.0 / std::max({pull, cost + price_, 0x1p-100});
    tender.wanted = openings_[tender.site] + tender.step * (tender.load - cost);
  });
}

std::vector<double> Relaxation::row_radii() const {
  std::vector<double> radii(network_.demand().points.rows());
  for (std::size_t client = 0; client < network_.clients(); ++client) {
    radii[network_.client_row(client)] =
        best_radii_[client / kLanes][client % kLanes] * network_.unit() / network_.weight(client);
  }
  return radii;
}

}  // namespace lowdist::facility
