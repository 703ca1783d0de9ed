// The kd-tree's search for the nearest members after adding a weight to each.
#include <algorithm>
#include <bit>

#include "kernels/targets.h"
#include "neighbors/kd_tree.h"
#include "neighbors/weight_planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/kd_weighted.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/kd_walk-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using neighbors::CostShape;
using neighbors::Offer;
using neighbors::WeightedRequest;
using neighbors::WeightPlanes;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

/// A convex function of a chord that does not exceed its arc, and its derivative: the start of the
/// arcsine's series.
HWY_INLINE Doubles arc_below(Doubles chord, Doubles& derivative) {
  constexpr double kSeries[] = {231.0 / 13312, 63.0 / 2816, 35.0 / 1152, 5.0 / 112,
                                3.0 / 40,      1.0 / 6,     1.0};
  const Doubles square = hn::Mul(hn::Mul(chord, chord), all(0.25));
  Doubles sum = derivative = all(0.0);
  double power = 13.0;
  for (const double coefficient : kSeries) {
    sum = hn::MulAdd(sum, square, all(coefficient));
    derivative = hn::MulAdd(derivative, square, all(power * coefficient));
    power -= 2.0;
  }
  return hn::Mul(sum, chord);
}

template <Norm N, CostShape Shape, std::size_t FixedDims>
class WeightedLanes {
 public:
  WeightedLanes(const KdTree& tree, const WeightPlanes& planes, const WeightedRequest& request,
                std::size_t first, std::size_t count, std::span<Offer> lists)
      : tree_(tree), planes_(planes) {
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      HWY_ALIGN double values[kDoubleLanes];
      for (std::size_t lane = 0; lane < kDoubleLanes; ++lane) {
        values[lane] = tree.point(first + std::min(lane, count - 1))[dim];
      }
      query_[dim] = hn::Load(kDoubles, values);
    }
    std::fill_n(limits_, kDoubleLanes, -kInfinity);
    for (std::size_t lane = 0; lane < count; ++lane) {
      lists_[lane] = {request, lists, tree.row(static_cast<Id>(first + lane))};
      limits_[lane] = lists_[lane].limit();
    }
  }

  HWY_INLINE void child_gaps(Id split, Doubles& left, Doubles& right) const {
    const double* boxes = tree_.child_boxes(split);
    box_keys<N, false>(kDoubles, query_, boxes, dims(), left, right);
    left = node_bound(left, boxes, planes_[2 * std::size_t{split}]);
    right = node_bound(right, boxes + 2 * dims(), planes_[2 * std::size_t{split} + 1]);
  }

  [[nodiscard]] HWY_INLINE hn::Mask<DoubleTag> wants(Doubles totals) const {
    return hn::Lt(totals, hn::Load(kDoubles, limits_));
  }

  HWY_INLINE void skip(Doubles /*totals*/) const {}

  HWY_INLINE void visit(Id leaf) {
    constexpr std::size_t kBatch = 8;
    for (std::size_t first = leaf * kLeafSize; first < (leaf + 1) * kLeafSize; first += kBatch) {
      HWY_ALIGN double stored[kBatch * kDoubleLanes];
      Doubles keys[kBatch];
      point_keys<N, false, kBatch>(kDoubles, query_, tree_.member(first), dims(), keys);
      const double* weights = planes_.weights() + first;
      std::uint64_t pairs = 0;
#pragma GCC unroll 8
      for (std::size_t index = 0; index < kBatch; ++index) {
        hn::Store(keys[index], kDoubles, stored + index * kDoubleLanes);
        pairs |= std::uint64_t{lane_bits(kDoubles, may_want(keys[index], all(weights[index])))}
                 << (index * kDoubleLanes);
      }
      for (; pairs != 0; pairs &= pairs - 1) {
        const auto pair = static_cast<std::size_t>(std::countr_zero(pairs));
        const std::size_t lane = pair % kDoubleLanes;
        const std::size_t index = pair / kDoubleLanes;
        lists_[lane].offer(cost_of(Shape, stored[pair]), weights[index],
                           tree_.row(static_cast<Id>(first + index)));
        limits_[lane] = lists_[lane].limit();
      }
    }
  }

 private:
  [[nodiscard]] std::size_t dims() const { return FixedDims == 0 ? tree_.dims() : FixedDims; }

  [[nodiscard]] HWY_INLINE Doubles lowered(Doubles value) const {
    return hn::Mul(value, all(1.0 - WeightPlanes::tolerance(dims())));
  }

  [[nodiscard]] HWY_INLINE Doubles cost_below(Doubles keys) const {
    if constexpr (Shape == CostShape::key) return keys;
    if constexpr (Shape == CostShape::root) return hn::Sqrt(keys);
    Doubles derivative;
    return lowered(arc_below(hn::Sqrt(keys), derivative));
  }

  /// False for an infinite weight.
  [[nodiscard]] HWY_INLINE hn::Mask<DoubleTag> may_want(Doubles keys, Doubles weight) const {
    if constexpr (Shape != CostShape::root) return wants(hn::Add(cost_below(keys), weight));
    const Doubles limits = hn::Load(kDoubles, limits_);
    const Doubles room = hn::Sub(limits, weight);
    return hn::And(hn::Lt(weight, limits), hn::Le(lowered(keys), hn::Mul(room, room)));
  }

  [[nodiscard]] HWY_INLINE Doubles node_bound(Doubles box_keys, const double* low,
                                              const WeightPlanes::Plane& plane) const {
    const Doubles level = hn::Add(cost_below(box_keys), all(plane.least));
    if (dims() > WeightPlanes::kMaxSlopedDims) return level;
    Doubles offsets[FixedDims == 0 ? WeightPlanes::kMaxSlopedDims : FixedDims];
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      offsets[dim] = hn::Sub(hn::Sub(query_[dim], all(low[dim])), all(plane.half[dim]));
    }
    const Doubles sloped = Shape == CostShape::key && N != Norm::linf
                               ? least_by_axis(offsets, plane)
                               : least_of_tangent(offsets, plane);
    return hn::Max(level, hn::Add(sloped, all(plane.height)));
  }

  /// The least cost plus slope in the box, for a cost that is a sum over the axes.
  [[nodiscard]] HWY_INLINE Doubles least_by_axis(const Doubles* offsets,
                                                 const WeightPlanes::Plane& plane) const {
    Doubles cost = all(0.0);
    Doubles rise = all(0.0);
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      const Doubles half = all(plane.half[dim]);
      const Doubles slope = all(plane.slope[dim]);
      const Doubles free =
          N == Norm::l2 ? hn::MulAdd(slope, all(-0.5), offsets[dim]) : offsets[dim];
      const Doubles best = clamp(free, hn::Neg(half), half);
      cost = accumulate_fused<N>(cost, hn::Sub(best, offsets[dim]));
      rise = hn::MulAdd(slope, best, rise);
      rise = hn::NegMulAdd(term<N>(half), all(4.0 * WeightPlanes::tolerance(dims())), rise);
    }
    return hn::Add(lowered(cost), rise);
  }

  /// The same for any convex cost, which is replaced by its tangent at the box's centre.
  [[nodiscard]] HWY_INLINE Doubles least_of_tangent(const Doubles* offsets,
                                                    const WeightPlanes::Plane& plane) const {
    Doubles key = all(0.0);
    for (std::size_t dim = 0; dim < dims(); ++dim) key = accumulate_fused<N>(key, offsets[dim]);
    const Doubles length = key_to_length<N>(key);
    // Under linf, the tangent leans along the axes that attain the length.
    const auto leaning = [&](std::size_t dim) HWY_ATTR {
      if constexpr (N == Norm::l2) return offsets[dim];
      return hn::IfThenElseZero(hn::Eq(hn::Abs(offsets[dim]), length), offsets[dim]);
    };
    Doubles dual_length = N == Norm::l2 ? length : all(0.0);
    for (std::size_t dim = 0; N != Norm::l2 && dim < dims(); ++dim) {
      dual_length = hn::Add(dual_length, hn::Abs(leaning(dim)));
    }
    Doubles derivative = all(1.0);
    const Doubles cost = Shape == CostShape::arc ? arc_below(length, derivative) : length;
    const Doubles factor = hn::Div(derivative, hn::Max(dual_length, all(0x1p-1000)));
    Doubles bound = lowered(cost);
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      const Doubles slope = hn::Abs(hn::NegMulAdd(leaning(dim), factor, all(plane.slope[dim])));
      bound = hn::NegMulAdd(hn::Add(slope, all(4.0 * WeightPlanes::tolerance(dims()))),
                            all(plane.half[dim]), bound);
    }
    return bound;
  }

  Doubles query_[FixedDims == 0 ? kMaxTreeDims : FixedDims];
  HWY_ALIGN double limits_[kDoubleLanes];
  neighbors::OfferList lists_[kDoubleLanes];
  const KdTree& tree_;
  const WeightPlanes& planes_;
};

