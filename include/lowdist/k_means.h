#pragma once

#include <cstdint>

#include "lowdist/facility.h"

namespace lowdist {

/// Whether `k_means` proves a bound for centres anywhere, which can take far longer than finding
/// them. Without one, the bound is zero and the ratio is infinite.
enum class Certify {
  if_small,  ///< Up to 20,000 rows of one or two columns, and 2,048 wider rows.
  always,
  never,
};

/// Places at most `k` centres so that the weighted sum of each row's squared Euclidean distance to
/// its nearest centre is nearly least. Centres among the rows or sites, and centres beside existing
/// ones, always come with a bound.
///
/// The answer is the same for every thread count, and memory is linear.
/// Throws Error, naming the argument and the row, for input that it cannot take.
[[nodiscard]] Facilities k_means(PointsView points, std::int64_t k,
                                 const FacilityOptions& options = {},
                                 Certify certify = Certify::if_small);

}  // namespace lowdist
