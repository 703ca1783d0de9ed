// Newton's method in primal-dual form (Chan, Golub and Mulet 1999). Where the last dual disagrees
// with a row's slope, the row gets the weight of reweighted least squares, so far starts are safe.
// Sharp corners are rounded off at first, and less so as the steps shorten.
#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "regress/passes.h"
#include "regress/robust/basis.h"
#include "regress/robust/objective.h"
#include "regress/robust/solvers.h"

namespace lowdist::robust {
namespace {

constexpr std::size_t kMostNewtonSteps = 400;
constexpr std::size_t kMostRoughSteps = 20;
/// The last rounding of an lp corner, as a share of a typical residual.
constexpr double kLeastRounding = 1e-11;
/// The run ends when a step would gain this share of the typical rows' loss.
constexpr double kLeastGain = 1e-19;

/// A row's loss, up to a factor. Huber's slope is between -1 and 1.
struct Curve {
  /// Writes a panel's slopes and, given its last dual values, its weights.
  void apply(const double* residuals, double* slopes, const double* dual, double* weights) const {
    const double per_unit = 1.0 / unit;
    if (is_huber) {
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        slopes[i] = residuals[i] / std::max(std::abs(residuals[i]), corner);
      }
      for (std::size_t i = 0; i < kPanelRows && dual != nullptr; ++i) {
        const double size = std::abs(residuals[i]);
        const double agreement = std::min(std::max(dual[i] * slopes[i], -1.0), 1.0 - 1e-12);
        weights[i] =
            (1.0 - agreement * static_cast<double>(size > corner)) / std::max(size, corner);
      }
      return;
    }
    alignas(64) double squares[kPanelRows];
    const double softening = std::pow(corner * per_unit, 2) + 1e-250;
    for (std::size_t i = 0; i < kPanelRows; ++i) {
      const double size = std::min(std::abs(residuals[i] * per_unit), 1e150);
      slopes[i] = squares[i] = size * size + softening;
    }
    raise(slopes, 0.5 * p - 1.0);
    for (std::size_t i = 0; i < kPanelRows && dual != nullptr; ++i) {
      const double scaled = residuals[i] * per_unit;
      const double most = std::abs(scaled) / std::sqrt(squares[i]) * slopes[i];
      const double agreement = std::min(std::max(dual[i] * scaled / squares[i], -most), most);
      weights[i] =
          per_unit * (p > 2.0 ? (p - 1.0) * slopes[i] + 1e-30 : slopes[i] - (2.0 - p) * agreement);
    }
    for (std::size_t i = 0; i < kPanelRows; ++i) slopes[i] *= residuals[i] * per_unit;
  }

  bool is_huber;
  double p;
  double unit = 1.0;    ///< Keeps the powers in range.
  double corner = 0.0;  ///< Huber's threshold, or the width over which lp's corner is rounded.
};

class Newton {
 public:
  Newton(const Frame& frame, const Loss& loss, Solution& solution)
      : frame_(frame),
        loss_(loss),
        solution_(solution),
        curve_{loss.kind == Loss::Kind::huber, *loss.parameter < 2.0 ? *loss.parameter : 1.0},
        pending_(frame.rank()),
        weights_(result_vector<double>(frame.padded_rows())),
        change_(frame.padded_rows()) {
    std::ranges::fill(solution.dual, 0.0);
    frame.evaluate(solution.x, solution.residuals);
    least_spread_ = 1e-9 * spread();
    curve_.unit = spread();
  }

  /// Takes a step, and leaves a dual that is balanced up to rounding. Returns whether to go on.
  bool step() {
    const double noise = frame_.rounding(solution_.x) / static_cast<double>(frame_.rows());
    if (largest_size(solution_.residuals) <= noise) return false;
    const bool is_sharp = shape_curve();
    const std::size_t rank = frame_.rank();
    const Vector sums = linearise();
    Vector shift(rank);
    frame_.move(shift, NormalEquations(sums, rank, frame_.executor())
                           .solve(std::span(sums).subspan(rank * rank, rank)));
    const double gain = project(shift);
    const double share = gain / sums.back();
    const double length = share > kLeastGain ? search(gain) : 0.0;
    const bool is_settled = length == 0.0;
    take(shift, length, is_sharp);
    if (is_settled) {
      rounding_ *= 1e-3;
    } else if (share < 1e-2 * rounding_) {
      rounding_ *= std::clamp(std::sqrt(share / rounding_), 1e-3, 0.1);
    }
    return !(is_settled && is_sharp);
  }

