#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rows.h"

namespace lowdist::kernels {

/// The key between two rows, from their differences in double precision. It is symmetric to the
/// bit.
double row_key(Norm norm, const Rows& first, std::size_t first_row, const Rows& second,
               std::size_t second_row);

/// Writes (row - origin) * scale, computed in double and then rounded.
void shift_row(const Rows& rows, std::size_t row, const double* origin, double scale, float* out);

/// Adds a row to `sums`.
void add_row(const Rows& rows, std::size_t row, double* sums);

struct Magnitudes {
  double largest = 0.0;
  double least = 0.0;  ///< Of the nonzero values; infinite if there are none.
  bool finite = true;
};

Magnitudes magnitudes(const float* values, std::size_t count);
Magnitudes magnitudes(const double* values, std::size_t count);

inline constexpr std::size_t kByteRowUnit = 64;

/// The dot product of two byte rows. `count` is a multiple of kByteRowUnit, and at most 2^16.
std::int32_t byte_dot(const std::int8_t* first, const std::int8_t* second, std::size_t count);

/// A row equals step * code + a vector no longer than `error`.
struct ByteRow {
  float step = 0.0F;
  float error = 0.0F;
};

/// Rounds `count` values, a multiple of kByteRowUnit, to bytes.
ByteRow quantize_row(const float* values, std::size_t count, std::int8_t* code);

}  // namespace lowdist::kernels
