#include "lowdist/knn.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist {
namespace {

using neighbors::DistinctRows;
using neighbors::Neighbor;

/// Lists the first `count` rows of the given originals and their copies, by key and then by row.
void expand_copies(std::span<const Neighbor> originals, const DistinctRows& distinct,
                   std::size_t count, std::vector<Neighbor>& rows) {
  for (const Neighbor& original : originals) {
    if (rows.size() >= count && original.key > rows.back().key) break;
    Id row = original.row;
    for (std::size_t taken = 0; taken < count && row != kNoId; ++taken) {
      rows.push_back({original.key, original.point, row});
      row = distinct.next_copy(row);
    }
  }
  std::sort(rows.begin(), rows.end());
}

Neighbors find_neighbors(PointsView points, std::optional<PointsView> queries, std::int64_t k,
                         const KnnOptions& options) {
  Executor executor(options.run);
  const neighbors::Space space(points, queries, options.metric, executor);
  const std::size_t candidates = points.rows() - (queries ? 0 : 1);
  if (k < 1 || static_cast<std::size_t>(k) > candidates) {
    fail("k must be from 1 to {}, since X has {} rows{}, but it is {}", candidates, points.rows(),
         queries ? "" : " and none is its own neighbour", k);
  }
  Neighbors result{static_cast<std::size_t>(k), {}, {}};
  const std::size_t cells = (queries ? queries->rows() : points.rows()) * result.k;
  if (cells == 0) return result;
  result.distances = result_vector<double>(cells);
  result.rows = result_vector<std::int64_t>(cells);

  DistinctRows distinct(space.points(), executor);
  distinct.link_copies();
  const std::size_t others = distinct.originals().size() - (queries ? 0 : 1);
  const std::size_t length = std::max<std::size_t>(std::min(result.k, others), 1);
  const auto index =
      neighbors::build_index(space, distinct.originals(), length, options.run, executor);

  const auto write = [&](Id row, std::span<const Neighbor> list) {
    std::size_t cell = row * result.k;
    const std::size_t end = cell + result.k;
    for (const Neighbor* neighbor = list.data(); cell < end; ++neighbor) {
      if (!queries && neighbor->row == row) continue;
      const double distance = result.distances[cell] = space.distance(neighbor->key);
      // Different keys can round to one distance.
      std::size_t place = cell++;
      for (; place > end - result.k && result.distances[place - 1] == distance &&
             result.rows[place - 1] > neighbor->row;
           --place) {
        result.rows[place] = result.rows[place - 1];
      }
      result.rows[place] = neighbor->row;
    }
  };
  const auto write_list = [&](const neighbors::NeighborList& list) {
    const Id own_row = index->row(list.query);
    if (!distinct.has_copies()) return write(own_row, list.neighbors);
    thread_local std::vector<Neighbor> rows;
    rows.clear();
    const Neighbor own{0.0, list.query, own_row};
    if (!queries) expand_copies({&own, 1}, distinct, result.k + 1, rows);
    expand_copies(list.neighbors.first(list.proven), distinct, result.k + (queries ? 0 : 1), rows);
    for (Id row = own_row; row != kNoId; row = queries ? kNoId : distinct.next_copy(row)) {
      write(row, rows);
    }
  };
  executor.stage("finding neighbours");
  index->nearest({.guests = queries.has_value(), .length = length, .proven = length}, write_list,
                 executor);
  return result;
}

}  // namespace

Neighbors knn(PointsView points, std::int64_t k, const KnnOptions& options) {
  return find_neighbors(points, std::nullopt, k, options);
}

Neighbors knn(PointsView points, PointsView queries, std::int64_t k, const KnnOptions& options) {
  return find_neighbors(points, queries, k, options);
}

}  // namespace lowdist
