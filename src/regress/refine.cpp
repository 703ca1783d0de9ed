#include "regress/refine.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace lowdist::regress {
namespace {

constexpr double kUnit = 0x1p-53;
constexpr std::size_t kMostRounds = 16;
constexpr std::size_t kMostSteps = 100;
/// Up to this many products in a pass, refinement goes on while it changes any digit.
/// Cholesky's factor leaves less to gain, and gets a sixteenth of it.
constexpr std::size_t kPolishedWork = std::size_t{1} << 20;

/// One solution while it is being refined.
struct Attempt {
  Solution* best;
  std::vector<double> x;     ///< The next to be tried.
  std::vector<double> step;  ///< From the best, in the coordinates of the factor.
  double last_move = kInfinity;
  bool stalled = false;
};

/// Conjugate gradients on (A R^-1)^T (A R^-1) step = white.
struct Descent {
  Attempt* attempt;
  std::vector<double> left;
  std::vector<double> direction;
  double floor;  ///< Below this, rounding in the solves with R makes `left` meaningless.
};

class Refinement {
 public:
  Refinement(const DataMatrix& matrix, const Factor& factor, std::size_t targets, double eps,
             Executor& executor)
      : matrix_(matrix),
        factor_(factor),
        basis_(factor.basis),
        executor_(executor),
        slack_(std::sqrt(1 - 1 / ((1 + eps) * (1 + eps))) / (1 + factor.distortion)),
        polished_(eps == 0.0 &&
                  matrix.rows() * matrix.columns() * targets <=
                      kPolishedWork / (factor.method == LeastSquaresMethod::cholesky ? 16 : 1)),
        may_be_precise_(eps == 0.0 && (polished_ || targets < 8)) {}

  std::size_t run(std::vector<Attempt> open) {
    for (std::size_t round = 0; !open.empty(); ++round) {
      executor_.stage("refining", 1 - std::pow(0.5, round));
      evaluate(open, round);
      std::erase_if(open, [&](const Attempt& attempt) {
        return attempt.stalled || round == kMostRounds || (attempt.best->converged && !polished_);
      });
      for (Attempt& attempt : open) attempt.step = attempt.best->white;
      if (factor_.method == LeastSquaresMethod::sketch) descend(open);
      std::erase_if(open, [&](Attempt& attempt) { return !move(attempt); });
    }
    return passes_;
  }

 private:
  /// Rounding x alone moves A x a good part of this.
  [[nodiscard]] double tolerance(std::span<const double> x, double cost) const {
    return std::max(4 * kUnit * scaled_length(basis_, x) + kUnit * cost, slack_ * cost);
  }

  /// A large residual leaves noise in the distance, but shows in the gradient that x is stable.
  [[nodiscard]] bool is_flat(const Residual& residual) const {
    const double allowed =
        kUnit * residual.norm * std::sqrt(static_cast<double>(basis_.rank())) / 2;
    return factor_.method == LeastSquaresMethod::cholesky &&
           scaled_slope(basis_, residual) <= allowed;
  }

  /// A sketch's first solution is rough. Cholesky's factor is well conditioned, so plain passes
  /// nearly always suffice for it.
  [[nodiscard]] bool is_precise(std::size_t round) const {
    if (factor_.method == LeastSquaresMethod::cholesky) {
      return may_be_precise_ && round >= (polished_ ? 1 : 3);
    }
    return may_be_precise_ && (polished_ || factor_.method == LeastSquaresMethod::qr || round > 0);
  }

  std::vector<Residual> measure(const std::vector<Attempt>& open, bool precise) {
    ++passes_;
    std::vector<Residual> found;
    Dense vectors(open.size(), matrix_.columns());
    Targets targets;
    for (const Attempt& attempt : open) {
      std::ranges::copy(attempt.x, vectors.row(targets.size()).begin());
      targets.push_back(attempt.best->target);
      if (precise) found.push_back(precise_residual(matrix_, attempt.x, targets.back(), executor_));
    }
    return precise ? found : residuals(matrix_, vectors, targets, executor_);
  }

  void evaluate(std::vector<Attempt>& open, std::size_t round) {
    std::vector<Residual> found = measure(open, is_precise(round));
    for (std::size_t index = 0; index < open.size(); ++index) {
      Attempt& attempt = open[index];
      Solution& best = *attempt.best;
      std::vector<double> white = basis_.whiten(found[index].gradient);
      const double distance = kernels::length(white);
      const bool converged =
          distance <= tolerance(attempt.x, found[index].norm) || is_flat(found[index]);
      // A distance from a plain pass may be mere noise, so a precise pass starts afresh.
      const bool fresh = round == 0 || is_precise(round) != is_precise(round - 1);
      const double before = fresh ? kInfinity : kernels::length(best.white);
      const bool last_chance = is_precise(round) == may_be_precise_;
      attempt.stalled = !converged && !(distance < before / 2) && last_chance;
      if (fresh || converged || distance < before || !last_chance) {
        best = {best.target, attempt.x, std::move(found[index]), std::move(white), converged};
      }
    }
  }

