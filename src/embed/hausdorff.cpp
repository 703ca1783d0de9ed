// Hausdorff distance with an early break (after Taha and Hanbury 2015): a row is dropped as soon as
// any row of the other set is too near for it to be among the farthest.
#include "lowdist/hausdorff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "core/fail.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist {
namespace {

using neighbors::Index;
using neighbors::kScanBatch;
using neighbors::Neighbor;

/// Each round takes this many times more guests than the one before.
constexpr std::size_t kGrowth = 16;
/// Fewer values than this are done before a second thread would wake.
constexpr std::size_t kSmallInput = 8192;

/// A guest's row and its nearest member's.
struct Gap {
  double key = -1.0;
  Id row = 0;
  Id partner = kNoId;

  /// Farther first, and then the lower row.
  friend bool operator<(const Gap& one, const Gap& other) {
    return one.key > other.key || (one.key == other.key && one.row < other.row);
  }
};

/// Moves the widest `count` gaps to the front, with the least of them last, and drops the rest.
void keep_widest(std::vector<Gap>& gaps, std::size_t count) {
  std::nth_element(gaps.begin(), gaps.begin() + static_cast<std::ptrdiff_t>(count - 1), gaps.end());
  gaps.resize(count);
}

/// Finds the nearest member of some guests, but gives up on those that cannot beat `bar`.
class Batch final : public neighbors::Visitor {
 public:
  Batch(const Index& index, const Gap& bar) : index_(index), bar_(bar) {}

  /// Returns whether the guest could still beat the bar.
  [[nodiscard]] bool beats_bar(Id guest, double key) const {
    return Gap{key, index_.row(guest)} < bar_;
  }

  /// Returns whether the batch is full.
  bool add(Id guest) {
    guests_[count_] = guest;
    nearest_[count_] = {kInfinity, kNoId, kNoId};
    return ++count_ == kScanBatch;
  }

  /// Records the best member that each guest has met, and the gaps that beat the bar.
  void flush(std::span<Id> partners, std::vector<Gap>& gaps, Executor& executor) {
    if (count_ > 0) index_.scan_batch({guests_.data(), count_}, 0, *this, executor);
    for (std::size_t slot = 0; slot < count_; ++slot) {
      const Id guest = guests_[slot];
      const Neighbor& nearest = nearest_[slot];
      partners[guest - index_.members()] = nearest.point;
      if (beats_bar(guest, nearest.key)) {
        gaps.push_back({nearest.key, index_.row(guest), nearest.row});
      }
    }
    count_ = 0;
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
    const Neighbor& nearest = nearest_[slot];
    return {beats_bar(guests_[slot], nearest.key) ? nearest.key : -1.0, nearest.row};
  }

  void visit(std::size_t slot, Id point, double key) override {
    nearest_[slot] = std::min(nearest_[slot], {key, point, index_.row(point)});
  }

