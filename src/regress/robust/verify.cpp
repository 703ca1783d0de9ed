// Checks a fit in plain loops and extended precision, with none of the solver's kernels.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "lowdist/robust_regression.h"
#include "regress/passes.h"
#include "regress/relations.h"
#include "regress/robust/problem.h"

namespace lowdist {
namespace robust {
namespace {

using Real = long double;
using Reals = std::vector<Real>;

constexpr Real kAgreement = 1e-11L;

/// A sum of products of doubles, with every rounding error carried beside it.
class CarriedSum {
 public:
  void add(double left, double right) {
    const double product = left * right;
    const double next = sum_ + product;
    const double lost =
        std::abs(sum_) >= std::abs(product) ? (sum_ - next) + product : (product - next) + sum_;
    carry_ += Real{lost} + std::fma(left, right, -product);
    sum_ = next;
  }
  [[nodiscard]] Real value() const { return sum_ + carry_; }

 private:
  double sum_ = 0.0;
  Real carry_ = 0.0L;
};

class FitChecker {
 public:
  FitChecker(const RobustFit& fit, const DataMatrix& matrix, std::span<const double> target,
             Executor& executor)
      : fit_(fit), matrix_(matrix), target_(target), executor_(executor) {}

  void check() {
    check_shapes();
    check_residuals();
    check_collinear();
    const Real cost = cost_of(residuals_);
    const Real bound = std::max(0.0L, bound_of(balanced_dual()));
    const Real power = fit_.loss.kind == Loss::Kind::lp && !fit_.loss.orlicz ? parameter() : 1.0L;
    const auto root = [&](Real value) { return std::pow(value, 1.0L / power); };
    const Real slack = kAgreement * cost + 0x1p-20L * steepest() * rounding_ + 1e-300L;
    const bool underflowed = fit_.cost >= 0.0 && fit_.cost < 1e-290 &&
                             largest(residuals_) <= 2 * rounding_ &&
                             std::pow(cost, power) < 1e-290L;
    if (!underflowed && !(std::abs(root(fit_.cost) - cost) <= slack)) {
      fail("the cost is given as {}, but it is {}", fit_.cost, double(std::pow(cost, power)));
    }
    for (const double claim : {fit_.lower_bound, fit_.independent_bound}) {
      if (!(claim >= 0.0 && root(claim) <= bound + slack)) {
        fail("the lower bound is given as {}, but the dual proves only {}", claim,
             double(std::pow(bound, power)));
      }
    }
    if (fit_.lower_bound > 0.0) regress::check_exact_rank(matrix_, kept_, executor_);
    if (fit_.exact &&
        cost - root(fit_.lower_bound) > 1e-10L * cost + steepest() * rounding_ + slack) {
      fail("the fit is called exact, but its cost is {} and its bound {}", fit_.cost,
           fit_.lower_bound);
    }
    const double ratio = fit_.exact ? 1.0 : fit_.cost / fit_.lower_bound;
    if (fit_.ratio != ratio) fail("the ratio is given as {}, but it is {}", fit_.ratio, ratio);
  }

 private:
  [[nodiscard]] Real parameter() const { return *fit_.loss.parameter; }

  void check_shapes() {
    const std::size_t rows = matrix_.rows();
    const std::size_t width = matrix_.columns();
    if (fit_.x.size() != width || fit_.residuals.size() != rows || fit_.dual.size() != rows) {
      fail("the fit is not one of {} rows and {} columns", rows, width);
    }
    const auto within = [](const auto& numbers, std::size_t count) {
      return std::ranges::all_of(numbers,
                                 [&](auto i) { return i >= 0 && std::cmp_less(i, count); });
    };
    if (!within(fit_.basis, rows) || !within(fit_.collinear, width)) {
      fail("the basis or the collinear columns are out of range");
    }
    for (std::size_t column = 0; column < width; ++column) {
      if (std::ranges::count(fit_.collinear, column) == 0) kept_.push_back(column);
    }
    if (fit_.basis.size() != kept_.size() ||
        fit_.null_vectors.size() != (width - kept_.size()) * width ||
        fit_.collinear.size() != width - kept_.size()) {
      fail("the basis, the collinear columns and their null vectors disagree on the rank");
    }
    for (const auto* values : {&fit_.x, &fit_.dual, &fit_.null_vectors}) {
      if (!std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) {
        fail("the coefficients or the witness hold a value that is not finite");
      }
    }
  }

