#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

struct KnnOptions {
  Metric metric = Metric::euclidean;
  RunOptions run = {};
};

/// Two row-major tables with k entries for each query, nearest first. Ties go to the lower row.
struct Neighbors {
  std::size_t k = 0;
  std::vector<double> distances;
  std::vector<std::int64_t> rows;
};

/// The exact k nearest other rows of each row. Throws Error unless 1 <= k < rows.
[[nodiscard]] Neighbors knn(PointsView points, std::int64_t k, const KnnOptions& options = {});

/// The exact k nearest rows of `points` for each query. Throws Error unless 1 <= k <= rows.
[[nodiscard]] Neighbors knn(PointsView points, PointsView queries, std::int64_t k,
                            const KnnOptions& options = {});

}  // namespace lowdist
