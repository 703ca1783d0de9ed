#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/executor.h"
#include "kernels/linear.h"
#include "lowdist/matrix.h"

namespace lowdist::robust {

/// A largest set of independent columns, preferring the intercept and then the earlier ones.
struct Columns {
  std::vector<std::size_t> kept;
  /// Row j combines the first j + 1 kept columns into the j-th of some nearly orthonormal ones.
  kernels::Dense axes;
  /// By how much those combinations cancel, which is near the scaled condition number.
  double cancellation = 1.0;
  /// As in RobustFit.
  std::vector<std::int64_t> collinear;
  std::vector<double> null_vectors;
  /// Those of `collinear` that are not proved to be exact combinations of the kept columns.
  std::vector<std::int64_t> unproved;
  std::vector<double> norms;  ///< Of all the matrix's columns.
};

/// Throws Error for a value that is not finite.
Columns choose_columns(const DataMatrix& matrix, Executor& executor);

}  // namespace lowdist::robust
