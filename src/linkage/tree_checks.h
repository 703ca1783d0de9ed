#pragma once

#include <cstdint>

#include "core/executor.h"
#include "core/plain_distance.h"
#include "lowdist/spanning_tree.h"
#include "neighbors/space.h"

namespace lowdist::verification {

/// Each throws Error unless the claim is the true value.
void check_weight(const SpanningTree& tree, std::size_t rank, double distance);
void check_core(const SpanningTree& tree, std::size_t row, double core);

[[noreturn]] void reject_pair(std::size_t first, std::size_t second, double weight, double height);

/// Each checks the cores, the weights, and that no pair merges at more than `factor` times its
/// weight. The tree's shape has been checked.
void check_by_search(const SpanningTree& tree, const neighbors::Space& space, double factor,
                     const RunOptions& options, Executor& executor);
void check_all_pairs(const SpanningTree& tree, PointsView points, double factor,
                     Executor& executor);

}  // namespace lowdist::verification
