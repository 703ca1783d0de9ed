#pragma once

#include <cstddef>

namespace lowdist::kernels {

/// Pads `count` values with zeros to `size`, a power of two, multiplies them by `size` signs of
/// +-1, and writes their unnormalised Walsh-Hadamard transform, in Sylvester's order, to `out`.
/// `out` may be `values`. Every kernel set gives the same bits.
///
/// If `upcoming` is set, `count` values from there are fetched into the cache meanwhile.
void hadamard(const float* values, std::size_t count, const float* signs, std::size_t size,
              float* out, const float* upcoming = nullptr);
void hadamard(const double* values, std::size_t count, const double* signs, std::size_t size,
              double* out, const double* upcoming = nullptr);

}  // namespace lowdist::kernels
