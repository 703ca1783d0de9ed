#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lowdist/points.h"

namespace lowdist {

/// Many borrowed point sets, one after another in a single matrix. Set i has the rows from
/// `offsets[i]` up to, but without, `offsets[i + 1]`. The offsets run from 0 to the number of rows.
struct PointSetsView {
  PointsView points;
  std::span<const std::int64_t> offsets;
  /// One for each row. Without them, the rows of a set share a mass of 1 equally. Hausdorff
  /// distance ignores masses.
  std::span<const double> masses = {};

  [[nodiscard]] std::size_t size() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  [[nodiscard]] std::size_t first_row(std::size_t set) const {
    return static_cast<std::size_t>(offsets[set]);
  }
  [[nodiscard]] std::size_t rows_in(std::size_t set) const {
    return first_row(set + 1) - first_row(set);
  }

  [[nodiscard]] PointsView operator[](std::size_t set) const {
    return points.visit([&](const auto* data) {
      return PointsView(data + first_row(set) * points.stride(), rows_in(set), points.columns(),
                        points.stride());
    });
  }

  /// Empty if there are no masses.
  [[nodiscard]] std::span<const double> masses_of(std::size_t set) const {
    return masses.empty() ? masses : masses.subspan(first_row(set), rows_in(set));
  }
};

}  // namespace lowdist
