// The proved error terms of Euclidean byte codes. Included once per target.
#if defined(LOWDIST_KERNELS_L2_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_L2_TERMS_INL_H
#undef LOWDIST_KERNELS_L2_TERMS_INL_H
#else
#define LOWDIST_KERNELS_L2_TERMS_INL_H
#endif

#include "kernels/panel.h"
#include "kernels/scores-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

/// Adds to a point's drift the rounding of its shift to a place at `length` from it.
HWY_INLINE Floats drift_after_shift(Floats drift, Floats length) {
  // The constant covers whatever underflows.
  return hn::MulAdd(length, hn::Set(kFloats, 0x1p-21F), hn::Add(drift, hn::Set(kFloats, 0x1p-55F)));
}

/// Points at `length` from a cell's centre, whose coordinates were multiplied by `inverse_step` and
/// then moved `rounding` by the rounding to bytes.
class RoundedPoints {
 public:
  HWY_INLINE RoundedPoints(Floats length, Floats drift, Floats inverse_step, Floats rounding,
                           std::size_t dims)
      : grow_(hn::Set(kFloats, 1.0F + kernels::sum_tolerance(dims))) {
    const Floats shrink = hn::Set(kFloats, 1.0F - kernels::sum_tolerance(dims));
    const Floats least_length = hn::Max(hn::MulSub(length, shrink, drift), hn::Zero(kFloats));
    offset = hn::Mul(hn::Mul(least_length, least_length), shrink);
    code_error = hn::MulAdd(drift, inverse_step, rounding);
    code_length = hn::Mul(hn::MulAdd(length, inverse_step, code_error), grow_);
  }

  /// As queries: what their scores must gain to cover every rounding of either side.
  [[nodiscard]] HWY_INLINE Ints slack(const kernels::CellFrame& frame) const {
    const Floats sum = hn::MulAdd(code_error, hn::Set(kFloats, frame.code_length),
                                  hn::Mul(code_length, hn::Set(kFloats, frame.code_error)));
    return hn::NearestInt(hn::MulAdd(sum, grow_, hn::Set(kFloats, 1.0F)));
  }

  Floats offset;  ///< At most the true squared length.
  Floats code_error;
  Floats code_length;

 private:
  Floats grow_;
};

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
