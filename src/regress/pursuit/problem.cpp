#include "regress/pursuit/problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "kernels/distance.h"
#include "kernels/linear.h"

namespace lowdist::pursuit {

double sum_of_sizes(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double value) { return std::abs(value); });
}

double largest_size(std::span<const double> values) {
  return kernels::magnitudes(values.data(), values.size()).largest;
}

Problem::Problem(Sensor& sensor, std::span<const double> y, double allowed_noise)
    : rows(sensor.rows),
      columns(sensor.columns),
      target(rows),
      sensor_(sensor),
      scales_(rows),
      scratch_(rows) {
  // Scaling the rows apart would change the shape of the noise's ball.
  const double common = sensor.longest_row > 0.0 ? sensor.longest_row : 1.0;
  for (std::size_t row = 0; row < rows; ++row) {
    scales_[row] =
        1.0 /
        (allowed_noise == 0.0 && sensor.row_sizes[row] > 0.0 ? sensor.row_sizes[row] : common);
    target[row] = y[row] * scales_[row];
  }
  unit_ = kernels::length(target);
  if (!std::isnormal(unit_))
    fail("A and y differ in scale by more than float64 can hold. Rescale one of them");
  for (double& value : target) value /= unit_;
  noise = allowed_noise / common / unit_;
}

void Problem::apply(std::span<const double> x, std::span<double> out) {
  sensor_.apply(x, out);
  std::ranges::transform(out, scales_, out.begin(), std::multiplies());
}

void Problem::adjoint(std::span<const double> y, std::span<double> out) {
  std::ranges::transform(y, scales_, scratch_.begin(), std::multiplies());
  sensor_.adjoint(scratch_, out);
  ++iterations;
}

void Problem::column(std::size_t index, std::span<double> out) {
  sensor_.column(index, out);
  std::ranges::transform(out, scales_, out.begin(), std::multiplies());
}

double Problem::bound(std::span<const double> dual, std::span<const double> correlations) const {
  const double value = kernels::inner(target, dual) - noise * kernels::length(dual);
  return value / std::max(largest_size(correlations), 1.0);
}

// Conjugate gradients on the normal equations. The last step stops at the noise's ball.
bool Problem::fit(Vector& x, double threshold) {
  const bool on_support = threshold >= 0.0;
  Vector free(columns);
  for (std::size_t index = 0; index < columns; ++index) {
    free[index] = std::abs(x[index]) > threshold ? 1.0 : 0.0;
    if (free[index] == 0.0) x[index] = 0.0;
  }
  Vector residual(rows);
  apply(x, residual);
  std::ranges::transform(target, residual, residual.begin(), std::minus());
  Vector gradient(columns);
  Vector direction(columns);
  Vector image(rows);
  double last_square = kInfinity;
  double last_excess = kInfinity;
  for (std::size_t step = 0; step < 1000 + 10 * std::min(rows, columns); ++step) {
    const double distance = kernels::length(residual);
    const double excess = distance - noise;
    if (excess <= (noise > 0.0 ? 1e-14 : 1e-12)) return true;
    if (on_support && excess > 0.85 * last_excess) break;
    adjoint(residual, gradient);
    std::ranges::transform(gradient, free, gradient.begin(), std::multiplies());
    const double square = kernels::inner(gradient, gradient);
    if (square <= 1e-26 * distance * distance) break;
    std::ranges::transform(
        gradient, direction, direction.begin(),
        [kept = square / last_square](double now, double old) { return now + kept * old; });
    apply(direction, image);
    const double curvature = kernels::inner(image, image);
    const double surplus = excess * (distance + noise);
    const double reach = square * square - curvature * surplus;
    const double length =
        noise > 0.0 && reach > 0.0 ? surplus / (square + std::sqrt(reach)) : square / curvature;
    kernels::add_scaled(length, direction, x);
    kernels::add_scaled(-length, image, residual);
    last_square = square;
    last_excess = excess;
  }
  return false;
}

Vector Problem::fitted(Vector x, double threshold) {
  if (Vector sparse = x; fit(sparse, threshold)) return sparse;
  fit(x, -1.0);
  return x;
}

Vector Problem::unscaled_primal(Vector x) const {
  for (double& value : x) value *= unit_;
  return x;
}

Vector Problem::unscaled_dual(Vector dual) const {
  std::ranges::transform(dual, scales_, dual.begin(), std::multiplies());
  return dual;
}

}  // namespace lowdist::pursuit
