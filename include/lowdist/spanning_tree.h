#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

/// Two rows, the lower first.
struct Edge {
  std::int64_t from = 0;
  std::int64_t to = 0;

  friend bool operator==(const Edge&, const Edge&) = default;
};

enum class TreeMethod {
  exact,
  /// For very many embeddings: a tree of the approximate neighbour graph, exact above a height.
  /// Where that would not be faster, the tree is the exact one.
  graph,
};

[[nodiscard]] TreeMethod parse_tree_method(std::string_view name);

struct SpanningTreeOptions {
  Metric metric = Metric::euclidean;
  /// Lets each pair of rows merge at up to (1 + eps) times its distance. Zero asks for the minimum.
  double eps = 0.0;
  /// Above 1, distances are mutual reachability: at least the core distance of both ends, which is
  /// the distance to a row's `min_samples`-th nearest row, counting itself.
  std::int64_t min_samples = 1;
  RunOptions run = {};
  TreeMethod method = TreeMethod::exact;
  /// The graph method proves the merges above this height, at a cost that may be quadratic. By
  /// default it goes as low as is cheap.
  std::optional<double> exact_above = std::nullopt;
};

struct SpanningTree {
  std::vector<Edge> edges;             ///< Sorted by weight, then by rows.
  std::vector<double> weights;         ///< Each edge's true length: the merge heights.
  std::vector<double> lower_weights;   ///< The minimum tree's i-th height is at least the i-th.
  std::vector<double> core_distances;  ///< One for each row; empty if `min_samples` is 1.
  double cost = 0.0;                   ///< The sum of the weights.
  double lower_bound = 0.0;            ///< No spanning tree of these points costs less.
  double ratio = 1.0;                  ///< The largest weight over its lower weight.
  bool exact = true;                   ///< The tree is proved minimal.
  Metric metric = Metric::euclidean;
  double eps = 0.0;
  std::int64_t min_samples = 1;
  /// Above 0 only for the graph method. Every cut at this height or more is exact. Heights and core
  /// distances up to it are upper bounds, and their lower weights are 0.
  double exact_above = 0.0;

  [[nodiscard]] std::size_t rows() const { return edges.size() + 1; }
};

/// Connects the rows of `points` by a tree of least length.
///
/// Of edges with equal weight, the one with the lower plain distance wins, and then the one with
/// the lower rows, so the exact tree is the same for every seed and thread count. Memory is linear.
/// Throws Error if `points` has no rows or holds a value that the metric cannot take.
[[nodiscard]] SpanningTree spanning_tree(PointsView points,
                                         const SpanningTreeOptions& options = {});

struct VerifyOptions {
  /// Compare all pairs in plain loops, sharing no search or distance code with the solver.
  bool brute = false;
  RunOptions run = {};
};

/// Checks every claim of `tree` against `points`, and throws Error on the first that is false.
void verify(const SpanningTree& tree, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
