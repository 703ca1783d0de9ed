#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/adjacency.h"

namespace lowdist::graph {

/// For each vertex, arcs to its hubs. Those ascend, and have numbers of their own below n.
using HubLists = std::vector<std::vector<Arc>>;

/// Pruned landmark labels (Akiba, Iwata and Yoshida 2013), unless they pass `most` entries.
std::optional<HubLists> pruned_labels(const Adjacency& graph, std::size_t most, std::uint64_t seed,
                                      Executor& executor);

}  // namespace lowdist::graph
