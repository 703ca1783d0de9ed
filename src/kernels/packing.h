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

}  // namespace lowdist::kernels
