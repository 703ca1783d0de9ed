#pragma once

#include <vector>

#include "transport/rounds.h"

namespace lowdist::transport {

/// In more columns, a centroid says too little about its cluster.
inline constexpr std::size_t kMaxLevelDims = 12;

inline bool clusters_help(const Rows& points) {
  return points.type != Rows::Type::bit_planes && points.dims <= kMaxLevelDims;
}

/// Puts rows in an order in which neighbours are near, and in which each four form a cluster.
/// Rows that are too wide for clusters to help stay as they are.
void order_in_clusters(const Rows& points, std::vector<Id>& rows, Executor& executor);

/// Solves the problem between centroids of ever smaller clusters, each level from the potentials of
/// the one before. The nodes must be in the order of `order_in_clusters`.
void solve_by_levels(const Geometry& geometry, const Nodes& nodes, Pricer& pricer, Goal& goal,
                     Solution& best, const RunOptions& run, Executor& executor);

}  // namespace lowdist::transport
