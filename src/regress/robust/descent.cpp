// Limited-memory BFGS (Nocedal 1980) on Huber's loss. In the frame's coordinates the Hessian is
// near a multiple of the identity unless a few rows have great leverage, so each light pass over
// the matrix gains a digit or two, and no Hessian is formed.
#include <algorithm>
#include <cmath>

#include "regress/passes.h"
#include "regress/robust/solvers.h"

namespace lowdist::robust {
namespace {

/// Plain products lose too many digits past this.
constexpr double kMostDescentCancellation = 1e3;
/// The share of the clipped residuals that the columns may still explain at the end.
constexpr double kSettledPull = 1e-12;
/// It gives up unless so many passes gain a digit.
constexpr std::size_t kPassesPerDigit = 4;

struct Pull {
  Vector direction;  ///< The negated gradient, in the frame's coordinates.
  double inside;     ///< The share of the rows within the threshold.
  double scale;      ///< The length of the clipped residuals.
};

/// Also writes the residuals, clipped to the threshold.
Pull pull_at(const Frame& frame, std::span<const double> x, double threshold, Vector& clipped) {
  const std::vector<std::size_t>& kept = frame.columns().kept;
  Vector all(frame.matrix().columns());
  for (std::size_t k = 0; k < kept.size(); ++k) all[kept[k]] = x[k];
  const auto clip = [&](std::size_t first, std::span<double> values, std::span<double> totals) {
    const double* target = &frame.target()[first];
    std::size_t inside = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = std::min(std::max(target[i] - values[i], -threshold), threshold);
    }
    for (const double value : values)
      inside += static_cast<std::size_t>(std::abs(value) < threshold);
    std::ranges::copy(values, &clipped[first]);
    totals[0] += static_cast<double>(inside);
    totals[1] += kernels::inner(values, values);
  };
  const Vector sums = regress::round_trip(frame.matrix(), all, 2, frame.executor(), clip);
  Vector own(kept.size());
  for (std::size_t k = 0; k < kept.size(); ++k) own[k] = sums[kept[k]];
  return {frame.converted(own), sums[all.size()] / static_cast<double>(frame.rows()),
          std::sqrt(sums.back())};
}

class InverseHessian {
 public:
  /// `fall` is by how much the step lowered the pull.
  void learn(Vector step, Vector fall) {
    const double curvature = kernels::inner(step, fall);
    if (curvature > 0.0) pairs_.push_back({std::move(step), std::move(fall), curvature});
  }

  [[nodiscard]] Vector times(Vector pull, double scale) const {
    Vector shares(pairs_.size());
    for (std::size_t index = pairs_.size(); index-- > 0;) {
      shares[index] = kernels::inner(pairs_[index].step, pull) / pairs_[index].curvature;
      kernels::add_scaled(-shares[index], pairs_[index].fall, pull);
    }
    for (double& value : pull) value *= scale;
    for (std::size_t index = 0; const auto& [step, fall, curvature] : pairs_) {
      kernels::add_scaled(shares[index++] - kernels::inner(fall, pull) / curvature, step, pull);
    }
    return pull;
  }

 private:
  struct Pair {
    Vector step;
    Vector fall;
    double curvature;
  };

  std::vector<Pair> pairs_;
};

}  // namespace

bool descend_huber(const Frame& frame, double threshold, std::size_t most_passes,
                   Solution& solution) {
  if (frame.rank() == 0 || frame.columns().cancellation > kMostDescentCancellation) return false;
  Vector x = solution.x;
  if (std::ranges::count(x, 0.0) == std::ssize(x)) {
    frame.move(x, pull_at(frame, x, kInfinity, solution.dual).direction);  // Least squares.
  }
  InverseHessian inverse;
  Pull pull = pull_at(frame, x, threshold, solution.dual);
  Vector sizes;
  while (sizes.size() < most_passes && pull.inside > 0.0) {
    const double size = kernels::length(pull.direction) / pull.scale;
    const bool is_slow =
        sizes.size() >= kPassesPerDigit && size > 0.1 * sizes[sizes.size() - kPassesPerDigit];
    if (is_slow || !std::isnormal(pull.scale * pull.scale) || !std::isfinite(size)) break;
    sizes.push_back(size);
    if (size <= kSettledPull) {
      solution.x = std::move(x);
      solution.iterations += sizes.size();
      return true;
    }
    Vector step = inverse.times(pull.direction, 1.0 / pull.inside);
    frame.move(x, step);
    Vector fall = std::move(pull.direction);
    pull = pull_at(frame, x, threshold, solution.dual);
    kernels::add_scaled(-1.0, pull.direction, fall);
    inverse.learn(std::move(step), std::move(fall));
  }
  return false;
}

}  // namespace lowdist::robust
