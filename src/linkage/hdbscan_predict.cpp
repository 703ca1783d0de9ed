#include <algorithm>
#include <cstddef>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "linkage/cluster_selection.h"
#include "linkage/tree_options.h"
#include "lowdist/hdbscan.h"
#include "lowdist/knn.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

constexpr std::size_t kBytesPerNeighbor = 32;  // In the search, and again in its result.

/// The label and probability of a query whose nearest clustered rows are `rows`.
std::pair<std::int64_t, double> place(const Hdbscan& model, std::span<const Membership> memberships,
                                      std::span<const std::int64_t> rows,
                                      std::span<const double> distances) {
  const DensityClusters& clusters = model.clusters;
  if (distances[0] == 0) return {clusters.labels[rows[0]], clusters.probabilities[rows[0]]};

  // The query is the first of its own `min_samples` rows.
  const double core = model.tree.min_samples > 1 ? distances[model.tree.min_samples - 2] : 0.0;
  std::int64_t best = kNoise;
  double lowest = kInfinity;
  for (std::size_t i = 0; i < rows.size() && std::max(core, distances[i]) < lowest; ++i) {
    const std::int64_t label = clusters.labels[rows[i]];
    if (label == kNoise) continue;
    const double height = std::max({core, distances[i], clusters.condensed.row_heights[rows[i]]});
    if (height < lowest && memberships[label].admits(height)) {
      best = label;
      lowest = height;
    }
  }
  return {best, best == kNoise ? 0.0 : memberships[best].probability(lowest)};
}

}  // namespace

Prediction predict(const Hdbscan& model, PointsView points, PointsView queries,
                   const RunOptions& run) {
  const DensityClusters& clusters = model.clusters;
  check_tree_options(model.tree.eps, model.tree.min_samples, points.rows());
  check_shape(clusters, points.rows());
  std::vector<Membership> memberships;
  memberships.reserve(clusters.selected.size());
  for (const std::int32_t cluster : clusters.selected) {
    memberships.emplace_back(clusters.condensed, clusters.selection, cluster);
  }

  const auto k = std::min(2 * model.tree.min_samples, static_cast<std::int64_t>(points.rows()));
  const std::size_t count = queries.rows();
  const std::size_t batch = std::max<std::size_t>(run.memory / (k * kBytesPerNeighbor), 1);
  if (batch < count) {  // An error must name its row among all the queries, not in a batch.
    Executor executor(run);
    const neighbors::Space checked(points, queries, model.tree.metric, executor);
  }

  Prediction result{std::vector<std::int64_t>(count), std::vector<double>(count)};
  for (std::size_t first = 0; first < count; first += batch) {
    const PointsView some = queries.visit([&](const auto* data) {
      return PointsView(data + first * queries.stride(), std::min(batch, count - first),
                        queries.columns(), queries.stride());
    });
    const Neighbors near = knn(points, some, k, {.metric = model.tree.metric, .run = run});
    for (std::size_t q = 0; q < some.rows(); ++q) {
      std::tie(result.labels[first + q], result.probabilities[first + q]) =
          place(model, memberships, std::span(near.rows).subspan(q * near.k, near.k),
                std::span(near.distances).subspan(q * near.k, near.k));
    }
  }
  return result;
}

}  // namespace lowdist