  /// Large where a row's dual value is free to move.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }

  /// Rounds the steps that are pending into the coefficients.
  void flush() {
    kernels::add_scaled(1.0, pending_, solution_.x);
    std::ranges::fill(pending_, 0.0);
  }

 private:
  /// Short steps are kept apart from the coefficients, whose rounding would blur the last of them.
  void take(std::span<const double> shift, double length, bool is_sharp) {
    kernels::add_scaled(length, shift, pending_);
    // The residuals need no fresh pass while their blur is nothing beside the final corner.
    const double harmless =
        is_sharp ? 1e-15 * static_cast<double>(frame_.rows()) * curve_.corner : 0.0;
    if (frame_.rounding(pending_) > std::max(1e-4 * frame_.rounding(solution_.x), harmless)) {
      flush();
      frame_.evaluate(solution_.x, solution_.residuals);
    } else {
      kernels::add_scaled(length, change_, solution_.residuals);
    }
  }

  [[nodiscard]] bool is_steep() const { return !curve_.is_huber && *loss_.parameter >= 2.0; }

  [[nodiscard]] double spread() const {
    if (is_steep()) return largest_size(solution_.residuals);
    const double typical =
        typical_size(frame_.rows(), [&](auto row) { return solution_.residuals[row]; });
    return std::max(typical, least_spread_);
  }

  /// Returns whether the curve is now the loss itself.
  bool shape_curve() {
    spread_ = spread();
    if (curve_.is_huber) {
      double threshold = *loss_.parameter;
      if (loss_.orlicz) threshold *= huber_gauge(solution_.residuals, threshold, frame_.executor());
      curve_.corner = std::max(threshold, std::max(rounding_, 1e-3 * kLeastRounding) * spread_);
      return curve_.corner == threshold || rounding_ <= 1e-3 * kLeastRounding;
    }
    if (is_steep()) {
      // A high power heeds only the farthest rows, so it is reached by doubling from least squares.
      curve_.p = std::min(2.0 * curve_.p, *loss_.parameter);
      curve_.unit = spread_;
      return curve_.p == *loss_.parameter;
    }
    curve_.corner = std::max(rounding_, kLeastRounding) * spread_;
    return rounding_ <= kLeastRounding;
  }

  /// Replaces the dual by the slopes. Returns the Hessian, the descent, and the loss of the rows
  /// that are no outliers.
  Vector linearise() {
    const std::size_t rank = frame_.rank();
    return frame_.pass(rank * (rank + 1) + 1, [&](auto first, double* panel, auto sums) {
      alignas(64) double slopes[kPanelRows];
      const double* residuals = &solution_.residuals[first];
      curve_.apply(residuals, slopes, &solution_.dual[first], &weights_[first]);
      std::ranges::copy(slopes, &solution_.dual[first]);
      frame_.convert(panel);
      add_gram(panel, rank, &weights_[first], sums.data());
      add_products(panel, slopes, sums.subspan(rank * rank, rank));
      const double reach = 10.0 * spread_;
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        slopes[i] *= static_cast<double>(std::abs(residuals[i]) <= reach);
      }
      add_products(slopes, residuals, sums.last(1));
    });
  }

