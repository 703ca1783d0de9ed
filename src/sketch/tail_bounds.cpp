#include "sketch/tail_bounds.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace lowdist::sketch {
namespace {

/// x^a e^-x / Gamma(a + 1), of which both tails of a gamma variable are sums.
double gamma_term(double a, double x) { return std::exp(a * std::log(x) - x - std::lgamma(a + 1)); }

/// The chance that a gamma variable of this shape is below `x`, which is less than the shape.
double lower_tail(double shape, double x) {
  double sum = 0.0;
  for (double term = gamma_term(shape, x); term > 1e-17 * sum; term *= x / ++shape) sum += term;
  return sum;
}

/// The chance that it is above `x`, which is more than the shape, a multiple of one half.
double upper_tail(double shape, double x) {
  double sum = 0.0;
  for (double term = gamma_term(shape - 1, x); shape >= 1 && term > 1e-17 * sum;) {
    sum += term;
    term *= --shape / x;
  }
  return shape == 0.5 ? sum + std::erfc(std::sqrt(x)) : sum;
}

/// The chance that one distance leaves 1 +- eps. Half of a chi-squared variable is a gamma
/// variable.
double pair_failure(std::size_t dim, double eps) {
  const double shape = static_cast<double>(dim) / 2;
  return lower_tail(shape, shape * (1 - eps) * (1 - eps)) +
         upper_tail(shape, shape * (1 + eps) * (1 + eps));
}

/// The chance of failure that each pair may have.
double pair_budget(const DistancePromise& promise) {
  if (!(promise.eps > 0 && promise.eps < 1)) {
    fail("eps must be above 0 and below 1, but it is {}. To allow 10%, pass 0.1", promise.eps);
  }
  if (!(promise.confidence >= 0.5 && promise.confidence < 1)) {
    fail("confidence must be at least 0.5 and below 1, but it is {}", promise.confidence);
  }
  if (promise.rows < 1) fail("rows must be at least 1, but it is {}", promise.rows);
  const auto rows = static_cast<double>(promise.rows);
  return (1 - promise.confidence) / std::max(rows * (rows - 1) / 2, 1.0);
}

}  // namespace

std::size_t gaussian_dimension(const DistancePromise& promise) {
  const double budget = pair_budget(promise);
  std::size_t failing = 0;
  std::size_t enough = kLargestDimension;
  while (enough - failing > 1) {
    const std::size_t dim = std::min(2 * failing + 1, (failing + enough) / 2);
    (pair_failure(dim, promise.eps) <= budget ? enough : failing) = dim;
  }
  return enough;
}

std::size_t promised_sparsity(const DistancePromise& promise) {
  // Two rows that differ in two columns are the worst case. Their squared distance moves by
  // 1 / sparsity for each block in which those columns collide, which is a Poisson tail. With three
  // quarters of this quotient, its exponent is a quarter above the Gaussian map's.
  const double least_change = promise.eps * (2 - promise.eps);
  return static_cast<std::size_t>(std::ceil(0.75 * -std::log(pair_budget(promise)) / least_change));
}

}  // namespace lowdist::sketch
