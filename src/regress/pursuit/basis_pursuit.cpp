#include "lowdist/basis_pursuit.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/ratio.h"
#include "kernels/dispatch.h"
#include "kernels/linear.h"
#include "regress/pursuit/problem.h"

namespace lowdist {
namespace pursuit {
namespace {

constexpr double kExactGap = 1e-9;
/// Where a product is cheap, pivots on more rows than this would take minutes.
constexpr std::size_t kMostPivotRows = 2048;
/// Up to this many rows, pivots alone are quickest.
constexpr std::size_t kFewRows = 100;

double residual_of(Sensor& sensor, std::span<const double> x, std::span<const double> y) {
  Vector misfit(sensor.rows);
  sensor.apply(x, misfit);
  kernels::add_scaled(-1.0, y, misfit);
  return kernels::length(misfit);
}

/// Records x, or throws Error if it does not fit.
void set_answer(Sensor& sensor, std::span<const double> y, Vector x, BasisPursuit& result) {
  result.residual = residual_of(sensor, x, y);
  const double size = kernels::length(y) + sensor.longest_row * kernels::length(x);
  if (!(result.residual <= result.noise + 5e-10 * size)) {
    fail(
        "no x brings A @ x within noise = {:.6g} of y. The nearest that was found leaves {:.6g}, "
        "so pass a noise above that",
        result.noise, result.residual);
  }
  long double cost = 0.0;
  for (const double value : x) cost += std::abs(value);
  result.cost = static_cast<double>(cost);
  result.x = std::move(x);
}

/// Shrinks the dual vector until it is feasible whatever the rounding, and records its bound.
void set_witness(Sensor& sensor, std::span<const double> y, Vector dual, BasisPursuit& result) {
  Vector correlations(sensor.columns);
  sensor.adjoint(dual, correlations);
  const double largest = largest_size(correlations) + 2.0 * sensor.rounding(dual);
  long double value = 0.0;
  long double sizes = 0.0;
  for (std::size_t row = 0; row < dual.size() && largest > 0.0; ++row) {
    dual[row] /= largest;
    value += y[row] * dual[row];
    sizes += std::abs(y[row] * dual[row]);
  }
  const double allowance = result.noise * kernels::length(dual);
  const double rounding =
      static_cast<double>(dual.size() + 4) * 0x1p-53 * (static_cast<double>(sizes) + allowance);
  result.lower_bound =
      std::clamp(static_cast<double>(value) - allowance - rounding, 0.0, result.cost);
  result.dual = std::move(dual);
}

void solve(Sensor& sensor, std::span<const double> y, const BasisPursuitOptions& options,
           BasisPursuit& result, Executor& executor) {
  Problem problem(sensor, y, options.noise);
  Iterate iterate{Vector(problem.columns), Vector(problem.rows)};
  const std::size_t most_active = std::min(problem.rows, problem.columns);
  const bool pivots =
      (sensor.dense || problem.rows <= kMostPivotRows) &&
      sizeof(double) * most_active * (problem.rows + most_active) <= options.run.memory;
  if (!pivots) {  // The iteration would only stall on a target that nothing fits.
    Vector nearest = iterate.x;
    if (!problem.fit(nearest, -1.0))
      set_answer(sensor, y, problem.unscaled_primal(nearest), result);
    problem.iterations = 0;
  }

  const std::int64_t limit =
      options.max_iterations.value_or(std::numeric_limits<std::int64_t>::max());
  const auto pivot_count = static_cast<std::int64_t>(most_active);  // Roughly, at worst.
  const double gap = std::max(options.eps, kExactGap) - 0.5 * kExactGap;
  bool solved = false;
  if (!pivots || most_active > kFewRows) {
    solved = solve_by_multipliers(
        problem, gap, pivots ? std::min(limit, 100 + pivot_count / 2) : limit, iterate, executor);
  }
  if (!solved && pivots && problem.iterations < limit) {
    solve_by_pivots(problem, std::min(limit, 1000 + 100 * pivot_count), iterate, executor);
  }
  result.iterations = problem.iterations;
  if (!solved) iterate.x = problem.fitted(std::move(iterate.x), 0.0);
  set_answer(sensor, y, problem.unscaled_primal(std::move(iterate.x)), result);
  set_witness(sensor, y, problem.unscaled_dual(std::move(iterate.dual)), result);
}

}  // namespace
}  // namespace pursuit

BasisPursuit basis_pursuit(const Sensing& sensing, std::span<const double> y,
                           const BasisPursuitOptions& options) {
  for (const auto& [name, value] :
       {std::pair("noise", options.noise), std::pair("eps", options.eps)}) {
    if (!(value >= 0.0 && value < kInfinity))
      fail("{} must be finite and at least 0, but it is {}", name, value);
  }
  if (options.max_iterations.value_or(1) < 1) {
    fail("max_iterations must be at least 1, but it is {}", *options.max_iterations);
  }
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  const auto sensor = pursuit::make_sensor(sensing, y, executor);
  BasisPursuit result;
  result.noise = options.noise;
  if (kernels::length(y) <= options.noise) {
    pursuit::set_answer(*sensor, y, pursuit::Vector(sensor->columns), result);
    result.dual.resize(y.size());
  } else {
    pursuit::solve(*sensor, y, options, result, executor);
  }
  result.ratio = ratio_of(result.cost, result.lower_bound);
  result.exact = result.ratio <= 1.0 + pursuit::kExactGap;
  return result;
}

}  // namespace lowdist
