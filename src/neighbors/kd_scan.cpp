// Scans of the kd-tree, in double lanes, so that ties are seen exactly.
#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/targets.h"
#include "neighbors/kd_tree.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/kd_scan.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/kd_walk-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

template <Norm N, std::size_t FixedDims>
class LaneScan {
 public:
  LaneScan(const KdTree& tree, std::span<const Id> queries, std::size_t first_slot,
           neighbors::Visitor& visitor)
      : tree_(tree), visitor_(visitor), first_slot_(first_slot), count_(queries.size()) {
    const auto gather = [&](const auto& value_of) HWY_ATTR {
      HWY_ALIGN double values[kDoubleLanes];
      for (std::size_t lane = 0; lane < kDoubleLanes; ++lane) {
        values[lane] = value_of(queries[std::min(lane, count_ - 1)]);
      }
      return hn::Load(kDoubles, values);
    };
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      query_[dim] = gather([&](Id id) { return tree.point(id)[dim]; });
    }
    labels_ = gather([&](Id id) { return static_cast<double>(tree.label(id)); });
    cores_ = gather([&](Id id) { return tree.has_cores() ? tree.core(id) : 0.0; });
    floors_ = hn::Set(kDoubles, kInfinity);
    std::fill_n(reaches_, kDoubleLanes, -1.0);
    for (std::size_t lane = 0; lane < count_; ++lane) update_reach(lane);
  }

  HWY_INLINE void child_gaps(Id split, Doubles& left, Doubles& right) {
    box_keys<N, false>(kDoubles, query_, tree_.child_boxes(split), dims(), left, right);
    left = node_gaps(left, 2 * std::size_t{split});
    right = node_gaps(right, 2 * std::size_t{split} + 1);
    if (split <= first_leaf_) left = hn::Set(kDoubles, kInfinity);
  }

  [[nodiscard]] HWY_INLINE hn::Mask<DoubleTag> wants(Doubles weights) const {
    return hn::Le(weights, hn::Load(kDoubles, reaches_));
  }

  HWY_INLINE void skip(Doubles weights) { floors_ = hn::Min(floors_, weights); }

  HWY_INLINE void visit(Id leaf) {
    constexpr std::size_t kBatch = 8;
    const std::size_t end = std::min((leaf + 1) * kLeafSize, tree_.members());
    for (std::size_t first = leaf * kLeafSize; first < end; first += kBatch) {
      Doubles keys[kBatch];
      point_keys<N, false, kBatch>(kDoubles, query_, tree_.member(first), dims(), keys);
      Doubles weights[kBatch];
      Doubles least = hn::Set(kDoubles, kInfinity);
#pragma GCC unroll 8
      for (std::size_t index = 0; index < kBatch; ++index) {
        const auto point = static_cast<Id>(std::min(first + index, end - 1));
        weights[index] = tree_.has_cores() ? raised(keys[index], tree_.core(point)) : keys[index];
        weights[index] = first + index < end ? foreign(weights[index], tree_.label(point))
                                             : hn::Set(kDoubles, kInfinity);
        least = hn::Min(least, weights[index]);
      }
      skip(least);
      if (hn::AllFalse(kDoubles, wants(least))) continue;
      for (std::size_t index = 0; index < kBatch; ++index) {
        const unsigned lanes = lane_bits(kDoubles, wants(weights[index]));
        if (lanes == 0) continue;
        const auto point = static_cast<Id>(first + index);
        report(
            point, keys[index],
            lanes & ~lane_bits(kDoubles, loses_tie(weights[index], keys[index], tree_.row(point))));
      }
    }
  }

  void finish() {
    HWY_ALIGN double floors[kDoubleLanes];
    hn::Store(floors_, kDoubles, floors);
    for (std::size_t lane = 0; lane < count_; ++lane) {
      visitor_.finish(first_slot_ + lane, floors[lane]);
    }
  }

 private:
  [[nodiscard]] std::size_t dims() const { return FixedDims == 0 ? tree_.dims() : FixedDims; }

  HWY_INLINE Doubles node_gaps(Doubles keys, std::size_t entry) {
    const Doubles weights = foreign(
        tree_.has_cores() ? raised(keys, tree_.least_core(entry)) : keys, tree_.node_label(entry));
    if (hn::AllFalse(kDoubles, hn::Eq(weights, hn::Load(kDoubles, reaches_)))) return weights;
    // Whole subtrees can tie, as under Chebyshev distance across a column of zeros and ones.
    const auto lost = loses_tie(weights, keys, tree_.least_row(entry));
    skip(hn::IfThenElse(lost, weights, floors_));
    return hn::IfThenElse(lost, hn::Set(kDoubles, kInfinity), weights);
  }

  /// The lanes at exactly their reach that Reach::admits would refuse.
  [[nodiscard]] HWY_INLINE hn::Mask<DoubleTag> loses_tie(Doubles weights, Doubles keys,
                                                         Id row) const {
    const Doubles last_keys = hn::Load(kDoubles, last_keys_);
    const auto late =
        hn::Gt(hn::Set(kDoubles, static_cast<double>(row)), hn::Load(kDoubles, last_rows_));
    return hn::And(hn::Eq(weights, hn::Load(kDoubles, reaches_)),
                   hn::Or(hn::Gt(keys, last_keys), hn::And(hn::Eq(keys, last_keys), late)));
  }

  [[nodiscard]] HWY_INLINE Doubles raised(Doubles keys, double core) const {
    return hn::Max(hn::Max(keys, cores_), hn::Set(kDoubles, core));
  }

  [[nodiscard]] HWY_INLINE Doubles foreign(Doubles weights, Id label) const {
    return hn::IfThenElse(hn::Eq(labels_, hn::Set(kDoubles, static_cast<double>(label))),
                          hn::Set(kDoubles, kInfinity), weights);
  }

  /// Kept finite, because an infinite weight marks the query's own label.
  void update_reach(std::size_t lane) {
    const neighbors::Reach reach = visitor_.reach(first_slot_ + lane);
    reaches_[lane] = std::min(reach.weight, std::numeric_limits<double>::max());
    last_keys_[lane] = reach.key;
    last_rows_[lane] = reach.last_row;
  }

  HWY_NOINLINE void report(Id point, Doubles keys, unsigned lanes) {
    HWY_ALIGN double values[kDoubleLanes];
    hn::Store(keys, kDoubles, values);
    for (; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      visitor_.visit(first_slot_ + lane, point, values[lane]);
      update_reach(lane);
    }
  }

  Doubles query_[FixedDims == 0 ? kMaxTreeDims : FixedDims];
  Doubles labels_;
  Doubles cores_;
  Doubles floors_;
  HWY_ALIGN double reaches_[kDoubleLanes];
  HWY_ALIGN double last_keys_[kDoubleLanes] = {};
  HWY_ALIGN double last_rows_[kDoubleLanes] = {};
  const KdTree& tree_;
  neighbors::Visitor& visitor_;
  std::size_t first_slot_;
  std::size_t count_;
  std::size_t first_leaf_ = visitor_.first_member() / kLeafSize;
};

template <Norm N, std::size_t FixedDims>
void scan_lanes(const KdTree& tree, std::span<const Id> queries, std::size_t first_slot,
                neighbors::Visitor& visitor) {
  LaneScan<N, FixedDims> search(tree, queries, first_slot, visitor);
  walk(kDoubles, tree.root(), kNoId, search);
  search.finish();
}

void scan_tree(const KdTree& tree, std::span<const Id> queries, std::size_t first_slot,
               neighbors::Visitor& visitor, Executor& executor) {
  const auto scan =
      with_shape(tree, [](auto norm, auto dims) { return &scan_lanes<norm(), dims()>; });
  for (std::size_t first = 0; first < queries.size(); first += kDoubleLanes) {
    if (tree.dims() > 8) executor.poll();  // One walk may then cover the whole tree.
    scan(tree, queries.subspan(first, std::min(kDoubleLanes, queries.size() - first)),
         first_slot + first, visitor);
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(scan_tree);

void neighbors::KdTree::scan_batch(std::span<const Id> queries, std::size_t first_slot,
                                   Visitor& visitor, Executor& executor) const {
  HWY_DYNAMIC_DISPATCH(scan_tree)(*this, queries, first_slot, visitor, executor);
}

}  // namespace lowdist
#endif
