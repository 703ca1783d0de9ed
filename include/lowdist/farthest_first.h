#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

struct FarthestFirstOptions {
  Metric metric = Metric::euclidean;
  /// The first picks. They count toward k.
  std::vector<std::int64_t> start = {0};
  RunOptions run = {};
};

struct FarthestFirst {
  /// The picks in order. Ties go to the lowest row, and no row is picked twice.
  std::vector<std::int64_t> rows;
  /// No row is farther than `radii[i]` from the first i + 1 picks, and the next pick is that far.
  /// A starting set is one step: each of its rows has the radius of the whole set.
  std::vector<double> radii;
  std::int64_t start_count = 1;
  double cost = 0.0;  ///< The last radius.
  /// No k rows have a smaller radius; with a starting set, no k rows that include it.
  double lower_bound = 0.0;
  double ratio = 1.0;
  bool exact = true;  ///< The cost is the least possible. The sequence is always exact.
  Metric metric = Metric::euclidean;
};

/// Picks k rows, each the farthest from those before it (Gonzalez 1985).
///
/// Takes O(n k d) time at worst, and far less as a rule. Throws Error unless k is from the size of
/// the start to the number of rows.
[[nodiscard]] FarthestFirst farthest_first(PointsView points, std::int64_t k,
                                           const FarthestFirstOptions& options = {});

struct NearestPicks {
  std::vector<std::int64_t> labels;  ///< Positions among the picks. Ties go to the lower row.
  std::vector<double> distances;
};

/// Assigns each row to the nearest of some distinct rows, and each of those to itself.
[[nodiscard]] NearestPicks nearest_picks(PointsView points, std::span<const std::int64_t> picks,
                                         Metric metric, const RunOptions& options = {});

/// Checks every claim of `result` against `points`, and throws Error on the first that is false.
void verify(const FarthestFirst& result, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
