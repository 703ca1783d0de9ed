// An exact scan in which each query enters only its own cells, nearest first. It knows neither
// labels nor cores, and is as quick for one query as for many.
#include <algorithm>
#include <limits>

#include "neighbors/screen_index.h"
#include "sketch/query_block.h"

namespace lowdist::neighbors {
namespace {

using kernels::kPanel;
using kernels::Pile;

constexpr std::size_t kFullPile = 384;
/// Points whose exact keys are found together.
constexpr std::size_t kBatch = 6;
constexpr std::size_t kCodesAhead = 4;
/// The cells within this width, as an Effort has it, are scanned before the rest.
constexpr double kNearWidth = 0.25;

class RoutedScan {
 public:
  RoutedScan(const ScreenIndex& index, std::span<const Id> queries, std::size_t first_slot,
             Visitor& visitor, Executor& executor)
      : index_(index),
        screen_(index.screen()),
        block_(screen_, queries, kernels::ProbeKeys::bounds, kFullPile),
        queries_(queries),
        first_slot_(first_slot),
        visitor_(visitor),
        executor_(executor),
        floors_(queries.size(), kInfinity) {
    for (Id slot = 0; slot < queries.size(); ++slot) update_limit(slot);
  }

  void run() {
    for (std::size_t points = 1; points < index_.members() && any_is_unlimited();
         points = 2 * points + kFullPile) {
      wave([&](Id slot) {
        if (pile(slot).limit == kFarthest) block_.pick_nearest(slot, points);
      });
    }
    wave([&](Id slot) { block_.pick_rivals(slot, kNearWidth * pile(slot).limit); });
    wave([&](Id slot) { block_.pick_rivals(slot, kInfinity); });
    for (Id slot = 0; slot < queries_.size(); ++slot) {
      const double reach = visitor_.reach(first_slot_ + slot).weight;
      visitor_.finish(first_slot_ + slot, std::min(floors_[slot], reach));
    }
  }

 private:
  Pile& pile(Id slot) { return block_.prober(slot).pile; }

  bool any_is_unlimited() {
    for (Id slot = 0; slot < queries_.size(); ++slot) {
      if (pile(slot).limit == kFarthest) return true;
    }
    return false;
  }

  template <class Pick>
  void wave(const Pick& pick) {
    for (Id slot = 0; slot < queries_.size(); ++slot) pick(slot);
    block_.scan([&](Id slot) { drain(slot); }, executor_);
    for (Id slot = 0; slot < queries_.size(); ++slot) drain(slot);
  }

  void update_limit(Id slot) {
    const double scaled = visitor_.reach(first_slot_ + slot).weight * screen_.key_scale();
    pile(slot).limit = static_cast<float>(
        std::clamp<double>(scaled * (1.0 + sketch::Screen::kRounding), -1.0, kFarthest));
  }

  /// Empties a pile: least bound first for as long as that lowers the limit, and then in any order.
  void drain(Id slot) {
    Pile& found = pile(slot);
    const std::size_t padded = round_up(found.size, kPanel);
    std::fill(found.keys + found.size, found.keys + padded, kFar);
    for (float before = kFar; padded > 0 && (found.limit < before || before == kFarthest);) {
      before = found.limit;
      Id points[kBatch];
      std::size_t count = 0;
      for (; count < kBatch; ++count) {
        const std::size_t place = kernels::least_key(found.keys, padded);
        if (!(found.keys[place] <= found.limit)) break;
        found.keys[place] = kFar;
        points[count] = found.points[place];
      }
      check(slot, {points, count});
      if (count < kBatch) break;
    }
    std::size_t left = 0;
    for (std::size_t place = 0; place < found.size; ++place) {
      found.points[left] = found.points[place];
      left += found.keys[place] <= found.limit ? 1 : 0;
    }
    found.size = 0;
    check(slot, {found.points, left});
  }

  void check(Id slot, std::span<const Id> points) {
    const bool projected = screen_.is_projected();
    Id batch[kBatch];
    std::size_t count = 0;
    for (std::size_t place = 0, fetched = 0; place < points.size(); ++place) {
      for (; projected && fetched < std::min(place + kCodesAhead, points.size()); ++fetched) {
        screen_.prefetch_refined(points[fetched]);
      }
      if (projected && pile(slot).limit < kFarthest &&
          screen_.refined_bound(queries_[slot], points[place]) > pile(slot).limit) {
        continue;
      }
      batch[count++] = points[place];
      if (count == kBatch) visit(slot, {batch, std::exchange(count, 0)});
    }
    if (count > 0) visit(slot, {batch, count});
  }

  void visit(Id slot, std::span<const Id> points) {
    Id rows[kBatch];
    double keys[kBatch];
    std::ranges::transform(points, rows, [&](Id point) { return index_.row(point); });
    index_.keys(queries_[slot], {rows, points.size()}, keys);
    for (std::size_t place = 0; place < points.size(); ++place) {
      floors_[slot] = std::min(floors_[slot], keys[place]);
      visitor_.visit(first_slot_ + slot, points[place], keys[place]);
    }
    update_limit(slot);
  }

  const ScreenIndex& index_;
  const sketch::Screen& screen_;
  sketch::QueryBlock block_;
  std::span<const Id> queries_;
  std::size_t first_slot_;
  Visitor& visitor_;
  Executor& executor_;
  std::vector<double> floors_;  ///< Of the pairs with exact keys.
};

}  // namespace

void ScreenIndex::scan_routed(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                              Executor& executor) const {
  RoutedScan(*this, queries, first_slot, visitor, executor).run();
}

}  // namespace lowdist::neighbors
