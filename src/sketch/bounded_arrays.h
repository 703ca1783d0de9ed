#pragma once

#include <cstddef>
#include <string_view>

#include "core/file_format.h"
#include "kernels/distance.h"

namespace lowdist::sketch {

/// No coordinate of a Space is larger, nor the limit to which a screen clamps one.
inline constexpr double kLargestValue = 0x1p482;
/// The same for a screen's scaled and projected coordinates.
inline constexpr double kLargestCoordinate = 0x1p58;

/// Reads an array of numbers, and refuses NaN and magnitudes above `largest`, which could turn keys
/// into NaN.
template <class T>
SharedArray<T> read_bounded(FileReader& file, std::size_t count, double largest,
                            std::string_view what) {
  SharedArray<T> values = file.array<T>(count, what);
  file.require(kernels::magnitudes(values.data(), count).largest <= largest, what);
  return values;
}

}  // namespace lowdist::sketch
