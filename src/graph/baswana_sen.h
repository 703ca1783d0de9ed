#pragma once

#include <cstdint>
#include <vector>

#include "graph/adjacency.h"

namespace lowdist::graph {

/// The edges of a spanner with stretch 2 `levels` - 1.
std::vector<Edge> baswana_sen(const Adjacency& graph, std::size_t levels, std::uint64_t seed,
                              Executor& executor);

}  // namespace lowdist::graph
