// How large a random map must be to keep a DistancePromise.
#pragma once

#include <cstddef>

#include "lowdist/projection.h"

namespace lowdist::sketch {

/// Dimensions are searched up to this one.
inline constexpr std::size_t kLargestDimension = std::size_t{1} << 32;

/// The least dimension of a Gaussian map that keeps the promise, or kLargestDimension.
/// Throws Error for a promise that makes no sense.
std::size_t gaussian_dimension(const DistancePromise& promise);

/// The sparsity at which a sparse map of that dimension fails no more often, even on sparse rows.
std::size_t promised_sparsity(const DistancePromise& promise);

}  // namespace lowdist::sketch
