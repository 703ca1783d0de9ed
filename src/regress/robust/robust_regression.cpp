#include "lowdist/robust_regression.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "regress/passes.h"
#include "regress/robust/objective.h"
#include "regress/robust/problem.h"
#include "regress/robust/solvers.h"

namespace lowdist {
namespace robust {
namespace {

/// Huber's threshold in standard deviations, which keeps 95% of the efficiency on Gaussian noise.
constexpr double kHuberDeviations = 1.345;
constexpr double kGaussianMedianSize = 0.6744897501960817;
constexpr double kLeastQuantile = 1e-9;

void check_size(const DataMatrix& matrix, Executor& executor) {
  regress::check_structure(matrix, "A", executor);
  if (matrix.columns() > kMaxRobustColumns) {
    fail("A has {} columns, but the limit is {}", matrix.columns(), kMaxRobustColumns);
  }
}

/// From the median size of a median regression's residuals, less those that it made zero.
double usual_threshold(const Frame& frame, const Solution& median) {
  Vector sizes(frame.rows());
  for (std::size_t row = 0; row < sizes.size(); ++row) sizes[row] = std::abs(median.residuals[row]);
  const std::size_t middle = std::min((sizes.size() + frame.rank()) / 2, sizes.size() - 1);
  std::ranges::nth_element(sizes, sizes.begin() + static_cast<std::ptrdiff_t>(middle));
  // If most rows are fitted exactly, a tiny threshold keeps them so.
  const double usual = typical_size(frame.rows(), [&](auto row) { return frame.target()[row]; });
  const double threshold = kHuberDeviations / kGaussianMedianSize * sizes[middle];
  if (threshold > 0x1p-46 * usual) return threshold;
  return usual > 0.0 ? 1e-9 * usual : 1.0;
}

/// Fills in the loss's parameter.
Solution solve_for(const Frame& frame, Loss& loss, const RobustOptions& options) {
  if (loss.kind == Loss::Kind::quantile) {
    loss.parameter = loss.parameter.value_or(0.5);
    return solve_quantile(frame, *loss.parameter, options);
  }
  if (loss.kind == Loss::Kind::lp && loss.parameter.value_or(1.0) == 1.0) {
    loss.parameter = 1.0;
    Solution median = solve_quantile(frame, 0.5, options);
    for (double& value : median.dual) value *= 2.0;
    median.radius *= 2.0;
    return median;
  }
  if (!loss.parameter && loss.orlicz) {
    loss.parameter = kHuberDeviations * std::sqrt(2.0 / static_cast<double>(frame.rows()));
  }
  if (loss.parameter)
    return solve_smooth(frame, loss, rough_start(frame, loss, options.run.seed), options);
  Solution median = solve_quantile(frame, 0.5, {.run = options.run});
  loss.parameter = usual_threshold(frame, median);
  median.iterations = 0;
  return solve_smooth(frame, loss, std::move(median), options);
}

}  // namespace

void check_problem(const DataMatrix& matrix, std::span<const double> target, const Loss& loss,
                   Executor& executor) {
  if (loss.kind == Loss::Kind::quantile && loss.orlicz) {
    fail("the quantile loss has no Orlicz norm, as it is not symmetric");
  }
  if (const std::optional<double> value = loss.parameter) {
    if (loss.kind == Loss::Kind::quantile &&
        !(*value >= kLeastQuantile && *value <= 1.0 - kLeastQuantile)) {
      fail("q must be between 0 and 1, and {} or more from both, but it is {}", kLeastQuantile,
           *value);
    }
    if (loss.kind == Loss::Kind::lp && !(*value >= 1.0 && *value <= kMaxLossPower)) {
      fail("p must be from 1 to {}, but it is {}", kMaxLossPower, *value);
    }
    if (loss.kind == Loss::Kind::huber && !(*value > 0.0 && *value < kInfinity)) {
      fail("threshold must be above 0 and finite, but it is {}", *value);
    }
  }
  check_size(matrix, executor);
  regress::check_target(matrix, target, "b", executor);
}

}  // namespace robust

CollinearColumns collinear_columns(const DataMatrix& matrix, const RunOptions& run) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(run);
  robust::check_size(matrix, executor);
  robust::Columns found = robust::choose_columns(matrix, executor);
  return {std::move(found.collinear), std::move(found.null_vectors), std::move(found.unproved)};
}

RobustFit robust_regression(const DataMatrix& matrix, std::span<const double> target, Loss loss,
                            const RobustOptions& options) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  if (matrix.rows() * matrix.columns() < 20000) executor.use_one_thread();
  robust::check_problem(matrix, target, loss, executor);
  if (options.max_iterations == 0) fail("max_iterations must be at least 1, but it is 0");

  const robust::Frame frame(matrix, target, executor);
  robust::Solution solution = robust::solve_for(frame, loss, options);
  RobustFit fit;
  fit.loss = loss;
  robust::certify(frame, solution, fit);
  fit.x.resize(matrix.columns());
  for (std::size_t k = 0; k < frame.rank(); ++k) fit.x[frame.columns().kept[k]] = solution.x[k];
  fit.residuals = std::move(solution.residuals);
  fit.residuals.resize(frame.rows());
  fit.dual = std::move(solution.dual);
  fit.dual.resize(frame.rows());
  fit.iterations = solution.iterations;
  fit.basis.assign(solution.basis.begin(), solution.basis.end());
  fit.collinear = frame.columns().collinear;
  fit.null_vectors = frame.columns().null_vectors;
  return fit;
}

}  // namespace lowdist
