#include "lowdist/dendrogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/number_sets.h"
#include "linkage/merges.h"
#include "linkage/tree_options.h"

namespace lowdist {
namespace {

Clustering cut_after(TreeView tree, std::size_t merges) {
  const std::size_t rows = tree.edges.size() + 1;
  UnionFind sets(rows);
  replay_merges(tree, merges, sets, [](auto...) {});

  Clustering clustering{result_vector<std::int64_t>(rows), 0, false};
  clustering.clusters = number_sets(sets, std::span(clustering.labels));
  clustering.tied = merges > 0 && merges < tree.weights.size() &&
                    tree.weights[merges - 1] == tree.weights[merges];
  return clustering;
}

}  // namespace

void check_sorted_edges(TreeView tree) {
  const std::size_t count = tree.edges.size();
  if (tree.weights.size() != count || count >= kMaxRows) {
    fail("the tree has {} edges and {} weights, but it needs as many of each, and fewer than {}",
         count, tree.weights.size(), kMaxRows);
  }
  for (std::size_t rank = 0; rank < count; ++rank) {
    const auto [from, to] = tree.edges[rank];
    if (static_cast<std::size_t>(from) > count || static_cast<std::size_t>(to) > count) {
      fail("edge {} joins rows {} and {}, but the rows are 0 to {}", rank, from, to, count);
    }
    const double before = rank == 0 ? 0.0 : tree.weights[rank - 1];
    if (!(tree.weights[rank] >= before && std::isfinite(tree.weights[rank]))) {
      fail("edge {} has weight {} after {}, but weights must be finite and ascend from 0", rank,
           tree.weights[rank], before);
    }
  }
}

std::vector<double> linkage(TreeView tree) {
  check_sorted_edges(tree);
  const std::size_t rows = tree.edges.size() + 1;
  std::vector<double> matrix = result_vector<double>(4 * (rows - 1));
  UnionFind sets(rows);
  Buffer<Id> clusters(rows);
  std::iota(clusters.begin(), clusters.end(), 0);
  replay_merges(tree, rows - 1, sets, [&](std::size_t rank, Id first, Id second, Id root) {
    matrix[4 * rank] = std::min(clusters[first], clusters[second]);
    matrix[4 * rank + 1] = std::max(clusters[first], clusters[second]);
    matrix[4 * rank + 2] = tree.weights[rank];
    matrix[4 * rank + 3] = sets.size(root);
    clusters[root] = static_cast<Id>(rows + rank);
  });
  return matrix;
}

Clustering cut_into(TreeView tree, std::int64_t clusters) {
  check_sorted_edges(tree);
  const std::size_t rows = tree.edges.size() + 1;
  check_cluster_count(clusters, rows);
  return cut_after(tree, rows - static_cast<std::size_t>(clusters));
}

Clustering cut_at(TreeView tree, double distance) {
  check_sorted_edges(tree);
  check_cut_distance(distance);
  const auto end = std::ranges::upper_bound(tree.weights, distance);
  return cut_after(tree, static_cast<std::size_t>(end - tree.weights.begin()));
}

}  // namespace lowdist
