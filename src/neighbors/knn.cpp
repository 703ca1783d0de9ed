#include "lowdist/knn.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "neighbors/distinct.h"
#include "neighbors/gpu.h"
#include "neighbors/index.h"
#include "neighbors/neighbor_table.h"

namespace lowdist {
namespace {

Neighbors find_neighbors(PointsView points, std::optional<PointsView> queries, std::int64_t k,
                         const KnnOptions& options) {
  Executor executor(neighbors::host_side(options.run));
  const auto host_points = neighbors::on_host(points, options.run, executor);
  std::optional<neighbors::HostPoints> host_queries;
  if (queries)
    queries = host_queries.emplace(neighbors::on_host(*queries, options.run, executor)).view;
  const neighbors::Space space(host_points.view, queries, options.metric, executor);
  const std::size_t candidates = points.rows() - (queries ? 0 : 1);
  if (k < 1 || static_cast<std::size_t>(k) > candidates) {
    fail("k must be from 1 to {}, since X has {} rows{}, but it is {}", candidates, points.rows(),
         queries ? "" : " and none is its own neighbour", k);
  }
  if (queries && queries->rows() == 0) return {static_cast<std::size_t>(k), {}, {}};

  neighbors::DistinctRows distinct(space.points(), executor);
  distinct.link_copies();
  const std::size_t others = distinct.originals().size() - (queries ? 0 : 1);
  const std::size_t length =
      std::max<std::size_t>(std::min(static_cast<std::size_t>(k), others), 1);
  const auto index =
      neighbors::build_index(space, distinct.originals(), length, options.run, executor);

  neighbors::NeighborTable table(space, *index, distinct, static_cast<std::size_t>(k));
  executor.stage("finding neighbours");
  index->nearest({.guests = queries.has_value(), .length = length, .proven = length}, table.sink(),
                 executor);
  return table.take();
}

}  // namespace

Neighbors knn(PointsView points, std::int64_t k, const KnnOptions& options) {
  return find_neighbors(points, std::nullopt, k, options);
}

Neighbors knn(PointsView points, PointsView queries, std::int64_t k, const KnnOptions& options) {
  return find_neighbors(points, queries, k, options);
}

}  // namespace lowdist
