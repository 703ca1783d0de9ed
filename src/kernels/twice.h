// The products of matvec.h in twice the precision, after Ogita, Rump and Oishi (2005). A sum of n
// products errs by at most (n 2^-52)^2 times the sum of their magnitudes.
#pragma once

#include <cstddef>

#include "kernels/linear.h"

namespace lowdist::kernels {

/// A vector whose elements are `high[i] + low[i]`.
struct Twice {
  double* high;
  double* low;

  /// Adds a number to element `index`, and keeps the rounding error.
  void add(std::size_t index, double value) const {
    const double sum = high[index] + value;
    const double taken = sum - high[index];
    low[index] += (high[index] - (sum - taken)) + (value - taken);
    high[index] = sum;
  }
};

/// out += op(block) * vector. Meanwhile it prefetches what lies `ahead` elements past each value.
void add_product(BlockOf<const float> block, Op op, Twice vector, Twice out, std::size_t ahead);
void add_product(ConstBlock block, Op op, Twice vector, Twice out, std::size_t ahead);
/// The same for a vector of plain doubles, and a block that is in the cache.
void add_product(ConstBlock block, Op op, const double* vector, Twice out);

}  // namespace lowdist::kernels