  /// Returns false if there is no point in trying the step.
  bool move(Attempt& attempt) const {
    const Solution& best = *attempt.best;
    std::vector<double> change = basis_.unwhiten(attempt.step);
    basis_.shorten(change);
    attempt.x = best.x;
    kernels::add_scaled(1.0, change, attempt.x);
    const double size = scaled_length(basis_, change);
    const double before = std::exchange(attempt.last_move, size);
    if (attempt.x == best.x) return false;
    return !best.converged || (size < before / 2 && size > 0x1p-70 * scaled_length(basis_, best.x));
  }

  [[nodiscard]] bool has_arrived(const Descent& descent) const {
    const double left = kernels::length(descent.left);
    if (!(left > descent.floor)) return true;
    const Solution& best = *descent.attempt->best;
    std::vector<double> x = basis_.unwhiten(descent.attempt->step);
    kernels::add_scaled(1.0, best.x, x);
    return !polished_ && left <= 0.7 * tolerance(x, best.residual.norm);
  }

  void descend(std::vector<Attempt>& open) {
    std::vector<Descent> descents;
    const double gain = std::clamp(kUnit * basis_.inverse_norm / 8, 1e-12, 1e-2);
    for (Attempt& attempt : open) {
      const std::vector<double>& white = attempt.best->white;
      std::ranges::fill(attempt.step, 0.0);
      descents.push_back({&attempt, white, white, gain * kernels::length(white)});
    }
    for (std::size_t count = 0; count < kMostSteps; ++count) {
      std::erase_if(descents, [&](const Descent& descent) { return has_arrived(descent); });
      if (descents.empty()) return;
      Dense vectors(descents.size(), matrix_.columns());
      for (std::size_t index = 0; index < descents.size(); ++index) {
        std::ranges::copy(basis_.unwhiten(descents[index].direction), vectors.row(index).begin());
      }
      ++passes_;
      const auto images = residuals(matrix_, vectors, Targets(descents.size()), executor_);
      for (std::size_t index = 0; index < descents.size(); ++index) {
        advance(descents[index], images[index]);
      }
    }
  }

  /// `image` is the residual of the direction, with zeros for its target.
  void advance(Descent& descent, const Residual& image) const {
    const double before = kernels::length(descent.left);
    const double stride = std::pow(before / image.norm, 2);
    kernels::add_scaled(stride, descent.direction, descent.attempt->step);
    kernels::add_scaled(stride, basis_.whiten(image.gradient), descent.left);
    const double momentum = std::pow(kernels::length(descent.left) / before, 2);
    for (std::size_t place = 0; place < descent.left.size(); ++place) {
      descent.direction[place] = descent.left[place] + momentum * descent.direction[place];
    }
  }

  const DataMatrix& matrix_;
  const Factor& factor_;
  const Basis& basis_;
  Executor& executor_;
  double slack_;  ///< The distance that eps allows, as a share of the cost.
  bool polished_;
  bool may_be_precise_;
  std::size_t passes_ = 0;
};

}  // namespace

double scaled_length(const Basis& basis, std::span<const double> x) {
  std::vector<double> scaled(x.size());
  std::ranges::transform(x, basis.norms, scaled.begin(), std::multiplies());
  return kernels::length(scaled);
}

double scaled_slope(const Basis& basis, const Residual& residual) {
  std::vector<double> scaled;
  scaled.reserve(basis.rank());
  for (const Id column : basis.independent)
    scaled.push_back(residual.gradient[column] / basis.norms[column]);
  return kernels::length(scaled);
}

Refined refine(const DataMatrix& matrix, const Factor& factor, ConstBlock targets, double eps,
               Executor& executor) {
  Refined refined{std::vector<Solution>(targets.rows)};
  std::vector<Attempt> open;
  for (std::size_t index = 0; index < targets.rows; ++index) {
    refined.solutions[index].target = targets.row(index);
    const auto start = factor.basis.starts.row(index);
    std::vector<double> x = factor.basis.unwhiten({start.begin(), start.end()});
    factor.basis.shorten(x);
    open.push_back({&refined.solutions[index], std::move(x), {}});
  }
  refined.passes = Refinement(matrix, factor, targets.rows, eps, executor).run(std::move(open));
  return refined;
}

}  // namespace lowdist::regress
