#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/rows.h"

namespace lowdist::kernels {

/// Rows up to this long are summed in column order, which a kd-tree's lanes can repeat to the bit.
inline constexpr std::size_t kSequentialDims = 64;

/// Adds `difference(dim)` to a key for each dim from `begin` to `end`, in that order.
template <Norm N, class Difference>
double sum_in_order(double key, std::size_t begin, std::size_t end, const Difference& difference) {
  for (std::size_t dim = begin; dim < end; ++dim) {
    const double gap = difference(dim);
    if constexpr (N == Norm::l2) key += gap * gap;
    if constexpr (N == Norm::l1) key += std::abs(gap);
    if constexpr (N == Norm::linf) key = std::abs(gap) > key ? std::abs(gap) : key;
  }
  return key;
}

/// The keys from one row to several, from their differences in double precision. A pair's key has
/// the same bits in either order, in any batch and with every kernel set, so all see the same ties.
void row_keys(Norm norm, const Rows& first, std::size_t first_row, const Rows& second,
              std::span<const Id> second_rows, double* keys);

inline double row_key(Norm norm, const Rows& first, std::size_t first_row, const Rows& second,
                      Id second_row) {
  double key = 0.0;
  row_keys(norm, first, first_row, second, {&second_row, 1}, &key);
  return key;
}

/// The dot product of two rows without multipliers, in double precision, with the same bits in
/// every kernel set.
double row_dot(const Rows& first, std::size_t first_row, const Rows& second,
               std::size_t second_row);

/// Brings coordinates into float's range. Clamping to the limit stretches no distance.
struct Scaling {
  double limit = kInfinity;
  double scale = 1.0;
};

/// Writes (row - origin) * scale, with both clamped first, computed in double and then rounded.
void shift_row(const Rows& rows, std::size_t row, const double* origin, Scaling scaling,
               float* out);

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

/// Rounds `count` values, a multiple of kByteRowUnit, to bytes within `levels` of zero.
ByteRow quantize_row(const float* values, std::size_t count, std::int8_t* code,
                     float levels = 127.0F);

}  // namespace lowdist::kernels
