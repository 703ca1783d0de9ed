// Residuals b - A x and their gradients, for several vectors at once. Each vector is a row.
#pragma once

#include <cstddef>
#include <vector>

#include "regress/passes.h"

namespace lowdist::regress {

struct Residual {
  double norm = 0.0;
  std::vector<double> gradient;  ///< A^T times the residual.
  /// The residual that was used errs by up to this share of |b| + |A| |x| in each row.
  double error = 0.0;
  /// Each entry of the gradient errs by up to this share of |A|^T |r|, before it is rounded.
  double gradient_error = 0.0;
};

/// An empty target stands for zeros.
using Targets = std::vector<std::span<const double>>;

std::vector<Residual> residuals(const DataMatrix& matrix, ConstBlock vectors,
                                const Targets& targets, Executor& executor);

/// In twice the precision.
Residual precise_residual(const DataMatrix& matrix, std::span<const double> x,
                          std::span<const double> target, Executor& executor);

}  // namespace lowdist::regress
