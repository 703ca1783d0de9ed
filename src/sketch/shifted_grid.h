#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"

namespace lowdist::sketch {

/// Nested grids over a cube, all moved by one random shift. Level 0 is one cell of twice the cube's
/// side, and each level halves the cells. A level whose cells have side s separates two points with
/// probability at most their Manhattan distance over s.
///
/// A point's *position* is its cell at the last level, one whole number for each column. Shifted
/// right by `levels() - level` bits, it is the cell at that level.
class ShiftedGrid {
 public:
  /// Doubles resolve no more.
  static constexpr std::size_t kMaxLevels = 52;

  /// The cube reaches from the corner `low` by `width`, which is positive, in every column.
  ShiftedGrid(std::span<const double> low, double width, std::size_t levels, Random& random);

  [[nodiscard]] std::size_t dims() const { return low_.size(); }
  /// The number of the last level.
  [[nodiscard]] std::size_t levels() const { return levels_; }
  [[nodiscard]] double side(std::size_t level) const {
    return std::ldexp(width_, 1 - static_cast<int>(level));
  }

  /// Writes a point's position. A point outside the cube counts as the nearest point inside.
  void locate(const double* point, std::uint64_t* position) const;

  /// A 64-bit hash of a level and of the cell there that holds `position`. It depends on nothing
  /// else, and is the same on every platform.
  [[nodiscard]] std::uint64_t cell_name(const std::uint64_t* position, std::size_t level) const;

 private:
  std::vector<double> low_;
  std::vector<double> shifts_;  ///< As fractions of the width.
  double width_;
  std::size_t levels_;
};

}  // namespace lowdist::sketch
