// Neighbour lists from the kd-tree: a shortlist in float lanes, proved in double afterwards.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/targets.h"
#include "neighbors/kd_tree.h"
#include "neighbors/list_prover.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/kd_lists.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shortlist-inl.h"
#include "neighbors/kd_walk-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using neighbors::ListProver;
using neighbors::ListRequest;
using neighbors::Neighbor;

/// Finds the nearest members of one vector of queries by float keys. Coordinates are rounded
/// relative to one of the queries, so the precision follows the local scale and not the data's
/// range.
template <Norm N, std::size_t FixedDims>
class FloatSearch {
 public:
  FloatSearch(const KdTree& tree, std::size_t length, double slack)
      : tree_(tree), length_(length), shrink_(static_cast<float>(1.0 / slack)) {}

  void run(Id first, std::size_t count) {
    enter_frame(first, count);
    list_.reset(length_);
    bounds_ = list_.last_keys();
    visits_ = 0;
    walk(kFloats, tree_.root(), first < tree_.members() ? first / Id{kLeafSize} : kNoId, *this);
    prove_floors();
  }

  /// Writes a lane's list with exact keys, and returns its length.
  HWY_INLINE std::size_t neighbors(std::size_t lane, Neighbor* HWY_RESTRICT out) const {
    const double* query = tree_.point(first_ + lane);
    for (std::size_t rank = 0; rank < length_; ++rank) {
      const Id point = list_.point(rank, lane);
      if (point == kNoId) return rank;
      out[rank] = {neighbors::plain_key<N>(query, tree_.member(point), dims()), point,
                   tree_.row(point)};
    }
    return length_;
  }

  /// No member outside a lane's list has a lower exact key.
  [[nodiscard]] double floor(std::size_t lane) const {
    const double length = floors_[lane] * unscale_;
    return N == Norm::l2 ? length * length : length;
  }

  [[nodiscard]] std::size_t visits() const { return visits_; }

  HWY_INLINE void child_gaps(Id split, Floats& left, Floats& right) {
    box_keys<N, true>(kFloats, query_, to_frame(tree_.child_boxes(split), 4), dims(), left, right);
  }

  [[nodiscard]] HWY_INLINE hn::Mask<FloatTag> wants(Floats keys) const {
    return hn::Lt(keys, bounds_);
  }

  HWY_INLINE void skip(Floats /*keys*/) {}

  HWY_INLINE void visit(Id leaf) {
    ++visits_;
    const Id begin = leaf * Id{kLeafSize};
    const float* points = to_frame(tree_.member(begin), kLeafSize);
    const bool special = leaf == first_ / kLeafSize || begin + kLeafSize > tree_.members();
    for (Id offset = 0; offset < kLeafSize; offset += kBatch) {
      Floats keys[kBatch];
      point_keys<N, true, kBatch>(kFloats, query_, points + offset * dims(), dims(), keys);
      if (HWY_UNLIKELY(special)) hide_self_and_padding(begin + offset, keys);
      if (hn::AllFalse(kFloats, wants(least_of_batch(keys)))) continue;
      list_.offer(begin + offset, keys);
      bounds_ = hn::Mul(list_.last_keys(), hn::Set(kFloats, shrink_));
    }
  }

 private:
  static constexpr Id kBatch = Shortlist::kBatch;
  static constexpr std::size_t kDims = FixedDims == 0 ? kMaxTreeDims : FixedDims;

  [[nodiscard]] std::size_t dims() const { return FixedDims == 0 ? tree_.dims() : FixedDims; }

