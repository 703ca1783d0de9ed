// The walk of a kd-tree by a vector of queries. Highway includes this once per target.
#if defined(LOWDIST_NEIGHBORS_KD_WALK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_NEIGHBORS_KD_WALK_INL_H
#undef LOWDIST_NEIGHBORS_KD_WALK_INL_H
#else
#define LOWDIST_NEIGHBORS_KD_WALK_INL_H
#endif

#include "kernels/norms-inl.h"
#include "neighbors/kd_tree.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

using neighbors::KdNode;
using neighbors::KdTree;
using neighbors::kLeafSize;
using neighbors::kMaxTreeDims;

/// Depth first, entering a node if any lane wants it, and first the child that most lanes prefer.
/// It starts at the leaf `home`, if that is one.
///
/// `search` has: `child_gaps(split, left, right)`, each lane's lower bounds for both children;
/// `wants(gaps)`, a mask; `skip(gaps)`, told of each node that is left out; and `visit(leaf)`.
template <class Tag, class Search>
HWY_INLINE void walk(Tag tag, KdNode node, Id home, Search& search) {
  constexpr std::size_t kMaxDepth = 32;
  KdNode pending[kMaxDepth];
  hn::Vec<Tag> pending_gaps[kMaxDepth];
  std::size_t depth = 0;
  const auto descend = [&](bool rightwards, hn::Vec<Tag> left, hn::Vec<Tag> right) HWY_ATTR {
    pending[depth] = rightwards ? node.left() : node.right();
    pending_gaps[depth++] = rightwards ? left : right;
    node = rightwards ? node.right() : node.left();
  };
  hn::Vec<Tag> left;
  hn::Vec<Tag> right;
  // These steps do not wait for one another's gaps.
  while (home < node.end && !node.is_leaf()) {
    search.child_gaps(node.split(), left, right);
    descend(home >= node.split(), left, right);
  }
  for (;;) {
    if (node.is_leaf()) {
      search.visit(node.begin);
    } else {
      search.child_gaps(node.split(), left, right);
      const auto interested = search.wants(hn::Min(left, right));
      if (!hn::AllFalse(tag, interested)) {
        // The far child is pushed without a test, which saves a branch that is hard to predict.
        descend(2 * hn::CountTrue(tag, hn::And(interested, hn::Lt(right, left))) >
                    hn::CountTrue(tag, interested),
                left, right);
        continue;
      }
      search.skip(hn::Min(left, right));
    }
    for (;;) {
      if (depth-- == 0) return;
      if (!hn::AllFalse(tag, search.wants(pending_gaps[depth]))) break;
      search.skip(pending_gaps[depth]);
    }
    node = pending[depth];
  }
}

/// The keys from each lane's query to two boxes, by the same steps as to a point, so that rounding
/// cannot put a box beyond a point inside it.
template <Norm N, bool Fused, class Tag, class V = hn::Vec<Tag>>
HWY_INLINE void box_keys(Tag tag, const V* query, const hn::TFromD<Tag>* boxes, std::size_t dims,
                         V& left, V& right) {
  const auto add = [&](V key, std::size_t dim, const hn::TFromD<Tag>* low) HWY_ATTR {
    const V nearest = clamp(query[dim], hn::Set(tag, low[dim]), hn::Set(tag, low[dims + dim]));
    const V difference = hn::Sub(query[dim], nearest);
    return Fused ? accumulate_fused<N>(key, difference) : accumulate<N>(key, difference);
  };
  left = right = hn::Zero(tag);
  for (std::size_t dim = 0; dim < dims; ++dim) {
    left = add(left, dim, boxes);
    right = add(right, dim, boxes + 2 * dims);
  }
}

/// The keys from each lane's query to `Count` consecutive points.
template <Norm N, bool Fused, std::size_t Count, class Tag, class V = hn::Vec<Tag>>
HWY_INLINE void point_keys(Tag tag, const V* query, const hn::TFromD<Tag>* points, std::size_t dims,
                           V* keys) {
  for (std::size_t index = 0; index < Count; ++index) {
    keys[index] = term<N>(hn::Sub(query[0], hn::Set(tag, points[index * dims])));
  }
  for (std::size_t dim = 1; dim < dims; ++dim) {
    for (std::size_t index = 0; index < Count; ++index) {
      const V difference = hn::Sub(query[dim], hn::Set(tag, points[index * dims + dim]));
      keys[index] = Fused ? accumulate_fused<N>(keys[index], difference)
                          : accumulate<N>(keys[index], difference);
    }
  }
}

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