  /// Also gathers the columns' norms and A' dual.
  void check_residuals() {
    residuals_.resize(matrix_.rows());
    imbalance_.resize(matrix_.columns());
    squares_.resize(matrix_.columns());
    for (std::size_t row = 0; row < matrix_.rows(); ++row) {
      if (row % 256 == 0) executor_.poll();
      CarriedSum residual;
      residual.add(target_[row], 1.0);
      Real terms = 0.0L;
      matrix_.for_entries(row, [&](std::size_t column, double value) {
        residual.add(-value, fit_.x[column]);
        terms += std::abs(value * fit_.x[column]);
        imbalance_[column].add(value, fit_.dual[row]);
        squares_[column] += Real{value} * value;
      });
      residuals_[row] = residual.value();
      rounding_ += 0x1p-50L * terms;
      const Real error = std::abs(fit_.residuals[row] - residuals_[row]);
      if (!(error <= 0x1p-50L * std::abs(residuals_[row]) + 0x1p-70L * terms + 1e-300L)) {
        fail("row {}: the residual is given as {}, but it is {}", row, fit_.residuals[row],
             double(residuals_[row]));
      }
    }
  }

  void check_collinear() const {
    const std::size_t width = matrix_.columns();
    for (std::size_t index = 0; index < fit_.collinear.size(); ++index) {
      const auto dropped = static_cast<std::size_t>(fit_.collinear[index]);
      const double* null = &fit_.null_vectors[index * width];
      Real terms = std::sqrt(squares_[dropped]);
      std::vector<double> mix(width);
      mix[dropped] = 1.0;
      for (const std::size_t column : kept_) {
        mix[column] = null[column];
        terms += std::abs(null[column]) * std::sqrt(squares_[column]);
      }
      Real rest = 0.0L;
      for (std::size_t row = 0; row < matrix_.rows(); ++row) {
        if (row % 256 == 0) executor_.poll();
        Real sum = 0.0L;
        matrix_.for_entries(row, [&](auto column, Real value) { sum += value * mix[column]; });
        rest += sum * sum;
      }
      if (fit_.x[dropped] != 0.0 || !std::ranges::equal(mix, std::span(null, width)) ||
          !(std::sqrt(rest) <= 0x1p-42L * terms)) {
        fail("column {} is called collinear, but it is not, or it has a coefficient", dropped);
      }
    }
  }

  /// The dual with A' y = 0, by Gaussian elimination on the basis.
  [[nodiscard]] Reals balanced_dual() const {
    const std::size_t rank = kept_.size();
    std::vector<Reals> system(rank, Reals(rank + 1));
    for (std::size_t k = 0; k < rank; ++k) {
      Reals row(matrix_.columns());
      matrix_.for_entries(static_cast<std::size_t>(fit_.basis[k]),
                          [&](auto column, double value) { row[column] = value; });
      for (std::size_t j = 0; j < rank; ++j) system[j][k] = row[kept_[j]];
      system[k][rank] = imbalance_[kept_[k]].value();
    }
    for (std::size_t j = 0; j < rank; ++j) {
      for (Real& value : system[j]) value /= std::sqrt(squares_[kept_[j]]);
    }
    for (std::size_t k = 0; k < rank; ++k) {
      const auto size = [&](const Reals& equation) { return std::abs(equation[k]); };
      const Real whole = size(*std::ranges::max_element(system, {}, size));
      std::swap(system[k], *std::ranges::max_element(std::span(system).subspan(k), {}, size));
      if (!(size(system[k]) > 0x1p-60L * whole)) fail("the rows of the basis are not independent");
      executor_.for_each(rank - k - 1, 64, [&](std::size_t below) {
        Reals& equation = system[k + 1 + below];
        const Real factor = equation[k] / system[k][k];
        for (std::size_t j = k; j <= rank; ++j) equation[j] -= factor * system[k][j];
      });
    }
    Reals dual(fit_.dual.begin(), fit_.dual.end());
    for (std::size_t k = rank; k-- > 0;) {
      const Real change = system[k][rank] / system[k][k];
      for (std::size_t j = 0; j < k; ++j) system[j][rank] -= change * system[j][k];
      dual[static_cast<std::size_t>(fit_.basis[k])] -= change;
    }
    return dual;
  }