  void enter_frame(Id first, std::size_t count) {
    first_ = first;
    const double* origin = tree_.point(first + count / 2);
    for (std::size_t copy = 0; copy < kLeafSize; ++copy) {
      std::copy_n(origin, dims(), &origins_[copy * dims()]);
    }
    double extent = 0.0;
    for (std::size_t index = 0; index < count * dims(); ++index) {
      extent = std::max(extent, std::abs(tree_.point(first)[index] - origins_[index]));
    }
    // Any scale is sound. One near the neighbours' distances keeps their keys in float's range.
    const int exponent = extent > 0.0 ? std::max(std::ilogb(extent), -900) : 0;
    unscale_ = std::ldexp(1.0, exponent);
    scale_ = 1.0 / unscale_;

    const float* queries = to_frame(tree_.point(first), kLeafSize);
    HWY_ALIGN float values[kFloatLanes];
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      for (std::size_t lane = 0; lane < kFloatLanes; ++lane) {
        values[lane] = queries[std::min(lane, count - 1) * dims() + dim];
      }
      query_[dim] = hn::Load(kFloats, values);
    }
    ids_ = hn::Min(hn::Iota(kInts, static_cast<std::int32_t>(first)),
                   hn::Set(kInts, static_cast<std::int32_t>(first + count - 1)));
  }

  HWY_INLINE const float* to_frame(const double* points, std::size_t count) {
    for (std::size_t index = 0; index < count * dims(); index += kDoubleLanes) {
      const Doubles shifted = hn::Sub(load_doubles(points + index), load_doubles(origins_ + index));
      store_floats(hn::Mul(shifted, hn::Set(kDoubles, scale_)), rounded_ + index);
    }
    // Broadcasts from memory are free, but GCC would shuffle the values out of their registers.
    asm("" : "+m"(rounded_));
    return rounded_;
  }

  HWY_INLINE void hide_self_and_padding(Id first, Floats* keys) const {
    const Floats far = hn::Set(kFloats, std::numeric_limits<float>::infinity());
    for (Id index = 0; index < kBatch; ++index) {
      const auto self = hn::Eq(ids_, hn::Set(kInts, static_cast<std::int32_t>(first + index)));
      keys[index] = first + index < tree_.members()
                        ? hn::IfThenElse(hn::RebindMask(kFloats, self), far, keys[index])
                        : far;
    }
  }

  /// Rounding moves a query q and a point p by at most 2^-24 (2 |q| + |p - q|) together, and the
  /// float key is good to 2^-24 for each coordinate and a few steps more.
  void prove_floors() {
    Floats offset = hn::Zero(kFloats);
    for (std::size_t dim = 0; dim < dims(); ++dim) offset = accumulate<N>(offset, query_[dim]);
    const Floats drift = hn::MulAdd(key_to_length<N>(offset), hn::Set(kFloats, 0x1p-22F),
                                    hn::Set(kFloats, 0x1p-60F));
    const Floats bound = key_to_length<N>(hn::Min(bounds_, hn::Set(kFloats, 0x1p120F)));
    const Floats floor = hn::MulSub(bound, hn::Set(kFloats, 1.0F - 0x1p-16F), drift);
    hn::Store(hn::Max(floor, hn::Zero(kFloats)), kFloats, floors_);
  }

  Floats query_[kDims];
  Floats bounds_;
  Ints ids_;
  HWY_ALIGN double origins_[kLeafSize * kDims];
  HWY_ALIGN float rounded_[kLeafSize * kDims];
  HWY_ALIGN float floors_[kFloatLanes];
  Shortlist list_;
  const KdTree& tree_;
  std::size_t length_;
  float shrink_;
  double scale_ = 1.0;
  double unscale_ = 1.0;
  Id first_ = 0;
  std::size_t visits_ = 0;
};

template <Norm N, std::size_t FixedDims>
void list_range(const KdTree& tree, Id begin, Id end, std::size_t length, double slack,
                ListProver& prover, Executor& executor) {
  FloatSearch<N, FixedDims> search(tree, length, slack);
  Neighbor list[kMaxShortlist];
  std::size_t visits_since_poll = 0;
  for (Id first = begin; first < end; first += kFloatLanes) {
    const std::size_t lanes = std::min<std::size_t>(kFloatLanes, end - first);
    search.run(first, lanes);
    for (Id lane = 0; lane < lanes; ++lane) {
      prover.submit(first + lane, {list, search.neighbors(lane, list)},
                    neighbors::floor_under(search.floor(lane)));
    }
    if ((visits_since_poll += search.visits()) > kLightBlock) {
      executor.poll();
      visits_since_poll = 0;
    }
  }
}

bool shortlist_in_tree(const KdTree& tree, const ListRequest& request, ListProver& prover,
                       Executor& executor) {
  // Spare entries let the last one that is needed stand clear of the floor.
  const std::size_t length = std::max(request.length, request.proven + 1 + request.proven / 32);
  if (length > kMaxShortlist) return false;
  const auto list =
      with_shape(tree, [](auto norm, auto dims) { return &list_range<norm(), dims()>; });

  constexpr std::size_t kQueriesPerTask = 512;
  const std::size_t first = request.guests ? tree.members() : 0;
  executor.for_tracked_blocks(request.guests ? tree.guests() : tree.members(), kQueriesPerTask, 1.0,
                              [&](std::size_t begin, std::size_t end) {
                                list(tree, static_cast<Id>(first + begin),
                                     static_cast<Id>(first + end), length, request.slack, prover,
                                     executor);
                              });
  return true;
}

template <Norm N>
std::size_t count_visits(const KdTree& tree, Id first, std::size_t length) {
  FloatSearch<N, 0> search(tree, std::min(length, kMaxShortlist), 1.0);
  search.run(first, std::min(kFloatLanes, tree.members() + tree.guests() - first));
  return search.visits();
}

std::size_t count_leaf_visits(const KdTree& tree, Id first, std::size_t length) {
  return with_norm(tree.norm(), [](auto fixed) { return &count_visits<fixed()>; })(tree, first,
                                                                                   length);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(shortlist_in_tree);
HWY_EXPORT(count_leaf_visits);

bool neighbors::KdTree::shortlist(const ListRequest& request, ListProver& prover,
                                  Executor& executor) const {
  return HWY_DYNAMIC_DISPATCH(shortlist_in_tree)(*this, request, prover, executor);
}

std::size_t neighbors::count_leaf_visits(const KdTree& tree, Id first, std::size_t length) {
  return HWY_DYNAMIC_DISPATCH(count_leaf_visits)(tree, first, length);
}

}  // namespace lowdist
#endif
