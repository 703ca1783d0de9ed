// Iterative refinement, which takes the first solutions of any factor to full accuracy.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regress/factor.h"
#include "regress/residuals.h"

namespace lowdist::regress {

struct Solution {
  std::span<const double> target;
  std::vector<double> x;
  Residual residual;
  /// R^-T times the gradient. Its norm is close to how far A x lies from the best fit.
  std::vector<double> white;
  bool converged = false;
};

struct Refined {
  std::vector<Solution> solutions;
  std::size_t passes = 0;
};

/// The norm of `x` once A's columns are scaled to 1.
double scaled_length(const Basis& basis, std::span<const double> x);

/// The same for the gradient, in the independent columns.
double scaled_slope(const Basis& basis, const Residual& residual);

/// Refines until rounding explains what is left, or the cost is probably within 1 + `eps` of the
/// least, or nothing improves. `targets` has one in each row.
Refined refine(const DataMatrix& matrix, const Factor& factor, ConstBlock targets, double eps,
               Executor& executor);

}  // namespace lowdist::regress