  template <class Term>
  Real total(const Reals& values, const Term& term) const {
    Real sum = 0.0L;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (row % 4096 == 0) executor_.poll();
      sum += term(values[row]);
    }
    return sum;
  }

  static Real largest(const Reals& values) {
    const auto [least, most] = std::ranges::minmax(values);
    return std::max(-least, most);
  }

  [[nodiscard]] Real norm(const Reals& values, Real p) const {
    const Real top = largest(values);
    if (top == 0.0L || std::isinf(p)) return top;
    const auto term = [&](Real value) {
      return std::pow(double(std::abs(value) / top), double(p));
    };
    return top * std::pow(total(values, term), 1.0L / p);
  }

  [[nodiscard]] Real huber_sum(const Reals& values, Real scale) const {
    return total(values, [&, t = parameter()](Real value) {
      const Real size = std::abs(value) / scale;
      return size <= t ? size * size / 2 : t * (size - t / 2);
    });
  }

  /// The scale at which the Huber losses sum to 1, by bisection.
  [[nodiscard]] Real huber_scale(const Reals& values) const {
    Real high = norm(values, 2.0L);
    Real low = high * std::min(parameter(), 1.0L) / (4.0L * values.size());
    while (high > low * (1.0L + 1e-13L)) {
      const Real middle = std::sqrt(low * high);
      (huber_sum(values, middle) > 1.0L ? low : high) = middle;
    }
    return high;
  }

  /// For lp, this and the next are of the norm.
  [[nodiscard]] Real cost_of(const Reals& residuals) const {
    if (fit_.loss.kind == Loss::Kind::quantile) {
      return total(residuals, [q = parameter()](Real r) { return r * (r < 0 ? q - 1 : q); });
    }
    if (fit_.loss.kind == Loss::Kind::lp) return norm(residuals, parameter());
    return fit_.loss.orlicz ? huber_scale(residuals) / huber_scale({1.0L})
                            : huber_sum(residuals, 1.0L);
  }

  [[nodiscard]] Real bound_of(const Reals& dual) const {
    const Real value = parameter();
    const Real top = largest(dual);
    if (top == 0.0L) return 0.0L;
    Real pairing = 0.0L;
    for (std::size_t row = 0; row < dual.size(); ++row) pairing += dual[row] * residuals_[row];
    if (fit_.loss.kind == Loss::Kind::quantile) {
      const auto [least, most] = std::ranges::minmax(dual);
      return pairing / std::max({1.0L, most / value, least / (value - 1)});
    }
    if (fit_.loss.kind == Loss::Kind::lp) return pairing / norm(dual, value / (value - 1));
    const Real half_squares = total(dual, [](Real y) { return y * y / 2; });
    // Every multiple k of the dual within the threshold gives a bound. These are the best.
    if (fit_.loss.orlicz) {
      const Real k = std::min(value / top, 1 / std::sqrt(half_squares));
      return k * pairing / (1 + k * k * half_squares) / huber_scale({1.0L});
    }
    const Real k = std::clamp(pairing / (2 * half_squares), 0.0L, value / top);
    return k * pairing - k * k * half_squares;
  }

  /// The most by which `cost_of` changes with one residual.
  [[nodiscard]] Real steepest() const {
    if (fit_.loss.kind == Loss::Kind::quantile) return std::max(parameter(), 1 - parameter());
    const bool is_norm = fit_.loss.kind == Loss::Kind::lp || fit_.loss.orlicz;
    return is_norm ? 1.0L : std::min(parameter(), largest(residuals_));
  }

  const RobustFit& fit_;
  const DataMatrix& matrix_;
  std::span<const double> target_;
  Executor& executor_;
  std::vector<std::size_t> kept_;
  Reals residuals_;
  Reals squares_;
  std::vector<CarriedSum> imbalance_;
  Real rounding_ = 0.0L;
};

}  // namespace
}  // namespace robust

void verify(const RobustFit& fit, const DataMatrix& matrix, std::span<const double> target,
            const VerifyOptions& options) {
  kernels::choose_kernels();
  Executor executor(options.run);
  if (!fit.loss.parameter) fail("the fit's loss lacks its parameter");
  robust::check_problem(matrix, target, fit.loss, executor);
  regress::check_matrix(matrix, "A", executor);
  executor.stage("verifying");
  robust::FitChecker(fit, matrix, target, executor).check();
}

}  // namespace lowdist
