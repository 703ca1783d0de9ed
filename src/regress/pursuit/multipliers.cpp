// Each round minimises |x|_1 + dist(A x - penalty * anchor, the noise's ball about y)^2 / (2
// penalty) roughly, by shrinkage with Barzilai and Borwein's steps. The smooth term's gradient with
// respect to A x, negated, is a dual vector, and the next round's anchor.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/linear.h"
#include "regress/pursuit/problem.h"

namespace lowdist::pursuit {
namespace {

constexpr int kMostRoundSteps = 30;
constexpr int kEasyRoundSteps = 10;
constexpr double kPenaltyFactor = 0.3;
/// The search stops if the gap does not halve in this many iterations.
constexpr std::int64_t kPatience = 1000;

double distance_between(std::span<const double> first, std::span<const double> second,
                        Vector& scratch) {
  std::ranges::transform(first, second, scratch.begin(), std::minus());
  return kernels::length(scratch);
}

class Multipliers {
 public:
  explicit Multipliers(Problem& problem) : problem_(problem) {
    problem.adjoint(problem.target, correlations_);
    penalty_ = kPenaltyFactor * largest_size(correlations_);
    least_penalty_ = 1e-6 * penalty_;
  }

  /// False if the target is orthogonal to every column.
  [[nodiscard]] bool can_start() const { return least_penalty_ > 0.0; }

  void run_round(std::int64_t limit) {
    recent_.fill(sum_of_sizes(now_.x) + set_dual(now_));
    problem_.adjoint(now_.dual, correlations_);
    int steps = 0;
    double moved = 0.0;
    do {
      descend(++steps);
      moved = distance_between(now_.dual, anchor_, short_);
    } while (violation() > 0.1 * moved && steps < kMostRoundSteps && problem_.iterations < limit);
    anchor_ = now_.dual;
    adapt_penalty(steps, penalty_ * moved);
  }

  [[nodiscard]] const Vector& x() const { return now_.x; }
  [[nodiscard]] const Vector& dual() const { return now_.dual; }
  [[nodiscard]] double bound() const { return problem_.bound(now_.dual, correlations_); }
  [[nodiscard]] double excess() {
    return std::max(distance_between(problem_.target, now_.image, short_) - problem_.noise, 0.0);
  }

 private:
  struct Point {
    Vector x;
    Vector image;  ///< A x.
    Vector dual;
  };

  /// Returns the smooth term.
  double set_dual(Point& point) const {
    std::ranges::transform(problem_.target, point.image, point.dual.begin(), std::minus());
    kernels::add_scaled(penalty_, anchor_, point.dual);
    const double length = kernels::length(point.dual);
    const double outside = std::max(length - problem_.noise, 0.0);
    const double factor = outside > 0.0 ? outside / length / penalty_ : 0.0;
    for (double& value : point.dual) value *= factor;
    return 0.5 * outside * outside / penalty_;
  }

  /// Takes a step if it suits the curvature or beats the worst of the recent values, else a
  /// shorter.
  void descend(int count) {
    for (bool accepted = false; !accepted;) {
      const double threshold = step_ * penalty_;
      std::ranges::transform(now_.x, correlations_, next_.x.begin(),
                             [threshold](double x, double pull) {
                               const double moved = x + threshold * pull;
                               const double capped = moved < threshold ? moved : threshold;
                               return moved - (capped > -threshold ? capped : -threshold);
                             });
      const double square = std::pow(distance_between(next_.x, now_.x, long_), 2);
      problem_.apply(long_, short_);
      std::ranges::transform(now_.image, short_, next_.image.begin(), std::plus());
      const double value = sum_of_sizes(next_.x) + set_dual(next_);
      double curvature = 0.0;
      for (std::size_t row = 0; row < problem_.rows; ++row) {
        curvature += penalty_ * (now_.dual[row] - next_.dual[row]) * short_[row];
      }
      accepted = !(step_ * curvature > 2.0 * square) || value < std::ranges::max(recent_);
      if (accepted) recent_[count % recent_.size()] = value;
      if (curvature > 0.0) step_ = std::min(square / curvature, 1e8);
    }
    std::swap(now_, next_);
    problem_.adjoint(now_.dual, correlations_);
  }

  /// How far the correlations are from a subgradient of the l1 norm at x.
  double violation() {
    std::ranges::transform(now_.x, correlations_, long_.begin(), [](double x, double pull) {
      const double low = x > 0.0 ? 1.0 : -1.0;
      const double high = x < 0.0 ? -1.0 : 1.0;
      const double capped = pull < high ? pull : high;
      return pull - (capped > low ? capped : low);
    });
    return kernels::length(long_);
  }

  /// A small penalty finds small entries sooner, and makes rounds harder. Once they are too hard,
  /// as when the answer is not sparse, it is lowered less readily.
  void adapt_penalty(int steps, double misfit) {
    const bool lagging = misfit > kPenaltyFactor * last_misfit_ &&
                         penalty_ * kernels::length(anchor_) > 0.5 * problem_.noise;
    if (steps == kMostRoundSteps) {
      penalty_ /= kPenaltyFactor;
      easy_steps_ /= 2;
    } else if (steps <= easy_steps_ && lagging && penalty_ > least_penalty_) {
      penalty_ *= kPenaltyFactor;
    }
    last_misfit_ = misfit;
  }

  Problem& problem_;
  Point now_{Vector(problem_.columns), Vector(problem_.rows), Vector(problem_.rows)};
  Point next_ = now_;
  Vector correlations_ = now_.x;  ///< A^T times the dual vector.
  Vector anchor_ = now_.dual;
  Vector long_ = now_.x;
  Vector short_ = now_.dual;
  std::array<double, 10> recent_{};
  double penalty_;
  double least_penalty_;
  double step_ = 1.0;
  double last_misfit_ = kInfinity;
  int easy_steps_ = kEasyRoundSteps;
};

}  // namespace

bool solve_by_multipliers(Problem& problem, double gap, std::int64_t limit, Iterate& iterate,
                          Executor& executor) {
  Multipliers method(problem);
  double best_bound = 0.0;
  double worth_fitting = gap;
  double milestone = kInfinity;
  std::int64_t milestone_time = 0;
  while (method.can_start() && problem.iterations < std::min(limit, milestone_time + kPatience)) {
    method.run_round(limit);
    if (const double bound = method.bound(); bound > best_bound) {
      best_bound = bound;
      iterate.dual = method.dual();
    }
    // To first order, the dual vector is the price of moving A x.
    const double excess = method.excess();
    const double cost = sum_of_sizes(method.x()) + excess * kernels::length(method.dual());
    const double estimate = std::abs(cost / best_bound - 1.0);
    executor.stage(
        "closing the gap",
        std::clamp(std::log(estimate + gap) / std::log(0.5 * std::min(gap, 1.0)), 0.0, 1.0));
    if (estimate < 0.5 * milestone) {
      milestone = estimate;
      milestone_time = problem.iterations;
    }
    if (estimate <= worth_fitting) {
      iterate.x = problem.fitted(method.x(), problem.noise > 0.0 ? 0.0 : 4.0 * excess);
      if (sum_of_sizes(iterate.x) <= (1.0 + gap) * best_bound) return true;
      worth_fitting = 0.7 * estimate;
    }
  }
  iterate.x = method.x();
  return false;
}

}  // namespace lowdist::pursuit
