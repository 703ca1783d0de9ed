#pragma once

#include <cstdint>
#include <optional>

#include "lowdist/knn.h"
#include "lowdist/metric.h"
#include "lowdist/point_sets.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

/// Every row has a distance to the nearest row of the other set. The directed Hausdorff distance is
/// the largest of these over A, and the symmetric one is the larger of the two directions.
struct HausdorffOptions {
  Metric metric = Metric::euclidean;
  bool directed = false;
  /// From 0 to 100. It replaces the largest distance of each direction, and interpolates between
  /// ranks as NumPy's `percentile` does.
  double percentile = 100.0;
  RunOptions run = {};
};

struct Hausdorff {
  double distance = 0.0;
  /// The row that attains the distance, and its nearest row in the other set. Ties go to A, and
  /// then to the lower rows.
  std::int64_t a_row = 0;
  std::int64_t b_row = 0;
  bool from_b = false;  ///< The first of those two is the row of B.
  /// Between the two rows. It is above `distance` only if a percentile falls between two ranks.
  double pair_distance = 0.0;
};

/// Exact, in linear memory. Throws Error if a set is empty or holds what the metric cannot take.
[[nodiscard]] Hausdorff hausdorff(PointsView a, PointsView b, const HausdorffOptions& options = {});

/// Finds every row's nearest distance again, by `knn`, or in plain loops if `brute` is set.
/// Throws Error unless they give this result.
void verify(const Hausdorff& result, PointsView a, PointsView b, const HausdorffOptions& options,
            bool brute = false);

/// The exact k nearest of `sets` to each query, by symmetric Hausdorff distance. Without queries,
/// each set is one, and is not its own neighbour.
[[nodiscard]] Neighbors nearest_sets_by_hausdorff(const PointSetsView& sets,
                                                  const std::optional<PointSetsView>& queries,
                                                  std::int64_t k, const KnnOptions& options = {});

}  // namespace lowdist