template <Norm N, CostShape Shape, std::size_t FixedDims>
void search_lanes(const KdTree& tree, const WeightPlanes& planes, const WeightedRequest& request,
                  std::size_t first, std::size_t count, std::span<Offer> lists) {
  WeightedLanes<N, Shape, FixedDims> search(tree, planes, request, first, count, lists);
  walk(kDoubles, tree.root(), kNoId, search);
}

template <CostShape Shape>
auto euclidean_search(std::size_t dims) {
  if (dims == 2) return &search_lanes<Norm::l2, Shape, 2>;
  return dims == 3 ? &search_lanes<Norm::l2, Shape, 3> : &search_lanes<Norm::l2, Shape, 0>;
}

auto choose_search(const KdTree& tree, CostShape shape) {
  if (shape == CostShape::arc) return &search_lanes<Norm::l2, CostShape::arc, 3>;
  if (shape == CostShape::root) return euclidean_search<CostShape::root>(tree.dims());
  if (tree.norm() == Norm::l1) return &search_lanes<Norm::l1, CostShape::key, 0>;
  if (tree.norm() == Norm::linf) return &search_lanes<Norm::linf, CostShape::key, 0>;
  return euclidean_search<CostShape::key>(tree.dims());
}

void search_weighted(const KdTree& tree, const WeightPlanes& planes, const WeightedRequest& request,
                     std::size_t begin, std::size_t end, std::span<Offer> lists,
                     Executor& executor) {
  const auto search = choose_search(tree, request.shape);
  for (std::size_t first = begin; first < end; first += kDoubleLanes) {
    if (tree.dims() > 8) executor.poll();  // One walk may then cover the whole tree.
    search(tree, planes, request, first, std::min(kDoubleLanes, end - first), lists);
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(search_weighted);

void neighbors::KdTree::cheapest(const WeightedRequest& request, std::span<Offer> lists,
                                 Executor& executor) const {
  const WeightPlanes planes(*this, request.weights, executor);
  executor.for_blocks(guests(), 4 * kScanBatch, [&](std::size_t begin, std::size_t end) {
    HWY_DYNAMIC_DISPATCH(search_weighted)
    (*this, planes, request, members() + begin, members() + end, lists, executor);
  });
}

}  // namespace lowdist
#endif
