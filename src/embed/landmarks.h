#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "embed/packed_sets.h"
#include "lowdist/metric.h"
#include "lowdist/run.h"

namespace lowdist::embed {

/// Up to `count` distinct rows that are spread over the points, by a farthest-first traversal of a
/// sample.
std::vector<Id> choose_landmarks(PointsView points, std::size_t count, Metric metric,
                                 const RunOptions& run);

/// The keys from each of some rows of `from` to each set, with one row for each set.
std::vector<double> landmark_keys(const Rows& from, std::span<const Id> landmarks,
                                  const PackedSets& sets, Executor& executor);

/// Rounding moves a difference of two distances by less than this share of the larger.
inline double rounding_share(std::size_t columns) {
  return static_cast<double>(columns + 16) * 0x1p-50;
}

}  // namespace lowdist::embed
