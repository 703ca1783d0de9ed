#pragma once

#include <cstddef>

#include "core/fail.h"
#include "core/union_find.h"
#include "lowdist/dendrogram.h"

namespace lowdist {

/// Throws Error unless every edge has two of the tree's rows and the weights ascend from zero or
/// more.
void check_sorted_edges(TreeView tree);

/// Makes the first `count` merges of a checked tree in `sets`, and calls
/// `merged(rank, first_root, second_root, new_root)` after each. Throws Error at a cycle.
template <class Function>
void replay_merges(TreeView tree, std::size_t count, UnionFind& sets, const Function& merged) {
  constexpr std::size_t kAhead = 16;
  for (std::size_t rank = 0; rank < count; ++rank) {
    if (rank + 2 * kAhead < count) {
      sets.prefetch(static_cast<Id>(tree.edges[rank + 2 * kAhead].from));
      sets.prefetch(static_cast<Id>(tree.edges[rank + 2 * kAhead].to));
      sets.prefetch_parent(static_cast<Id>(tree.edges[rank + kAhead].from));
      sets.prefetch_parent(static_cast<Id>(tree.edges[rank + kAhead].to));
    }
    const auto [from, to] = tree.edges[rank];
    const Id first = sets.find(static_cast<Id>(from));
    const Id second = sets.find(static_cast<Id>(to));
    if (first == second) fail("edge {}, between rows {} and {}, closes a cycle", rank, from, to);
    merged(rank, first, second, sets.join(first, second));
  }
}

}  // namespace lowdist
