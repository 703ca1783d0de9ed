#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace lowdist::search {

/// The diagonals of the table of edit distances, as column less row, that a path of at most
/// `radius` edits can touch. The radius is at least the difference of the two lengths.
struct Band {
  Band(std::size_t rows, std::size_t columns, std::size_t radius)
      : last(static_cast<std::ptrdiff_t>(columns) - static_cast<std::ptrdiff_t>(rows)),
        spare(static_cast<std::ptrdiff_t>(radius) - std::abs(last)),
        low(std::min<std::ptrdiff_t>(last, 0) - spare / 2),
        high(std::max<std::ptrdiff_t>(last, 0) + spare / 2) {}

  /// The diagonal of the table's last cell. Values never fall along it.
  std::ptrdiff_t last;
  /// The edits that are left once the lengths are made equal.
  std::ptrdiff_t spare;
  std::ptrdiff_t low;
  std::ptrdiff_t high;
};

inline std::size_t length_gap(std::size_t first, std::size_t second) {
  return std::max(first, second) - std::min(first, second);
}

}  // namespace lowdist::search
