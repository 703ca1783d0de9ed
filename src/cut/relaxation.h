#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/random.h"
#include "cut/sums.h"
#include "kernels/symmetric.h"

namespace lowdist::cut {

/// The length of the unit vector that stands for a row's sign.
inline constexpr std::size_t kRank = 12;

kernels::Dense distance_matrix(const Rows& rows, std::span<const Id> ids, Executor& executor);

/// The matrix K of MaxCut for some rows, given their summed distances and the sum of all.
kernels::Dense centred(kernels::Dense distances, std::span<const double> sums, double total);

/// A unit vector for each row, so that the sum of K_ij v_i . v_j is nearly largest.
std::vector<double> relax(const kernels::Dense& matrix, Random& random, Executor& executor);

/// As in MaxCut.
struct Bound {
  double value = 0.0;
  std::vector<std::int64_t> batches;
  std::vector<double> diagonal;
};

/// Needs rows that are not all equal. The cut only serves to make the batches alike.
Bound bound_cuts(const Rows& rows, const Sums& sums, std::uint64_t seed, Executor& executor);

/// The value of a cut with every pair across. It needs no witness.
Bound bound_by_all_pairs(const Rows& rows, const Sums& sums);

}  // namespace lowdist::cut
