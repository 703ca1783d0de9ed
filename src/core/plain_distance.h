#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"

namespace lowdist::verification {

/// Distances from the metrics' definitions, for checks that share no code with the searches.
class PlainDistances {
 public:
  PlainDistances(PointsView first, PointsView second, Metric metric);
  PlainDistances(PointsView points, Metric metric) : PlainDistances(points, points, metric) {}

  /// From a row of the first set to a row of the second.
  double operator()(std::size_t first, std::size_t second) const;

 private:
  [[nodiscard]] double great_circle(std::size_t first, std::size_t second) const;

  PointsView first_;
  PointsView second_;
  Metric metric_;
  std::vector<long double> first_lengths_;  ///< For cosine.
  std::vector<long double> second_lengths_;
};

/// Two correct computations of a distance differ by no more than this.
class Tolerance {
 public:
  static constexpr double kRelative = 1e-11;

  explicit Tolerance(Metric metric) : metric_(metric) {}

  [[nodiscard]] double around(double distance) const;
  [[nodiscard]] bool equal(double first, double second) const {
    return std::isfinite(first) && std::abs(first - second) <= around(second);
  }

 private:
  Metric metric_;
};

}  // namespace lowdist::verification
