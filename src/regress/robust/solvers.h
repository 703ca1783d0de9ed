#pragma once

#include "lowdist/robust_regression.h"
#include "regress/robust/frame.h"

namespace lowdist::robust {

/// A vertex of least quantile loss, with a dual between q - 1 and q.
Solution solve_quantile(const Frame& frame, double q, const RobustOptions& options);

/// Huber's fit to a sample, which spares Newton's method its longest steps; or else zeros.
Solution rough_start(const Frame& frame, const Loss& loss, std::uint64_t seed);

/// Huber's loss, or lp above 1, by Newton's method from `solution.x`. The loss has its parameter.
Solution solve_smooth(const Frame& frame, const Loss& loss, Solution solution,
                      const RobustOptions& options);

/// Tries to reach the least Huber loss by gradients alone. If it does, the dual holds the clipped
/// residuals. If not, only the dual has changed.
bool descend_huber(const Frame& frame, double threshold, std::size_t most_passes,
                   Solution& solution);

}  // namespace lowdist::robust
