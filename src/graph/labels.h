// What a distance oracle stores, and the three ways to build it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/shared_array.h"
#include "graph/adjacency.h"

namespace lowdist::graph {

/// A list of items for each vertex.
///
/// In *hub labels* the items are ascending hubs, and `lengths` has the length of a path to each.
/// In *trees* they are the vertex's places in the first trees' rows of leaves, and `lengths` has
/// the label of the lowest common ancestor of each place and the next.
struct Labels {
  SharedArray<std::uint64_t> offsets;
  SharedArray<Id> items;
  SharedArray<double> lengths;
};

inline constexpr std::size_t kEntryBytes = sizeof(Id) + sizeof(double);

/// Hub labels in which every pair shares a hub on a shortest path, unless they take more entries
/// than `most`.
std::optional<Labels> exact_labels(const Adjacency& graph, std::size_t most, std::uint64_t seed,
                                   Executor& executor);

/// Hub labels with true distances and stretch 2 `levels` - 1 (Thorup and Zwick 2001).
Labels bunches(const Adjacency& graph, std::size_t levels, std::uint64_t seed, Executor& executor);

/// Trees that never shorten a distance, unless they take more entries than `most`. A vertex's last
/// tree has all of its distances within the stretch, which is at least 3 (Mendel and Naor 2006).
std::optional<Labels> ramsey_trees(const Adjacency& graph, double stretch, std::size_t most,
                                   std::uint64_t seed, Executor& executor);

}  // namespace lowdist::graph