 private:
  const Index& index_;
  Gap bar_;
  std::array<Id, kScanBatch> guests_{};
  std::array<Neighbor, kScanBatch> nearest_{};
  std::size_t count_ = 0;
};

/// The guests' widest gaps, of those that beat `bar`. Rounds over ever denser samples raise the bar
/// before most guests are looked at, and leave partners that nearby guests try before they search.
std::vector<Gap> widest_gaps(const Index& index, std::size_t count, Gap bar, Executor& executor) {
  const std::size_t guests = index.guests();
  Buffer<Id> partners(guests);
  std::vector<Gap> widest;
  std::mutex mutex;
  std::size_t top_step = 1;
  while (top_step * kGrowth * kGrowth < guests) top_step *= kGrowth;

  for (std::size_t step = top_step; step > 0; step /= kGrowth) {
    const std::size_t last_step = step * kGrowth;
    const auto search = [&](std::size_t begin, std::size_t end) {
      Batch batch(index, bar);
      std::vector<Gap> gaps;
      for (std::size_t place = begin * step; place < end * step; place += step) {
        const auto guest = static_cast<Id>(index.members() + place);
        const auto settled_by = [&](std::size_t other) {
          if (other >= guests) return false;
          partners[place] = partners[other];
          return !batch.beats_bar(guest, index.key(guest, partners[other]));
        };
        const std::size_t before = place & ~(last_step - 1);
        const bool settled = step < top_step && (before == place || settled_by(before) ||
                                                 settled_by(before + last_step));
        if (!settled && batch.add(guest)) batch.flush(partners, gaps, executor);
      }
      batch.flush(partners, gaps, executor);
      const std::scoped_lock lock(mutex);
      widest.insert(widest.end(), gaps.begin(), gaps.end());
    };
    executor.for_tracked_blocks(divide_up(guests, step), (step == 1 ? 16 : 2) * kScanBatch,
                                1.0 / static_cast<double>(step), search);
    if (widest.size() < count) continue;
    keep_widest(widest, count);
    bar = widest.back();
  }
  return widest;
}

std::vector<Gap> all_gaps(const Index& index, Executor& executor) {
  std::vector<Gap> gaps(index.guests());
  const auto record = [&](const neighbors::NeighborList& list) {
    gaps[list.query - index.members()] = {list.neighbors[0].key, index.row(list.query),
                                          list.neighbors[0].row};
  };
  index.nearest({.guests = true}, record, executor);
  return gaps;
}

struct Directed {
  Gap gap;
  double distance = -1.0;
  double pair_distance = -1.0;
};

/// From the space's queries to its points. If the largest gap is asked for and does not beat `bar`,
/// the distance is negative.
Directed directed(const neighbors::Space& space, const Gap& bar, const HausdorffOptions& options,
                  Executor& executor) {
  const neighbors::DistinctRows distinct(space.points(), executor);
  const auto index = neighbors::build_index(space, distinct.originals(), 1, options.run, executor);
  executor.stage("finding the farthest rows");
  const std::size_t guests = index->guests();
  const double position = static_cast<double>(guests - 1) * (options.percentile / 100.0);
  const double fraction = position - std::floor(position);
  const std::size_t count = guests - static_cast<std::size_t>(position);
  // A bar that many gaps pass saves less than the index's own lists do.
  std::vector<Gap> gaps = count <= 1 + guests / (kGrowth * kGrowth)
                              ? widest_gaps(*index, count, bar, executor)
                              : all_gaps(*index, executor);
  if (gaps.empty()) return {};
  keep_widest(gaps, count);
  const double below = space.distance(gaps.back().key);
  if (fraction > 0.0) keep_widest(gaps, count - 1);
  const double above = space.distance(gaps.back().key);
  return {gaps.back(), std::lerp(below, above, fraction), above};
}

}  // namespace

Hausdorff hausdorff(PointsView a, PointsView b, const HausdorffOptions& options) {
  if (!(options.percentile >= 0.0 && options.percentile <= 100.0)) {
    fail("percentile must be from 0 to 100, but it is {}", options.percentile);
  }
  if (a.rows() == 0) fail("A has no rows");
  Executor executor(options.run);
  if ((a.rows() + b.rows()) * a.columns() < kSmallInput) executor.use_one_thread();
  const Directed from_a =
      directed({b, a, options.metric, executor, {"B", "A"}}, {}, options, executor);
  if (!options.directed) {
    // Both spaces hold the same values, so their keys have one scale.
    const Gap bar = options.percentile == 100.0 ? Gap{from_a.gap.key} : Gap{};
    const Directed from_b =
        directed({a, b, options.metric, executor, {"A", "B"}}, bar, options, executor);
    if (from_b.distance > from_a.distance) {
      return {from_b.distance, from_b.gap.partner, from_b.gap.row, true, from_b.pair_distance};
    }
  }
  return {from_a.distance, from_a.gap.row, from_a.gap.partner, false, from_a.pair_distance};
}

}  // namespace lowdist
