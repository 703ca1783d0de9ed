// A^T A from packed panels of rows. It beats BLAS by packing each value once, not twice.
#pragma once

#include <cstddef>

#include "core/basics.h"
#include "kernels/linear.h"

namespace lowdist::kernels {

/// The most rows in a panel. Their products are summed before they meet the total.
inline constexpr std::size_t kGramRows = 128;
/// Bands of columns start at multiples of this.
inline constexpr std::size_t kGramBand = 24;

/// The values that a packed panel takes up.
constexpr std::size_t packed_gram_size(std::size_t columns) {
  return kGramRows * round_up(columns, 8);
}

/// `scales`, unless null, multiply the rows. Meanwhile it prefetches `ahead` elements further on.
void pack_for_gram(ConstBlock rows, const double* scales, std::size_t ahead, double* packed);

/// Adds the products of a panel of `count` rows to the upper triangle of `gram`, in the band of
/// columns from `first` on.
void add_gram_band(const double* packed, std::size_t count, std::size_t first, Block gram);

}  // namespace lowdist::kernels
