// Undirected graphs, their spanners and their embeddings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist::graph {

inline constexpr std::int64_t kMaxVertices = std::int64_t{1} << 30;
inline constexpr double kLightestWeight = 1e-100;
inline constexpr double kHeaviestWeight = 1e100;

/// Borrowed edges between vertices that are numbered from 0. Loops are ignored, and of parallel
/// edges the lightest counts. A weight is 0, or within the two limits above.
struct GraphView {
  std::int64_t vertices = 0;
  std::span<const Edge> edges;
  std::span<const double> weights = {};  ///< If there are none, every edge weighs 1.
};

/// Each edge once, with `from` below `to`.
struct Graph {
  std::int64_t vertices = 0;
  std::vector<Edge> edges;
  std::vector<double> weights;

  [[nodiscard]] GraphView view() const { return {vertices, edges, weights}; }
};

/// The graph without its loops and parallel edges, sorted.
[[nodiscard]] Graph simplified(GraphView graph, const RunOptions& run = {});

enum class SpannerMethod {
  greedy,       ///< The fewest edges, and it contains a minimum spanning forest.
  baswana_sen,  ///< Linear time and parallel. Uses the largest odd number within the stretch.
};

/// A subgraph in which no distance is over `stretch` times as long, whatever the seed. With stretch
/// 2k - 1 it has about n^(1 + 1/k) edges at most. They are sorted.
[[nodiscard]] Graph spanner(GraphView graph, double stretch,
                            SpannerMethod method = SpannerMethod::greedy,
                            const RunOptions& run = {});

/// The largest ratio, over all pairs, of the distance in `subgraph` to that in `graph`. It is
/// infinite if a component falls apart. Unless the weights are whole, it is rounded to 14 digits.
/// Throws Error for an edge that `graph` lacks.
[[nodiscard]] double stretch(GraphView graph, GraphView subgraph, const RunOptions& run = {});

/// A point for each vertex. Each coordinate is the distance to a set of vertices, scaled so that no
/// two points of a component are farther apart than their vertices.
struct Embedding {
  std::size_t dim = 0;
  std::vector<double> vectors;  ///< Row by row.
  Metric metric = Metric::chebyshev;
  /// Numbered in the order of their first vertices. Points of two components are not comparable.
  std::vector<std::int64_t> components;
  /// The least and the largest ratio of a distance between points to the true one, as measured.
  double min_ratio = 1.0;
  double max_ratio = 1.0;
  bool all_pairs = true;  ///< If not, the true range may be wider.

  [[nodiscard]] double distortion() const;
};

struct EmbeddingOptions {
  std::optional<std::int64_t> dim = {};
  /// Measure from this many random vertices. By default all of up to 20,000, and 200 of more.
  std::optional<std::int64_t> sources = {};
  RunOptions run = {};  ///< The points must fit in `run.memory`.
};

/// Matousek's embedding for the Chebyshev distance. Without `dim`, the distortion is at most
/// `stretch`: proved if all pairs are measured, and otherwise with probability 1 - 1/n or more.
/// It never takes more coordinates than the largest component has vertices, which loses nothing.
[[nodiscard]] Embedding matousek(GraphView graph, double stretch,
                                 const EmbeddingOptions& options = {});

/// Bourgain's embedding for the Euclidean or Manhattan distance, with distortion O(log n) and by
/// default 2 (log2 n)^2 coordinates.
[[nodiscard]] Embedding bourgain(GraphView graph, Metric metric = Metric::euclidean,
                                 const EmbeddingOptions& options = {});

}  // namespace lowdist::graph
