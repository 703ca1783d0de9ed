// The quantile problem on the rows near the fit: maximise residuals' dual over q - 1 <= dual <= q,
// with the rows' weighted sum held at zero.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "regress/robust/frame.h"

namespace lowdist::robust {

/// Some rows in a frame's coordinates, followed by two slots for sums of other rows.
struct Band {
  Band(const Frame& frame, std::vector<Id> chosen);

  [[nodiscard]] std::size_t slots() const { return residuals.size(); }
  [[nodiscard]] const double* panel(std::size_t first) const { return &panels[first * rank]; }
  double& at(std::size_t slot, std::size_t k) {
    return panels[(slot - slot % kPanelRows) * rank + k * kPanelRows + slot % kPanelRows];
  }
  void read(std::size_t slot, std::span<double> row);

  /// Each slot's change of fit under a step.
  void times(std::span<const double> step, std::span<double> out) const;
  /// Takes the step's change of fit off the residuals.
  void take(std::span<const double> step);
  /// The sum of the slots, each times its weight.
  [[nodiscard]] Vector sum(std::span<const double> weights) const;

  Executor& executor;
  std::size_t rank;
  /// The frame's root mean square length over its typical one: near 1, unless tails are heavy.
  double unevenness;
  std::vector<Id> rows;
  Vector residuals;
  Vector dual;
  Buffer<double> panels;
  double travelled = 0.0;  ///< The summed lengths of the steps, whose rounding blurs the residuals.
};

struct PathEnd {
  Vector step;
  double smoothing = 0.0;   ///< In the units of the residuals.
  bool too_narrow = false;  ///< The fit was leaving the band, so the run gave up.
};

/// Follows the central path until the smoothing is `tolerance` times a typical residual. Sets the
/// band's residuals and dual. `is_near` says that they come from a fit to fewer rows. Each
/// iteration takes one from `budget`. If the path is lost the step is zero, and pivots do the work.
PathEnd follow_central_path(Band& band, double q, bool is_near, double tolerance,
                            std::size_t& budget);

/// Pivots to a vertex that is best while other rows keep their dual values, and returns its rows.
/// `imbalance` is the sum of all rows times those values, and residuals under `noise` are ties.
/// Sets the band's dual. Returns no rows if the band holds no such vertex.
std::vector<Id> pivot_to_vertex(const Frame& frame, Band& band, double q, Vector imbalance,
                                double noise, std::size_t& budget);

}  // namespace lowdist::robust
