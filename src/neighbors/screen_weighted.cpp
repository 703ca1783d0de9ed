// The screen's search for the nearest members after adding a weight to each.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/targets.h"
#include "neighbors/screen_index.h"
#include "sketch/query_panel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/screen_weighted.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

/// Sets bit `lane` of `wanted[point]` unless that pair's bound on its key shows that its cost is
/// above the lane's limit less the point's weight.
void mark_wanted(const float* bounds, const float* limits, std::span<const float> weights,
                 bool rooted, std::uint64_t* wanted) {
  const Floats widened = hn::Set(kFloats, 1.0F + 0x1p-20F);
  const Floats tiny = hn::Set(kFloats, std::numeric_limits<float>::min());
  for (std::size_t point = 0; point < weights.size(); ++point) {
    std::uint64_t lanes = 0;
    for (std::size_t lane = 0; lane < kernels::kPanel; lane += kFloatLanes) {
      const Floats room =
          hn::Sub(hn::LoadU(kFloats, limits + lane), hn::Set(kFloats, weights[point]));
      const Floats reach = hn::MulAdd(rooted ? hn::Mul(room, hn::Abs(room)) : room, widened, tiny);
      const auto within =
          hn::Le(hn::LoadU(kFloats, bounds + point * kernels::kPanel + lane), reach);
      lanes |= std::uint64_t{lane_bits(kFloats, within)} << lane;
    }
    wanted[point] = lanes;
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(mark_wanted);

namespace neighbors {
namespace {

using kernels::kPanel;

/// A float that is at least `value`.
float float_above(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double raised =
      value + std::min(std::abs(value), kLargest) * 0x1p-22 + std::numeric_limits<float>::min();
  if (raised > kLargest) return std::numeric_limits<float>::infinity();
  return static_cast<float>(std::max(raised, -kLargest));
}

/// The members' weights, rounded down, in the unit of the screen's bounds.
struct ScaledWeights {
  ScaledWeights(const ScreenIndex& index, const WeightedRequest& request)
      : rooted(request.shape != CostShape::key),
        scale(rooted ? std::sqrt(index.screen().key_scale()) : index.screen().key_scale()),
        values(index.members()) {
    for (Id member = 0; member < values.size(); ++member) {
      values[member] = -float_above(-request.weights[index.row(member)] * scale);
    }
    for (const auto& cell : index.screen().cells()) {
      least_in_cell.push_back(
          *std::min_element(&values[cell.points.begin], values.data() + cell.points.end));
    }
  }

  bool rooted;  ///< An arc is screened by its chord, which is shorter.
  double scale;
  std::vector<float> values;
  std::vector<float> least_in_cell;
};

/// One panel of guests against every cell.
class WeightedPanel {
 public:
  WeightedPanel(const ScreenIndex& index, const WeightedRequest& request,
                const ScaledWeights& weights, std::span<const Id> guests, std::span<Offer> lists)
      : panel_(index.screen(), guests),
        index_(index),
        request_(request),
        weights_(weights),
        guests_(guests) {
    for (std::size_t lane = 0; lane < guests.size(); ++lane) {
      lists_[lane] = {request, lists, index.row(guests[lane])};
      update_limit(lane);
    }
  }

  void run(Executor& executor) {
    for (const auto& stop : panel_.route()) {
      const sketch::Screen::Cell& cell = index_.screen().cells()[stop.cell];
      const auto& gaps = panel_.approach(cell);
      bool wanted = false;
      for (std::size_t lane = 0; lane < guests_.size(); ++lane) {
        wanted |= may_want(lane, gaps[lane], weights_.least_in_cell[stop.cell]);
      }
      if (!wanted) continue;
      executor.poll();
      panel_.enter(cell);
      for (std::size_t panel = cell.panels.begin; panel < cell.panels.end; ++panel) sift(panel);
    }
  }

 private:
  void update_limit(std::size_t lane) {
    limits_[lane] = float_above(lists_[lane].limit() * weights_.scale);
  }

  [[nodiscard]] bool may_want(std::size_t lane, float bound, float weight) const {
    const double room = double{limits_[lane]} - weight;
    const double reach = weights_.rooted ? room * room : room;
    return room >= 0.0 && bound <= reach * (1.0 + sketch::Screen::kRounding);
  }

  void sift(std::size_t panel) {
    const sketch::Screen& screen = index_.screen();
    const sketch::Range points = screen.panels()[panel];
    kernels::tile_bounds(panel_.tile(panel), bounds_.data());
    std::uint64_t wanted[kPanel];
    HWY_DYNAMIC_DISPATCH(mark_wanted)
    (bounds_.data(), limits_.data(),
     std::span(weights_.values).subspan(points.begin, points.size()), weights_.rooted, wanted);
    const std::uint64_t used = ~std::uint64_t{0} >> (kPanel - guests_.size());
    for (std::size_t offset = 0; offset < points.size(); ++offset) {
      const auto member = static_cast<Id>(points.begin + offset);
      const float weight = weights_.values[member];
      for (std::uint64_t lanes = wanted[offset] & used; lanes != 0; lanes &= lanes - 1) {
        const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
        if (!may_want(lane, bounds_[offset * kPanel + lane], weight)) continue;
        if (screen.is_projected() &&
            !may_want(lane, screen.refined_bound(guests_[lane], member), weight)) {
          continue;
        }
        const Id row = index_.row(member);
        lists_[lane].offer(cost_of(request_.shape, index_.key(guests_[lane], member)),
                           request_.weights[row], row);
        update_limit(lane);
      }
    }
  }

  kernels::PerLane<float> limits_{};
  sketch::QueryPanel panel_;
  std::array<OfferList, kPanel> lists_;
  Buffer<float> bounds_{kPanel * kPanel, 0.0F};
  const ScreenIndex& index_;
  const WeightedRequest& request_;
  const ScaledWeights& weights_;
  std::span<const Id> guests_;
};

}  // namespace

void ScreenIndex::cheapest(const WeightedRequest& request, std::span<Offer> lists,
                           Executor& executor) const {
  const ScaledWeights weights(*this, request);
  executor.for_each(screen_.guest_panels().size(), 1, [&](std::size_t panel) {
    const std::vector<Id> guests = sketch::points_of(screen_.guest_panels()[panel]);
    WeightedPanel(*this, request, weights, guests, lists).run(executor);
  });
}

}  // namespace neighbors
}  // namespace lowdist
#endif
