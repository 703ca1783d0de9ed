#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lowdist/spanning_tree.h"

namespace lowdist {

/// A spanning tree's edges in merge order, borrowed. A SpanningTree converts to it.
struct TreeView {
  TreeView(std::span<const Edge> tree_edges, std::span<const double> tree_weights)
      : edges(tree_edges), weights(tree_weights) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  TreeView(const SpanningTree& tree) : edges(tree.edges), weights(tree.weights) {}

  std::span<const Edge> edges;
  std::span<const double> weights;
};

/// SciPy's linkage matrix, row-major with four columns: two clusters, the height and the new size.
/// Clusters below the row count n are single rows, and merge i makes cluster n + i.
[[nodiscard]] std::vector<double> linkage(TreeView tree);

struct Clustering {
  /// One for each row. Clusters are numbered from 0 in the order of their first rows.
  std::vector<std::int64_t> labels;
  std::int64_t clusters = 0;
  /// The last merge made and the first one left out are equally high, so other cuts are as good.
  bool tied = false;
};

/// Exactly `clusters` clusters, by leaving out the highest merges.
[[nodiscard]] Clustering cut_into(TreeView tree, std::int64_t clusters);

/// The clusters made by all merges at heights up to and including `distance`.
[[nodiscard]] Clustering cut_at(TreeView tree, double distance);

}  // namespace lowdist
