#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/linear.h"
#include "regress/pursuit/fft.h"
#include "regress/pursuit/sensor.h"

namespace lowdist {
namespace pursuit {
namespace {

struct Products {
  Vector image;         ///< A x.
  Vector correlations;  ///< A^T dual.
};

/// `for_entries(row, function)` calls `function(column, value)` on a row of A.
template <class ForEntries>
Products plain_products(std::span<const double> x, std::span<const double> dual,
                        const ForEntries& for_entries, Executor& executor) {
  Products products{Vector(dual.size()), Vector(x.size())};
  for (std::size_t row = 0; row < dual.size(); ++row) {
    executor.poll();
    for_entries(row, [&](std::size_t column, double value) {
      products.image[row] += value * x[column];
      products.correlations[column] += value * dual[row];
    });
  }
  return products;
}

Products plain_fourier_products(const PartialFourier& sensing, const BasisPursuit& result,
                                Executor& executor) {
  const std::size_t size = sensing.height * sensing.width;
  std::vector<Complex> roots(size);
  for (std::size_t turns = 0; turns < size; ++turns) {
    roots[turns] = unit_root(turns, size) / std::sqrt(static_cast<double>(size));
  }
  const auto for_entries = [&](std::size_t row, const auto& function) {
    const auto frequency = static_cast<std::size_t>(sensing.frequencies[row / 2]);
    const std::size_t down = frequency / sensing.width * sensing.width;
    const std::size_t across = frequency % sensing.width * sensing.height;
    for (std::size_t place = 0; place < size; ++place) {
      const Complex root =
          roots[(place / sensing.width * down + place % sensing.width * across) % size];
      function(place, row % 2 == 0 ? root.real() : root.imag());
    }
  };
  Products products =
      plain_products(to_signal(sensing, result.x), result.dual, for_entries, executor);
  products.correlations = to_unknowns(sensing, products.correlations);
  return products;
}

Products products_of(const Sensing& sensing, Sensor& sensor, const BasisPursuit& result, bool brute,
                     Executor& executor) {
  if (const auto* matrix = std::get_if<DataMatrix>(&sensing)) {
    const auto for_entries = [&](std::size_t row, const auto& function) {
      matrix->for_entries(row, function);
    };
    return plain_products(result.x, result.dual, for_entries, executor);
  }
  if (brute) return plain_fourier_products(std::get<PartialFourier>(sensing), result, executor);
  Products products{Vector(sensor.rows), Vector(sensor.columns)};
  sensor.apply(result.x, products.image);
  sensor.adjoint(result.dual, products.correlations);
  return products;
}

void check_fit(const BasisPursuit& result, Vector misfit, std::span<const double> y,
               double longest_row) {
  kernels::add_scaled(-1.0, y, misfit);
  const double residual = kernels::length(misfit);
  const double tolerance = 1e-9 * (kernels::length(y) + longest_row * kernels::length(result.x));
  if (!(residual <= result.noise + tolerance))
    fail("A @ x is {} from y, but the noise is {}", residual, result.noise);
  if (!(std::abs(result.residual - residual) <= tolerance)) {
    fail("residual is {}, but it comes to {}", result.residual, residual);
  }
  long double cost = 0.0;
  for (const double value : result.x) cost += std::abs(value);
  if (!(std::abs(result.cost - cost) <= 1e-12 * cost)) {
    fail("cost is {}, but it comes to {}", result.cost, static_cast<double>(cost));
  }
}

void check_dual(const BasisPursuit& result, const Vector& correlations, std::span<const double> y) {
  for (std::size_t column = 0; column < correlations.size(); ++column) {
    if (!(std::abs(correlations[column]) <= 1.0 + 1e-12)) {
      fail("dual has the product {} with column {}, which is beyond 1 in size",
           correlations[column], column);
    }
  }
  const double bound =
      std::max(kernels::inner(y, result.dual) - result.noise * kernels::length(result.dual), 0.0);
  if (!(result.lower_bound <= bound))
    fail("lower_bound is {}, but dual proves only {}", result.lower_bound, bound);
  const double ratio = result.cost == 0.0 ? 1.0 : result.cost / result.lower_bound;
  if (result.ratio != ratio) fail("ratio is {}, but it comes to {}", result.ratio, ratio);
  if (result.exact && !(ratio >= 1.0 && ratio <= 1.0 + 1e-9))
    fail("exact is claimed at a ratio of {}", ratio);
}

}  // namespace
}  // namespace pursuit

void verify(const BasisPursuit& result, const Sensing& sensing, std::span<const double> y,
            const VerifyOptions& options) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  const auto sensor = pursuit::make_sensor(sensing, y, executor);
  pursuit::check_vector(result.x, sensor->columns, "x", executor);
  pursuit::check_vector(result.dual, sensor->rows, "dual", executor);
  const auto products = pursuit::products_of(sensing, *sensor, result, options.brute, executor);
  pursuit::check_fit(result, products.image, y, sensor->longest_row);
  pursuit::check_dual(result, products.correlations, y);
}

}  // namespace lowdist
