#pragma once

#include <vector>

#include "core/executor.h"
#include "lowdist/least_squares.h"

namespace lowdist::regress {

/// Throws Error unless `targets` has finite values for each row of `matrix`.
void check_targets(const DataMatrix& matrix, const DataMatrix& targets, Executor& executor);

/// Gathers what is proved for each target into the fields of one result.
class Certificate {
 public:
  /// `magnitude` is |b| plus the sum of |x_j| |a_j|, in proportion to which a residual rounds.
  void add(double bound, double magnitude);

  /// Sets the cost, the bounds, the ratio and `exact`. `spanning` says that the independent columns
  /// are proved to span the others. Throws Error if the solution is not finite.
  void complete(LeastSquares& fit, bool spanning) const;

 private:
  std::vector<double> bounds_;
  std::vector<double> magnitudes_;
};

}  // namespace lowdist::regress
