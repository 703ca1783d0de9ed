// Products of a row-major block of float or double with one vector, summed in double. A
// column-major block takes the same two kernels with their roles swapped.
#pragma once

#include <cstddef>

#include "kernels/linear.h"

namespace lowdist::kernels {

/// out += block * vector. Meanwhile it prefetches what lies `ahead` elements past each value.
void add_product(BlockOf<const float> block, const double* vector, double* out,
                 std::size_t ahead = 0);
void add_product(ConstBlock block, const double* vector, double* out, std::size_t ahead = 0);

/// out += block^T * vector, with the same prefetching.
void add_transposed_product(BlockOf<const float> block, const double* vector, double* out,
                            std::size_t ahead = 0);
void add_transposed_product(ConstBlock block, const double* vector, double* out,
                            std::size_t ahead = 0);

}  // namespace lowdist::kernels
