#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "neighbors/space.h"

namespace lowdist::centers {

/// Converts between keys and a length that obeys the triangle inequality: the chord for cosine.
class Lengths {
 public:
  Lengths(const neighbors::Space& space, Metric metric)
      : squared_(space.norm() == Norm::l2),
        arcs_(metric == Metric::haversine),
        // Near antipodes an arc keeps only half the digits of its chord.
        rounding_(arcs_ ? 1e-7 : static_cast<double>(space.points().dims + 16) * 0x1p-51) {}

  [[nodiscard]] double length(double key) const {
    if (arcs_ && key != kInfinity) return 2.0 * std::asin(std::min(std::sqrt(key) / 2.0, 1.0));
    return squared_ ? std::sqrt(key) : key;
  }

  [[nodiscard]] double key(double length) const {
    if (arcs_ && length >= std::numbers::pi) return kInfinity;
    const double chord = arcs_ ? 2.0 * std::sin(length / 2.0) : length;
    return squared_ ? chord * chord : chord;
  }

  /// The key of `factor` times a key's length.
  [[nodiscard]] double times(double factor, double of_key) const {
    return key(factor * length(of_key));
  }

  /// Like `times`, and low enough that a proof by the triangle inequality survives rounding.
  [[nodiscard]] double safely_times(double factor, double of_key) const {
    return times(factor * (1.0 - rounding_), of_key);
  }

 private:
  bool squared_;
  bool arcs_;
  double rounding_;
};

/// The largest key below `key`.
inline double just_below(double key) { return std::nextafter(key, -kInfinity); }

}  // namespace lowdist::centers
