#include "regress/robust/objective.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/ratio.h"
#include "regress/passes.h"

namespace lowdist::robust {
namespace {

/// Covers the relative rounding of `sum_terms`, and of the few operations around it.
constexpr double kSumError = 0x1p-44;
constexpr double kExactGap = 1e-10;

template <class Term>
double sum_terms(std::size_t count, Executor& executor, const Term& term) {
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> total) {
    long double sum = 0.0L;
    for (std::size_t row = begin; row < end; ++row) sum += term(row);
    total[0] += static_cast<double>(sum);
  };
  return regress::sum_blocks(count, kLightBlock, 1, executor, add)[0];
}

double lp_norm(std::span<const double> values, double p, Executor& executor) {
  const double top = largest_size(values);
  if (top == 0.0) return 0.0;
  const auto term = [&](std::size_t row) {
    const double size = std::abs(values[row]) / top;
    return p == 2.0 ? size * size : std::pow(size, p);
  };
  return top * std::pow(sum_terms(values.size(), executor, term), 1.0 / p);
}

double huber_loss(double residual, double threshold) {
  const double inside = std::min(std::abs(residual), threshold);
  return inside * (std::abs(residual) - 0.5 * inside);
}

/// A cost, a bound on the least one, and how fast the cost can change with a residual.
struct Bracket {
  double cost;
  double bound;
  double slope;
};

/// What is known of the exactly balanced dual y.
class Witness {
 public:
  Witness(const Frame& frame, const Solution& solution)
      : solution_(solution), executor_(frame.executor()) {
    const Vector& residuals = solution.residuals;
    const Vector& dual = solution.dual;
    pairing_ = sum_terms(dual.size(), executor_, [&](std::size_t row) {
      const double product = dual[row] * residuals[row];
      return product - kSumError * std::abs(product);
    });
    for (const double value : dual) {
      least_ = std::min(least_, value);
      most_ = std::max(most_, value);
    }
    for (const Id row : solution.basis) {
      pairing_ -= 2.0 * solution.radius * std::abs(residuals[row]);
      least_ = std::min(least_, dual[row] - solution.radius);
      most_ = std::max(most_, dual[row] + solution.radius);
    }
    const double terms = static_cast<double>(frame.rank() + 2);
    pairing_ -= largest() * terms * terms * 0x1p-53 * frame.rounding(solution.x) + 0x1p-1022;
  }

  /// At most y' b, which is y' (b - A x) for every x.
  [[nodiscard]] double pairing() const { return pairing_; }
  [[nodiscard]] double largest() const { return std::max(-least_, most_); }
  /// A factor that brings y between `low` and `high`.
  [[nodiscard]] double shrinkage(double low, double high) const {
    return (1.0 - 0x1p-50) / std::max({1.0, least_ / low, most_ / high});
  }
  /// At least the lp norm of y.
  [[nodiscard]] double norm(double p) const {
    const double correction = solution_.radius * static_cast<double>(solution_.basis.size());
    return (lp_norm(solution_.dual, p, executor_) + correction) * (1.0 + kSumError);
  }

 private:
  const Solution& solution_;
  Executor& executor_;
  double pairing_;
  double least_ = 0.0;
  double most_ = 0.0;
};

/// For lp, the bracket is of the norm.
Bracket bracket(const Loss& loss, const Vector& residuals, const Witness& y, Executor& executor) {
  const double value = *loss.parameter;
  const auto total = [&](const auto& each) {
    return sum_terms(residuals.size(), executor, [&](auto row) { return each(residuals[row]); });
  };
  if (loss.kind == Loss::Kind::quantile || (loss.kind == Loss::Kind::lp && value == 1.0)) {
    const double low = loss.kind == Loss::Kind::lp ? -1.0 : value - 1.0;
    return {total([&](double r) { return std::max(low * r, value * r); }),
            y.shrinkage(low, value) * y.pairing(), std::max(-low, value)};
  }
  if (loss.kind == Loss::Kind::lp) {
    return {lp_norm(residuals, value, executor), y.pairing() / y.norm(value / (value - 1.0)), 1.0};
  }
  if (loss.orlicz) {
    const double unit = value * value >= 2.0 ? std::sqrt(2.0) : 1.0 / value + 0.5 * value;
    const double size = y.norm(2.0);
    const double stretch = std::min(std::sqrt(2.0) / size, value / y.largest());
    const double dual_norm = 1.0 / stretch + 0.5 * (stretch * size) * size;
    return {unit * huber_gauge(residuals, value, executor),
            unit * y.pairing() / dual_norm * (1.0 - kSumError), 1.0};
  }
  const double shrinkage = y.shrinkage(-value, value);
  return {total([&](double r) { return huber_loss(r, value); }),
          shrinkage * y.pairing() - 0.5 * std::pow(shrinkage * y.norm(2.0), 2),
          std::min(value, largest_size(residuals))};
}

}  // namespace

double largest_size(std::span<const double> values) {
  double top = 0.0;
  for (const double value : values) top = std::max(top, std::abs(value));
  return top;
}

double huber_gauge(std::span<const double> residuals, double threshold, Executor& executor) {
  // The sum is convex in 1 / s, so Newton's method overshoots once and then descends.
  double gauge = lp_norm(residuals, 2.0, executor) / std::sqrt(2.0);
  for (int round = 0; round < 100 && gauge > 0.0; ++round) {
    const double sum = sum_terms(residuals.size(), executor, [&](std::size_t row) {
      return huber_loss(residuals[row] / gauge, threshold);
    });
    if (std::abs(sum - 1.0) < 1e-14) break;
    const double slope = sum_terms(residuals.size(), executor, [&](std::size_t row) {
      const double size = std::abs(residuals[row] / gauge);
      return size * std::min(size, threshold);
    });
    gauge /= 1.0 + (1.0 - sum) / slope;
  }
  return gauge;
}

void certify(const Frame& frame, const Solution& solution, RobustFit& fit) {
  auto [cost, bound, slope] =
      bracket(fit.loss, solution.residuals, Witness(frame, solution), frame.executor());
  bound = bound > 0.0 ? std::min(bound, cost) : 0.0;  // A dual of zeros gives NaN.
  const double on_kept = bound;
  if (!frame.columns().unproved.empty()) bound = 0.0;
  fit.exact = cost - bound <= kExactGap * cost + slope * frame.rounding(solution.x);
  const bool is_power = fit.loss.kind == Loss::Kind::lp && !fit.loss.orlicz;
  const double power = is_power ? *fit.loss.parameter : 1.0;
  fit.cost = std::pow(cost, power);
  fit.independent_bound = std::pow(on_kept * (1.0 - 0x1p-50), power);
  fit.lower_bound = bound > 0.0 ? fit.independent_bound : 0.0;
  fit.ratio = fit.exact ? 1.0 : ratio_of(fit.cost, fit.lower_bound);
  // Powers of residuals can underflow, which is harmless only if the fit is perfect.
  const bool has_powers = power > 1.0 || (fit.loss.kind == Loss::Kind::huber && !fit.loss.orlicz);
  const bool underflows = has_powers && fit.cost < 1e-290 &&
                          largest_size(solution.residuals) > frame.rounding(solution.x);
  if (!std::isfinite(fit.cost) || underflows) {
    fail("the summed loss is beyond the range of float64. Rescale b, or minimise the Orlicz norm");
  }
}

}  // namespace lowdist::robust
