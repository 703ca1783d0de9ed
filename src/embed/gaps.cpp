// The early break (after Taha and Hanbury 2015): a point is dropped as soon as any point of the
// other set is too near for it to be among the farthest.
#include "embed/gaps.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace lowdist::embed {
namespace {

using neighbors::Index;
using neighbors::kScanBatch;
using neighbors::Neighbor;

/// Each round takes this many times more points than the one before.
constexpr std::size_t kGrowth = 16;

/// Finds the nearest member of some points, but gives up on those that cannot beat `bar`.
class Batch final : public neighbors::Visitor {
 public:
  Batch(const Index& index, const Gap& bar) : index_(index), bar_(bar) {}

  [[nodiscard]] bool beats_bar(Id point, double key) const {
    return Gap{key, index_.row(point)} < bar_;
  }

  /// Returns whether the batch is full.
  bool add(Id point) {
    points_[count_] = point;
    nearest_[count_] = {kInfinity, kNoId, kNoId};
    reaches_[count_] = {};
    return ++count_ == kScanBatch;
  }

  /// Records the best member that each point has met, and the gaps that beat the bar.
  void flush(std::span<Id> partners, std::vector<Gap>& gaps, Executor& executor) {
    if (count_ > 0) index_.scan_batch({points_.data(), count_}, 0, *this, executor);
    for (std::size_t slot = 0; slot < count_; ++slot) {
      const Id point = points_[slot];
      const Neighbor& nearest = nearest_[slot];
      partners[point] = nearest.point;
      if (beats_bar(point, nearest.key))
        gaps.push_back({nearest.key, index_.row(point), nearest.row});
    }
    count_ = 0;
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override { return reaches_[slot]; }

  void visit(std::size_t slot, Id point, double key) override {
    Neighbor& nearest = nearest_[slot];
    nearest = std::min(nearest, {key, point, index_.row(point)});
    reaches_[slot] = {beats_bar(points_[slot], nearest.key) ? nearest.key : -1.0, nearest.row};
  }

 private:
  const Index& index_;
  Gap bar_;
  std::array<Id, kScanBatch> points_{};
  std::array<Neighbor, kScanBatch> nearest_{};
  std::array<neighbors::Reach, kScanBatch> reaches_{};
  std::size_t count_ = 0;
};

/// Finds the widest gaps in rounds over ever denser samples. These raise the bar before most points
/// are looked at, and leave partners that nearby points try before they search.
class Rounds {
 public:
  Rounds(const Index& index, std::span<const Id> sides, Executor& executor)
      : index_(index),
        sides_(sides),
        first_(sides.empty() ? index.members() : 0),
        partners_(index.members() + index.guests()),
        executor_(executor) {
    while (top_step_ * kGrowth * kGrowth < asking()) top_step_ *= kGrowth;
  }

  std::vector<Gap> widest(std::size_t count, Gap bar) {
    executor_.stage("finding the farthest rows");
    std::vector<Gap> widest;
    std::mutex mutex;
    for (std::size_t step = top_step_; step > 0; step /= kGrowth) {
      executor_.for_tracked_blocks(
          divide_up(asking(), step), (step == 1 ? 16 : 2) * kScanBatch,
          1.0 / static_cast<double>(step), [&](std::size_t begin, std::size_t end) {
            const std::vector<Gap> gaps = search(begin * step, end * step, step, bar);
            const std::scoped_lock lock(mutex);
            widest.insert(widest.end(), gaps.begin(), gaps.end());
          });
      if (widest.size() < count) continue;
      keep_widest(widest, count);
      bar = widest.back();
    }
    return widest;
  }

 private:
  [[nodiscard]] std::size_t asking() const { return partners_.size() - first_; }
  [[nodiscard]] Id side(std::size_t point) const { return sides_.empty() ? 0 : sides_[point]; }

  /// Of a point of the last round and its partner, the one that `point` could pair with.
  [[nodiscard]] Id suggestion(std::size_t sampled, Id point) const {
    if (sampled >= partners_.size()) return kNoId;
    return side(sampled) == side(point) ? partners_[sampled] : static_cast<Id>(sampled);
  }

  std::vector<Gap> search(std::size_t begin, std::size_t end, std::size_t step, const Gap& bar) {
    Batch batch(index_, bar);
    std::vector<Gap> gaps;
    std::array<Id, 2> latest{kNoId, kNoId};
    for (std::size_t place = begin; place < end; place += step) {
      const auto point = static_cast<Id>(first_ + place);
      latest[side(point)] = point;
      const auto settled_by = [&](Id partner) {
        partners_[point] = partner;
        return partner != kNoId && !batch.beats_bar(point, index_.key(point, partner));
      };
      const std::size_t before = first_ + (place & ~(step * kGrowth - 1));
      const bool settled =
          step < top_step_ && (before == point || settled_by(latest[1 - side(point)]) ||
                               settled_by(suggestion(before, point)) ||
                               settled_by(suggestion(before + step * kGrowth, point)));
      if (!settled && batch.add(point)) batch.flush(partners_, gaps, executor_);
    }
    batch.flush(partners_, gaps, executor_);
    return gaps;
  }

  const Index& index_;
  std::span<const Id> sides_;
  std::size_t first_;
  Buffer<Id> partners_;
  std::size_t top_step_ = 1;
  Executor& executor_;
};

}  // namespace

void keep_widest(std::vector<Gap>& gaps, std::size_t count) {
  std::nth_element(gaps.begin(), gaps.begin() + static_cast<std::ptrdiff_t>(count - 1), gaps.end());
  gaps.resize(count);
}

std::vector<Gap> widest_gaps(const Index& index, std::span<const Id> sides, std::size_t count,
                             const Gap& bar, Executor& executor) {
  return Rounds(index, sides, executor).widest(count, bar);
}

std::vector<Gap> all_gaps(const Index& index, Executor& executor) {
  executor.stage("finding neighbours");
  std::vector<Gap> gaps(index.guests());
  const auto record = [&](const neighbors::NeighborList& list) {
    gaps[list.query - index.members()] = {list.neighbors[0].key, index.row(list.query),
                                          list.neighbors[0].row};
  };
  index.nearest({.guests = true}, record, executor);
  return gaps;
}

}  // namespace lowdist::embed
