// The problem as the solvers see it: scaled so that the rows and the target have lengths near 1.
#pragma once

#include <cstdint>
#include <span>

#include "regress/pursuit/sensor.h"

namespace lowdist::pursuit {

class Problem {
 public:
  /// `y` must be longer than `allowed_noise`.
  Problem(Sensor& sensor, std::span<const double> y, double allowed_noise);

  void apply(std::span<const double> x, std::span<double> out);
  void adjoint(std::span<const double> y, std::span<double> out);
  void column(std::size_t index, std::span<double> out);

  /// The lower bound from a dual vector, once it is shrunk until its `correlations` are within 1.
  [[nodiscard]] double bound(std::span<const double> dual,
                             std::span<const double> correlations) const;

  /// Moves x until it fits, by least squares on the entries whose size passes `threshold`, and
  /// zeroes the others. Returns whether it fits. With a negative threshold it goes as near as it
  /// can.
  bool fit(Vector& x, double threshold);

  /// `fit` with this threshold if that succeeds, and else with every entry.
  Vector fitted(Vector x, double threshold);

  /// In the caller's units.
  [[nodiscard]] Vector unscaled_primal(Vector x) const;
  [[nodiscard]] Vector unscaled_dual(Vector dual) const;

  std::size_t rows;
  std::size_t columns;
  Vector target;
  double noise;
  std::int64_t iterations = 0;  ///< Counts the products with the transpose.

 private:
  Sensor& sensor_;
  Vector scales_;
  Vector scratch_;
  double unit_;
};

/// A vector that need not fit yet, and a dual vector that need not be feasible.
struct Iterate {
  Vector x;
  Vector dual;
};

double sum_of_sizes(std::span<const double> values);
double largest_size(std::span<const double> values);

/// The method of multipliers. Returns whether `iterate` fits and is within 1 + gap of its bound. It
/// gives up once `problem.iterations` reaches `limit`, or when progress stalls.
bool solve_by_multipliers(Problem& problem, double gap, std::int64_t limit, Iterate& iterate,
                          Executor& executor);

/// An active-set method, which starts from the dual vector and ends at an optimum if there is one.
/// If it reaches `limit` first, it changes only the dual vector.
void solve_by_pivots(Problem& problem, std::int64_t limit, Iterate& iterate, Executor& executor);

}  // namespace lowdist::pursuit
