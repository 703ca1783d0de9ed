#pragma once

#include <cstddef>
#include <span>

#include "core/basics.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::neighbors {

inline constexpr std::size_t kLeafSize = 16;
inline constexpr std::size_t kMaxTreeDims = 64;

/// A subtree, as a range of leaves. Each inner node has a `split` of its own, which names it.
struct KdNode {
  Id begin;
  Id end;

  [[nodiscard]] bool is_leaf() const { return end - begin == 1; }
  [[nodiscard]] Id split() const { return (begin + end) / 2; }
  [[nodiscard]] KdNode left() const { return {begin, split()}; }
  [[nodiscard]] KdNode right() const { return {split(), end}; }
};

/// Puts `ids`, which are rows of `source`, in the leaf order of a balanced kd-tree, and writes
/// their coordinates in that order. Every leaf but the last is full.
void order_as_kd_tree(const Rows& source, std::span<Id> ids, double* coordinates,
                      Executor& executor);

}  // namespace lowdist::neighbors
