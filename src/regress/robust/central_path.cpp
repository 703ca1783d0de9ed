// Mehrotra's predictor-corrector method. It starts with all products equal and the dual out of
// balance. Starting from a dual of zeros would take ten times the steps at q = 0.9.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "regress/robust/band.h"
#include "regress/robust/barrier.h"

namespace lowdist::robust {
namespace {

constexpr int kMostPathSteps = 200;
constexpr int kMostNearSteps = 50;
/// The share of the way to the boundary that a step goes.
constexpr double kBoldness = 0.99;

class CentralPath {
 public:
  /// Residuals are held in units of `scale`, and each product starts as `mu`.
  CentralPath(const Band& band, double q, double scale, double mu)
      : band_(band), q_(q), rows_(band.slots() / kPanelRows), limits_(rows_.size()) {
    each_panel(0, [&](std::size_t first, BarrierPanel& rows, std::span<double>) {
      rows = {};
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        const double residual = band.residuals[first + i] / scale;
        const double size = std::abs(residual);
        const double least = mu + 2.0 * mu * mu / (std::sqrt(size * size + 4.0 * mu * mu) + size);
        rows.positive[i] = least + std::max(residual, 0.0);
        rows.negative[i] = least + std::max(-residual, 0.0);
        rows.below[i] = mu / rows.positive[i];
        rows.above[i] = mu / rows.negative[i];
      }
    });
  }

  /// Moves the rows along the last direction, and returns the mean of their products.
  double settle() {
    const std::size_t rank = band_.rank;
    sums_ = each_panel(rank * (rank + 1) + 1, [&](auto first, BarrierPanel& rows, auto sums) {
      alignas(64) double load[kPanelRows];
      sums.back() += advance(rows, dual_length_, primal_length_, q_, load);
      add_gram(band_.panel(first), rank, rows.weight, sums.data());
      add_products(band_.panel(first), load, sums.subspan(rank * rank, rank));
    });
    if (!std::isfinite(std::reduce(sums_.begin(), sums_.end()))) return kInfinity;
    return sums_.back() / (2.0 * static_cast<double>(band_.slots()));
  }

  /// Finds the next direction, and returns the step along it.
  Vector aim(double mean_product) {
    const std::size_t rank = band_.rank;
    const NormalEquations equations(sums_, rank, band_.executor);
    const std::span<double> load = std::span(sums_).subspan(rank * rank, rank);
    Vector step = equations.solve(load);
    const Vector extra = each_panel(2 * rank + 3, [&](auto first, BarrierPanel& rows, auto sums) {
      alignas(64) double change[kPanelRows], second_order[kPanelRows], centring[kPanelRows];
      times(band_.panel(first), step, change);
      limits_[first / kPanelRows] = predict(rows, change, second_order, centring, &sums[2 * rank]);
      add_products(band_.panel(first), second_order, sums.first(rank));
      add_products(band_.panel(first), centring, sums.subspan(rank, rank));
    });
    set_lengths();
    const double* terms = &extra[2 * rank];
    const double gain =
        dual_length_ * (terms[0] + primal_length_ * terms[2]) + primal_length_ * terms[1];
    const double goal =
        mean_product * std::pow(std::clamp(1.0 + gain / sums_.back(), 0.01, 1.0), 3);
    for (std::size_t k = 0; k < rank; ++k) load[k] += extra[k] + goal * extra[rank + k];
    step = equations.solve(load);
    each_panel(0, [&](std::size_t first, BarrierPanel& rows, std::span<double>) {
      alignas(64) double change[kPanelRows];
      times(band_.panel(first), step, change);
      limits_[first / kPanelRows] = correct(rows, change, goal);
    });
    set_lengths();
    imbalance_ *= 1.0 - dual_length_;
    for (double& value : step) value *= primal_length_;
    return step;
  }

  /// What is left of the first dual's imbalance, as a share of it.
  [[nodiscard]] double imbalance() const { return imbalance_; }

  [[nodiscard]] double residual(std::size_t slot) const {
    const BarrierPanel& rows = rows_[slot / kPanelRows];
    return rows.positive[slot % kPanelRows] - rows.negative[slot % kPanelRows];
  }

  [[nodiscard]] double dual(std::size_t slot) const {
    return std::max(q_ - rows_[slot / kPanelRows].below[slot % kPanelRows], q_ - 1.0);
  }