  /// Finds the residuals' change under a shift, and moves the dual with it. Returns the rate at
  /// which the loss falls.
  double project(std::span<const double> shift) {
    frame_.respond(shift, change_);
    return sum_panels(frame_.rows(), 0, 1, frame_.executor(), [&](auto first, auto sums) {
      const double* change = &change_[first];
      alignas(64) double moves[kPanelRows];
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        moves[i] = weights_[first + i] * change[i];
        solution_.dual[first + i] += moves[i];
      }
      add_products(moves, change, sums);
    })[0];
  }

  [[nodiscard]] double slope_at(double length) const {
    return sum_panels(frame_.rows(), 8, 1, frame_.executor(), [&](auto first, auto sums) {
      alignas(64) double moved[kPanelRows], slopes[kPanelRows];
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        moved[i] = solution_.residuals[first + i] + length * change_[first + i];
      }
      curve_.apply(moved, slopes, nullptr, nullptr);
      add_products(slopes, &change_[first], sums);
    })[0];
  }

  /// A length near the least loss. It uses slopes alone, as a far outlier swamps the loss's value.
  [[nodiscard]] double search(double gain) const {
    double low = 0.0;
    double high = kInfinity;
    double low_slope = -1.0;
    double high_slope = 0.0;
    double length = 1.0;
    for (int look = 0; look < 40; ++look) {
      const double slope = slope_at(length) / gain;
      if (slope >= -0.25 && slope <= 1e-3) return length;
      (slope < 0.0 ? low : high) = length;
      (slope < 0.0 ? low_slope : high_slope) = slope < 1e6 ? slope : 1e6;
      if (low >= 0.9 * high) break;
      const double secant = low_slope / (low_slope - high_slope);
      length = high == kInfinity ? 2.0 * low : std::lerp(low, high, std::clamp(secant, 0.15, 0.98));
    }
    return low;
  }

  const Frame& frame_;
  const Loss& loss_;
  Solution& solution_;
  Curve curve_;
  Vector pending_;
  Vector weights_;
  Buffer<double> change_;
  double least_spread_ = 0.0;  ///< Most residuals may vanish, and the loss's scale must not.
  double spread_ = 0.0;
  double rounding_ = 1.0;  ///< The corner's least width, as a share of the spread.
};

}  // namespace

Solution rough_start(const Frame& frame, const Loss& loss, std::uint64_t seed) {
  constexpr std::size_t kThinning = 32;
  Solution start(frame);
  const DataMatrix& matrix = frame.matrix();
  const std::size_t count = frame.rows() / kThinning;
  if (loss.kind != Loss::Kind::huber || loss.orlicz || matrix.sparse() != nullptr ||
      count < 1000 + 50 * matrix.columns()) {
    return start;
  }
  std::vector<Id> rows(count);
  Vector target(count);
  Random random(seed, count);
  for (std::size_t index = 0; index < count; ++index) {
    rows[index] = static_cast<Id>(random.stratified(index, count, frame.rows()));
    target[index] = frame.target()[rows[index]];
  }
  const kernels::Dense values = regress::gather_rows(matrix, rows, frame.executor());
  const DataMatrix sample =
      DataMatrix(PointsView(values.values.data(), count, matrix.stored_columns(), values.columns))
          .with_intercept(matrix.has_intercept());
  const Frame part(sample, target, frame.executor());
  if (part.columns().kept != frame.columns().kept) return start;
  Solution fit(part);
  Newton newton(part, loss, fit);
  for (std::size_t steps = 0; steps < kMostRoughSteps; ++steps) {
    if (!newton.step()) break;
  }
  newton.flush();
  start.x = std::move(fit.x);
  return start;
}

Solution solve_smooth(const Frame& frame, const Loss& loss, Solution solution,
                      const RobustOptions& options) {
  const auto balance = [&](std::span<const double> freedom) {
    const auto imbalance = frame.evaluate(solution.x, solution.residuals, solution.dual);
    Basis(frame, spanning_rows(frame, options.run.seed, freedom)).balance(imbalance, solution);
  };
  frame.executor().stage("taking Newton steps");
  if (loss.kind == Loss::Kind::huber && !loss.orlicz &&
      descend_huber(frame, *loss.parameter, options.max_iterations, solution)) {
    Vector freedom(frame.rows());
    for (std::size_t row = 0; row < freedom.size(); ++row) {
      freedom[row] = 1.0 + 1e-12 - std::abs(solution.dual[row]) / *loss.parameter;
    }
    balance(freedom);
    return solution;
  }
  Newton newton(frame, loss, solution);
  const std::size_t most = std::min(options.max_iterations, kMostNewtonSteps);
  for (std::size_t steps = 0; steps < most; ++steps) {
    ++solution.iterations;
    if (!newton.step()) break;
  }
  newton.flush();
  if (loss.kind == Loss::Kind::huber) {
    for (double& value : solution.dual) value *= *loss.parameter;
  }
  balance(newton.weights());
  return solution;
}

}  // namespace lowdist::robust
