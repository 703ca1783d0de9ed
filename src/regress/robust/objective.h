// The cost of residuals, and the bound that a dual vector proves.
#pragma once

#include <span>

#include "lowdist/robust_regression.h"
#include "regress/robust/frame.h"

namespace lowdist::robust {

double largest_size(std::span<const double> values);

/// The s at which the Huber losses of residuals / s sum to 1.
double huber_gauge(std::span<const double> residuals, double threshold, Executor& executor);

/// Sets the fit's cost, bound, ratio and `exact`. Its loss has its parameter.
void certify(const Frame& frame, const Solution& solution, RobustFit& fit);

}  // namespace lowdist::robust
