#include "lowdist/least_squares.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/arguments.h"
#include "core/buffer.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "kernels/dispatch.h"
#include "kernels/factorizations.h"
#include "regress/certificate.h"
#include "regress/refine.h"
#include "regress/relations.h"

namespace lowdist {
namespace regress {
namespace {

constexpr std::array<std::string_view, 4> kSolverNames = {"auto", "cholesky", "sketch", "qr"};

/// The targets as rows, each divided by a power of two that brings its largest value near 1.
struct ScaledTargets {
  ScaledTargets(const DataMatrix& targets, Executor& executor)
      : values(targets.rows() * targets.columns()),
        rows{values.data(), targets.columns(), targets.rows(), targets.rows()},
        exponents(targets.columns()) {
    executor.for_blocks(rows.columns, block_for(rows.rows),
                        [&](std::size_t begin, std::size_t end) {
                          const Block part = rows.column_range(begin, end - begin);
                          if (rows.rows == 1)
                            return read_rows(targets, begin, {part.data, part.columns, 1, 1});
                          Dense copy(part.columns, part.rows);
                          read_rows(targets, begin, copy);
                          kernels::transpose(copy, part);
                        });
    executor.for_each(rows.rows, block_for(rows.columns), [&](std::size_t index) {
      const double largest = kernels::magnitudes(&rows(index, 0), rows.columns).largest;
      exponents[index] = std::ilogb(std::clamp(largest, 1e-300, 1e300));
      const double scale = std::ldexp(1.0, -exponents[index]);
      for (double& value : rows.row(index)) value *= scale;
    });
  }

