#pragma once

#include <cstdint>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

struct DimensionOptions {
  Metric metric = Metric::euclidean;
  RunOptions run = {};
};

/// Estimates how many coordinates the data need locally, from how fast the distances to a row's `k`
/// nearest distinct rows grow (Levina and Bickel 2004). With k = 2 it is the two-neighbour estimate
/// of Facco and others (2017).
///
/// It is 0 for one distinct row, 1 for two, and never above the number of columns.
[[nodiscard]] double intrinsic_dimension(PointsView points, std::int64_t k = 20,
                                         const DimensionOptions& options = {});

struct DoublingDimension {
  double value = 0.0;
  /// The sample of a ball was too small to show how many balls cover it, so the value is too low.
  bool saturated = false;
};

/// Estimates log2 of the most balls of half its radius that are needed to cover a ball, by covering
/// balls of every scale around a few rows. Cosine and haversine distance count as chords.
[[nodiscard]] DoublingDimension doubling_dimension(PointsView points,
                                                   const DimensionOptions& options = {});

}  // namespace lowdist
