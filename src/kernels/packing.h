#pragma once

#include <cstddef>

#include "kernels/strips.h"

namespace lowdist::kernels {

/// Writes `values[i] * scale - centre[i] - offset`, computed in double, as strips that start
/// `strip_stride` elements apart. The last strip is padded with zeros.
template <class Source, class T>
struct Packing {
  const Source* values;
  std::size_t count;
  double scale;
  const double* centre;
  double offset;
  T* strips;
  std::size_t strip_stride = kStrip<T>;
};

/// Each returns the sum of the squares, before any rounding to float.
double pack(const Packing<float, float>& job);
double pack(const Packing<float, double>& job);
double pack(const Packing<double, float>& job);
double pack(const Packing<double, double>& job);

/// Whether this processor multiplies bfloat16 numbers faster than floats. The next two need that.
bool has_fast_pairs();

/// Rounds `first[i]` and `second[i]` to bfloat16, and writes both in the bits of `pairs[i]`.
/// `count` is a multiple of 16, and `pairs` may be `first`.
void pair_up(const float* first, const float* second, std::size_t count, float* pairs);

/// `add_products` for factors and strips that hold pairs, whose dot products go to float sums.
void add_paired_products(const StripProduct<float>& product);

}  // namespace lowdist::kernels
