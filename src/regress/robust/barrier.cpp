#include "regress/robust/barrier.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "regress/robust/barrier.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using robust::BarrierPanel;
using robust::kPanelRows;
using robust::StepLimits;

/// One vector of rows.
struct BarrierLanes {
  HWY_INLINE BarrierLanes(BarrierPanel& panel, std::size_t first)
      : rows(panel),
        at(first),
        positive(load_doubles(rows.positive + at)),
        negative(load_doubles(rows.negative + at)),
        weight(load_doubles(rows.weight + at)),
        per_above(hn::Set(kDoubles, 1.0) / load_doubles(rows.above + at)),
        per_below(hn::Set(kDoubles, 1.0) / load_doubles(rows.below + at)) {}

  /// Stores Newton's step towards the given values of `negative` and `positive`.
  HWY_INLINE void aim(Doubles change, Doubles negative_goal, Doubles positive_goal,
                      Doubles& dual_limit, Doubles& primal_limit) {
    dual_step = weight * (positive - negative + negative_goal - positive_goal - change);
    negative_step = negative_goal - negative - negative * per_above * dual_step;
    positive_step = positive_goal - positive + positive * per_below * dual_step;
    hn::StoreU(dual_step, kDoubles, rows.dual_step + at);
    hn::StoreU(negative_step, kDoubles, rows.negative_step + at);
    hn::StoreU(positive_step, kDoubles, rows.positive_step + at);
    dual_limit =
        hn::Max(dual_limit, hn::Max(dual_step * per_below, hn::Neg(dual_step) * per_above));
    primal_limit =
        hn::Max(primal_limit, hn::Neg(hn::Min(negative_step / negative, positive_step / positive)));
  }

  BarrierPanel& rows;
  std::size_t at;
  Doubles positive, negative, weight, per_above, per_below;
  Doubles dual_step, negative_step, positive_step;
};

HWY_INLINE StepLimits step_limits(Doubles dual, Doubles primal) {
  return {hn::GetLane(hn::MaxOfLanes(kDoubles, dual)),
          hn::GetLane(hn::MaxOfLanes(kDoubles, primal))};
}

double barrier_advance(BarrierPanel& rows, double dual_length, double primal_length, double q,
                       double* load) {
  Doubles products = hn::Zero(kDoubles);
  for (std::size_t at = 0; at < kPanelRows; at += kDoubleLanes) {
    const auto moved = [&](double* values, const double* step, double length) HWY_ATTR {
      const Doubles next =
          hn::MulAdd(load_doubles(step + at), hn::Set(kDoubles, length), load_doubles(values + at));
      hn::StoreU(next, kDoubles, values + at);
      return next;
    };
    const Doubles above = moved(rows.above, rows.dual_step, dual_length);
    const Doubles below = moved(rows.below, rows.dual_step, -dual_length);
    const Doubles positive = moved(rows.positive, rows.positive_step, primal_length);
    const Doubles negative = moved(rows.negative, rows.negative_step, primal_length);
    const Doubles weight = above * below / (positive * above + negative * below);
    hn::StoreU(weight, kDoubles, rows.weight + at);
    hn::StoreU(weight * (positive - negative) + (hn::Set(kDoubles, q) - below), kDoubles,
               load + at);
    products = products + above * negative + below * positive;
  }
  return hn::GetLane(hn::SumOfLanes(kDoubles, products));
}

StepLimits barrier_predict(BarrierPanel& rows, const double* change, double* second_order,
                           double* centring, double* terms) {
  const Doubles zero = hn::Zero(kDoubles);
  Doubles dual_limit = zero;
  Doubles primal_limit = zero;
  Doubles sums[3] = {zero, zero, zero};
  for (std::size_t at = 0; at < kPanelRows; at += kDoubleLanes) {
    BarrierLanes row(rows, at);
    row.aim(load_doubles(change + at), zero, zero, dual_limit, primal_limit);
    const Doubles bend = row.negative_step * row.per_above + row.positive_step * row.per_below;
    hn::StoreU(hn::Neg(row.weight * row.dual_step * bend), kDoubles, second_order + at);
    hn::StoreU(row.weight * (row.per_above - row.per_below), kDoubles, centring + at);
    sums[0] = sums[0] + row.dual_step * (row.negative - row.positive);
    sums[1] = sums[1] + load_doubles(rows.above + at) * row.negative_step +
              load_doubles(rows.below + at) * row.positive_step;
    sums[2] = sums[2] + row.dual_step * (row.negative_step - row.positive_step);
  }
  for (std::size_t k = 0; k < 3; ++k) terms[k] += hn::GetLane(hn::SumOfLanes(kDoubles, sums[k]));
  return step_limits(dual_limit, primal_limit);
}

StepLimits barrier_correct(BarrierPanel& rows, const double* change, double goal) {
  const Doubles goals = hn::Set(kDoubles, goal);
  Doubles dual_limit = hn::Zero(kDoubles);
  Doubles primal_limit = dual_limit;
  for (std::size_t at = 0; at < kPanelRows; at += kDoubleLanes) {
    BarrierLanes row(rows, at);
    const Doubles dual_step = load_doubles(rows.dual_step + at);
    row.aim(load_doubles(change + at),
            (goals - dual_step * load_doubles(rows.negative_step + at)) * row.per_above,
            (goals + dual_step * load_doubles(rows.positive_step + at)) * row.per_below, dual_limit,
            primal_limit);
  }
  return step_limits(dual_limit, primal_limit);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(barrier_advance);
HWY_EXPORT(barrier_predict);
HWY_EXPORT(barrier_correct);

double robust::advance(BarrierPanel& rows, double dual_length, double primal_length, double q,
                       double* load) {
  return HWY_DYNAMIC_DISPATCH(barrier_advance)(rows, dual_length, primal_length, q, load);
}

robust::StepLimits robust::predict(BarrierPanel& rows, const double* change, double* second_order,
                                   double* centring, double* terms) {
  return HWY_DYNAMIC_DISPATCH(barrier_predict)(rows, change, second_order, centring, terms);
}

robust::StepLimits robust::correct(BarrierPanel& rows, const double* change, double goal) {
  return HWY_DYNAMIC_DISPATCH(barrier_correct)(rows, change, goal);
}

}  // namespace lowdist
#endif
