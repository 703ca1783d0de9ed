#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/random.h"

namespace lowdist::sketch {

/// For each query, the first place in `members` within its radius, or kNoId. Both lists name rows.
/// It is all that nets need to know of a metric.
using FirstWithin = std::function<std::vector<Id>(
    std::span<const Id> members, std::span<const Id> queries, std::span<const double> radii)>;

/// Goes through `rows` and keeps each unless an earlier kept one is within its radius. The radii
/// must not descend. It takes few searches if rows of equal radius are in random order.
std::vector<Id> greedy_net(std::span<const Id> rows, std::span<const double> radii,
                           const FirstWithin& first_within);

struct Level {
  double scale;
  /// For each place in the list of rows, a number below its length. No cluster is wider than twice
  /// the scale, and each lies within one cluster of every larger scale.
  std::vector<Id> clusters;
};

/// Talwar's random hierarchy, at scales that double from `least_scale` until one cluster is left.
/// Rows at distance d are apart at scale s with probability O(doubling dimension * d / s).
std::vector<Level> random_hierarchy(std::span<const Id> rows, double least_scale,
                                    const FirstWithin& first_within, Random& random);

}  // namespace lowdist::sketch
