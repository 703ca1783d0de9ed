// The work that a step of the interior-point method does for each row of one panel.
#pragma once

#include "regress/robust/panel.h"

namespace lowdist::robust {

/// A row's dual value lies `above` over its least and `below` under its greatest. Its residual is
/// `positive - negative`. The products above * negative and below * positive go to zero together.
struct alignas(64) BarrierPanel {
  double above[kPanelRows];
  double below[kPanelRows];
  double positive[kPanelRows];
  double negative[kPanelRows];
  double weight[kPanelRows];
  /// The step's direction.
  double dual_step[kPanelRows];
  double positive_step[kPanelRows];
  double negative_step[kPanelRows];
};

/// The reciprocals of the longest steps that stay inside.
struct StepLimits {
  double dual = 0.0;
  double primal = 0.0;
};

/// Takes the stored step, and sets the weights and the predictor's right-hand side `load`.
/// Returns the sum of the products.
double advance(BarrierPanel& rows, double dual_length, double primal_length, double q,
               double* load);

/// Stores the step that aims at products of zero, given its change of the fitted values. The
/// corrector's right-hand side exceeds the predictor's by `second_order + goal * centring`.
/// Adds to `terms` what multiplies the dual length, the primal length and both in the products'
/// sum.
StepLimits predict(BarrierPanel& rows, const double* change, double* second_order, double* centring,
                   double* terms);

/// Replaces the predictor's step by one that aims at products of `goal`.
StepLimits correct(BarrierPanel& rows, const double* change, double goal);

}  // namespace lowdist::robust
