#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/rows.h"

namespace lowdist::transport {

/// Consecutive rows, with masses that total 1.
struct WeightedRows {
  const Rows& points;
  std::size_t first;
  std::span<const double> masses;
};

/// Lower bounds on the earth mover's distance under a norm, from one set to others.
///
/// The distance is at least the norm of the distances between the sets' projections on the axes.
/// Each of those is at least the distance between histograms in which a point is shared between the
/// two nearest knots, which needs no sorting.
class Slices {
 public:
  Slices(Norm norm, const WeightedRows& set);

  [[nodiscard]] double bound(const WeightedRows& other);

 private:
  struct Direction {
    double low = kInfinity;
    double high = -kInfinity;
    double knots_per_length = 0.0;
    double beyond = 0.0;  ///< What it costs to bring a set within `low` and `high`.
  };

  void project(const WeightedRows& set, std::size_t row);
  void count(const WeightedRows& set);

  Norm norm_;
  std::vector<double> origin_;
  /// The axes, and in the Euclidean plane the diagonals too.
  std::vector<Direction> directions_;
  std::size_t knots_;
  std::vector<double> places_;  ///< One for each direction.
  std::vector<double> own_;     ///< The first set's histograms.
  std::vector<double> histograms_;
};

}  // namespace lowdist::transport