 private:
  template <class Function>
  Vector each_panel(std::size_t size, const Function& function) {
    return sum_panels(band_.slots(), band_.rank + 8, size, band_.executor,
                      [&](std::size_t first, std::span<double> sums) {
                        function(first, rows_[first / kPanelRows], sums);
                      });
  }

  void set_lengths() {
    StepLimits worst{kBoldness, kBoldness};
    for (const StepLimits& limit : limits_) {
      worst = {std::max(worst.dual, limit.dual), std::max(worst.primal, limit.primal)};
    }
    dual_length_ = kBoldness / worst.dual;
    primal_length_ = kBoldness / worst.primal;
  }

  const Band& band_;
  double q_;
  Buffer<BarrierPanel> rows_;
  std::vector<StepLimits> limits_;
  Vector sums_;  ///< The Gram matrix, the predictor's right-hand side and the products' sum.
  double imbalance_ = 1.0;
  double dual_length_ = 0.0;
  double primal_length_ = 0.0;
};

struct PathRun {
  double q;
  double scale;
  double tolerance;
  double first_product;
  int most_steps;
};

/// Returns nothing if the path was lost, or ran out of steps.
std::optional<PathEnd> run_path(Band& band, const PathRun& run, std::size_t& budget) {
  const std::size_t count = band.rows.size();
  CentralPath path(band, run.q, run.scale, run.first_product);
  const double above = band.residuals[count] / run.scale;
  const double below = band.residuals[count + 1] / run.scale;
  const auto sums_have_moved = [&] {
    return (above > 0.0 && path.residual(count) < 0.5 * above) ||
           (below < 0.0 && path.residual(count + 1) > 0.5 * below);
  };
  PathEnd end{Vector(band.rank)};
  for (int steps = 0;; ++steps, --budget) {
    const double smoothing = path.settle();
    // Once the dual is balanced the path cannot be lost, though heavy tails make it long.
    const bool is_balanced = path.imbalance() <= run.tolerance;
    const int most_steps = is_balanced ? kMostPathSteps : run.most_steps;
    if (!(smoothing < 1e3 * run.first_product) || steps >= most_steps) return std::nullopt;
    end.smoothing = smoothing * run.scale;
    // A mean would let one far outlier end the run early.
    const double spread = typical_size(count, [&](auto slot) { return path.residual(slot); });
    if (budget == 0 || (is_balanced && smoothing <= std::max(run.tolerance * spread, 1e-14))) break;
    if (steps >= 8 && is_balanced && sums_have_moved()) break;
    kernels::add_scaled(run.scale, path.aim(smoothing), end.step);
  }
  end.too_narrow = budget > 0 && sums_have_moved();
  for (std::size_t slot = 0; slot < band.slots(); ++slot) band.dual[slot] = path.dual(slot);
  band.take(end.step);
  return end;
}

}  // namespace

PathEnd follow_central_path(Band& band, double q, bool is_near, double tolerance,
                            std::size_t& budget) {
  const std::size_t count = band.rows.size();
  const double typical = typical_size(count, [&](auto slot) { return band.residuals[slot]; });
  // Long rows have long ways to go, and hold every step back unless the smoothing covers them.
  const double smoothing = 4.0 * q * (1.0 - q) * std::clamp(std::pow(band.unevenness, 2), 1.0, 1e4);
  PathRun run{q, typical > 0.0 ? typical : 1.0, tolerance, smoothing, kMostNearSteps};
  if (is_near) {
    if (auto end = run_path(band, run, budget)) return std::move(*end);
    // Sums of other rows that drag the fit so far call for a wider band.
    if (band.residuals[count] > band.residuals[count + 1]) return {Vector(band.rank), 0.0, true};
  }
  // The dual can find its balance only if the smoothing starts as large as the way ahead.
  double mean = 0.0;
  double largest = 0.0;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const double size = std::abs(band.residuals[slot]) / run.scale;
    mean += std::min(size, 1e8) / static_cast<double>(count);
    largest = std::max(largest, size);
  }
  run.first_product = 2.0 + mean;
  run.most_steps = kMostPathSteps;
  if (auto end = run_path(band, run, budget)) return std::move(*end);
  // A row that lies far out in A pulls the fit all the way to itself.
  run.first_product = 2.0 + std::min(largest, 1e16);
  if (auto end = run_path(band, run, budget)) return std::move(*end);
  return {Vector(band.rank), 0.0, band.residuals[count] > band.residuals[count + 1]};
}

}  // namespace lowdist::robust
