#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

/// Up to this many rows, every cut is tried.
inline constexpr std::size_t kEnumeratedCutRows = 20;

/// A split of the rows in two, and a proof that no other is much better.
///
/// Let D hold the distances, S be their sum, r their row sums, and K = r r' / S - D, which is
/// positive semidefinite. The witness splits the rows into batches, and in each diag(diagonal) - K
/// is positive definite. If t is a batch's sum of `diagonal`, no cut passes (S + (sum sqrt t)^2)
/// / 4.
struct MaxCut {
  std::vector<std::int64_t> labels;  ///< 0 or 1 for each row. The first row has 0.
  double value = 0.0;                ///< The sum of the distances between the two sides.
  double upper_bound = 0.0;          ///< No cut has a larger value.
  double ratio = 1.0;                ///< Bound over value; 1 if both are zero.
  bool exact = false;                ///< Every cut was tried, or all rows are equal. No witness.
  std::vector<std::int64_t> batches;
  std::vector<double> diagonal;
};

struct CutOptions {
  /// Without the relaxation the search is far quicker and a little worse. The bound is then S / 2,
  /// and has no witness.
  bool bound = true;
  RunOptions run = {};
};

/// Splits the rows so that the sum of the Euclidean distances across the split is nearly largest.
///
/// Time is quadratic and memory is linear. The answer is the same for every thread count.
/// Throws Error if `points` has no rows or holds a value that is not finite.
[[nodiscard]] MaxCut max_cut(PointsView points, const CutOptions& options = {});

/// The sum of the distances between rows labelled 0 and rows labelled 1.
[[nodiscard]] double cut_value(PointsView points, std::span<const std::int64_t> labels,
                               const RunOptions& run = {});

/// Checks the value and the witness. Throws Error on the first claim that is false.
void verify(const MaxCut& cut, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