  Buffer<double> values;
  Block rows;
  std::vector<int> exponents;
};

/// For a Gaussian sketch of k rows, the squared cost exceeds the least by a chi-squared variable
/// over k - d. This takes its 99th percentile, with room for the test that follows.
double sketch_rows_for(double eps, std::size_t columns) {
  const auto size = static_cast<double>(columns);
  const double excess = size + 3.3 * std::sqrt(size) + 4;
  return std::max(4 * size + 64, size + 1.5 * excess / (eps * (2 + eps)));
}

/// Bounds from above how far A x lies from the best fit.
double distance_ceiling(const Solution& solution, const Basis& basis, const Floor& floor) {
  if (basis.rank() == 0) return 0.0;
  if (floor.of_factor == 0.0) return kInfinity;
  // Rounding the gradient, and the solve with R, act as changes to the gradient.
  const double white = kernels::length(solution.white);
  const Residual& residual = solution.residual;
  std::vector<double> changes;
  for (const Id column : basis.independent) {
    const double solve = rounding(basis.rank()) * white * basis.norms[column];
    changes.push_back(residual.gradient_error * residual.norm + 2 * solve / floor.norms[column]);
  }
  return 1.001 * (white / floor.of_factor + kernels::length(changes) / floor.of_vector);
}

/// sqrt(side^2 - other^2), or 0.
double third_side(double side, double other) {
  return other < side ? std::sqrt((side - other) * (side + other)) : 0.0;
}

/// Neither |P r| / |x| nor |A^T r| / |r| is below the backward error.
double backward_error_of(const Solution& solution, const Factor& factor) {
  const Basis& basis = factor.basis;
  const double distance = (1 + factor.distortion) * kernels::length(solution.white);
  if (distance == 0.0 || solution.residual.norm == 0.0) return 0.0;
  return std::min(distance / scaled_length(basis, solution.x),
                  scaled_slope(basis, solution.residual) / solution.residual.norm) /
         std::sqrt(static_cast<double>(basis.rank()));
}

bool is_spanning(const DataMatrix& matrix, const Basis& basis, Executor& executor) {
  if (basis.rank() == matrix.rows()) return true;  // Then no bound is above 0 anyway.
  if (basis.dependent.empty()) return true;
  std::vector<Relation> relations;
  for (const Id column : basis.dependent) {
    const std::span<const double> mixes = basis.mixes.row(relations.size());
    relations.push_back({{column, 1.0}});
    for (std::size_t place = 0; place < mixes.size(); ++place) {
      if (mixes[place] != 0.0)
        relations.back().push_back({basis.independent[place], -mixes[place]});
    }
  }
  std::vector<ColumnScale> scales;
  scales.reserve(basis.norms.size());
  for (const double norm : basis.norms) scales.push_back({norm});
  const Dense inverse = kernels::upper_inverse(basis.upper, executor);
  for (std::size_t place = 0; place < basis.rank(); ++place) {
    scales[basis.independent[place]].distance = 1.0 / kernels::length(inverse.row(place));
  }
  return std::ranges::count(prove_relations(matrix, relations, scales, executor), false) == 0;
}

LeastSquares report(const DataMatrix& matrix, const Factor& factor, const Floor& floor,
                    const Refined& refined, std::span<const int> exponents, Executor& executor) {
  const Basis& basis = factor.basis;
  const std::size_t count = exponents.size();
  LeastSquares fit;
  fit.x.resize(matrix.columns() * count);
  const std::vector<double>& norms = floor.norms.empty() ? basis.norms : floor.norms;
  Certificate certificate;
  for (std::size_t index = 0; index < count; ++index) {
    const Solution& solution = refined.solutions[index];
    const auto unscaled = [&](double value) { return std::ldexp(value, exponents[index]); };
    double magnitude = kernels::length(solution.target);
    for (std::size_t column = 0; column < matrix.columns(); ++column) {
      magnitude += std::abs(solution.x[column]) * norms[column];
      fit.x[column * count + index] = unscaled(solution.x[column]);
    }
    const double cost = solution.residual.norm;
    const double least = cost * (1 - sum_error(matrix, count * (2 * matrix.columns() + 1)));
    const auto bound = [&](double distance) {
      const double noise = 1.001 * solution.residual.error * magnitude;
      return unscaled(std::max(third_side(least, distance) * (1 - rounding(4)) - noise, 0.0));
    };
    fit.costs.push_back(unscaled(cost));
    certificate.add(bound(distance_ceiling(solution, basis, floor)), unscaled(magnitude));
    fit.probable_bound = std::hypot(
        fit.probable_bound, bound((1 + factor.distortion) * kernels::length(solution.white)));
    fit.backward_error = std::max(fit.backward_error, backward_error_of(solution, factor));
  }
  fit.independent.assign(basis.independent.begin(), basis.independent.end());
  std::ranges::sort(fit.independent);
  fit.method = factor.method;
  fit.passes = refined.passes;
  certificate.complete(fit, is_spanning(matrix, basis, executor));
  return fit;
}

}  // namespace

void check_targets(const DataMatrix& matrix, const DataMatrix& targets, Executor& executor) {
  if (targets.rows() != matrix.rows()) {
    fail("b has {} rows, but A has {}", targets.rows(), matrix.rows());
  }
  check_matrix(targets, "b", executor);
}

void Certificate::add(double bound, double magnitude) {
  bounds_.push_back(bound);
  magnitudes_.push_back(magnitude);
}

void Certificate::complete(LeastSquares& fit, bool spanning) const {
  fit.cost = kernels::length(fit.costs);
  if (!std::isfinite(fit.cost) || !kernels::magnitudes(fit.x.data(), fit.x.size()).finite) {
    fail("the solution overflows float64. Rescale b, or the columns of A");
  }
  fit.independent_bound = kernels::length(bounds_) * (1 - rounding(bounds_.size()));
  fit.lower_bound = spanning ? fit.independent_bound : 0.0;
  fit.probable_bound = spanning ? std::clamp(fit.probable_bound, fit.lower_bound, fit.cost) : 0.0;
  const double noise = 2 * rounding(fit.x.size() / bounds_.size()) * kernels::length(magnitudes_);
  fit.exact = fit.cost - fit.lower_bound <= 1e-9 * fit.cost + noise;
  fit.ratio = fit.exact ? 1.0 : ratio_of(fit.cost, fit.lower_bound);
}

}  // namespace regress

LeastSquaresMethod parse_least_squares_method(std::string_view name) {
  const auto* found = std::ranges::find(regress::kSolverNames, name);
  if (found == regress::kSolverNames.end()) {
    fail(R"(method must be "auto", "cholesky", "sketch" or "qr", but it is "{}")", name);
  }
  return static_cast<LeastSquaresMethod>(found - regress::kSolverNames.begin());
}

std::string_view least_squares_method_name(LeastSquaresMethod method) {
  return regress::kSolverNames.at(static_cast<std::size_t>(method));
}

LeastSquares least_squares(const DataMatrix& matrix, const DataMatrix& targets,
                           const LeastSquaresOptions& options) {
  using namespace regress;
  using Method = LeastSquaresMethod;
  check_eps(options.eps);
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  check_factorable(matrix, executor);
  check_targets(matrix, targets, executor);
  const ScaledTargets scaled(targets, executor);

  // Refinement makes up for a rougher sketch, and QR stands behind it.
  FactorRequest request{options.method, 0, scaled.rows, options.run, 2};
  double eps = 0.0;
  if (options.eps > 0.0 &&
      (options.method == Method::automatic || options.method == Method::sketch)) {
    const double rows = sketch_rows_for(options.eps, matrix.columns());
    const double bytes = 2 * rows * static_cast<double>(sizeof(double) * matrix.columns());
    if (2 * rows <= static_cast<double>(matrix.rows()) &&
        bytes <= static_cast<double>(options.run.memory)) {
      request = {Method::sketch, static_cast<std::size_t>(rows), scaled.rows, options.run};
      eps = options.eps;
    }
  }
  Factor factor = factorize(matrix, request, executor);
  Refined refined = refine(matrix, factor, scaled.rows, eps, executor);
  const auto is_stable = [&](const Solution& solution) {
    return solution.converged || backward_error_of(solution, factor) < 0x1p-50;
  };
  if (factor.method == Method::sketch && !std::ranges::all_of(refined.solutions, is_stable)) {
    request.method = Method::qr;
    factor = factorize(matrix, request, executor);
    refined = refine(matrix, factor, scaled.rows, eps, executor);
  }
  const Floor floor = eps > 0.0 ? Floor() : prove_floor(matrix, factor, options.run.seed, executor);
  return report(matrix, factor, floor, refined, scaled.exponents, executor);
}

}  // namespace lowdist
