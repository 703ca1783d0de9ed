// How each norm sums coordinate differences, in vectors. Highway includes this once per target.
#if defined(LOWDIST_KERNELS_NORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_NORMS_INL_H
#undef LOWDIST_KERNELS_NORMS_INL_H
#else
#define LOWDIST_KERNELS_NORMS_INL_H
#endif

#include "kernels/targets.h"

#include <hwy/highway.h>

#include <cstdint>

#include "core/rows.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::Rebind<std::int32_t, FloatTag>;
using DoubleTag = hn::CappedTag<double, 8>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Doubles = hn::Vec<DoubleTag>;

inline constexpr FloatTag kFloats;
inline constexpr IntTag kInts;
inline constexpr DoubleTag kDoubles;
inline constexpr std::size_t kFloatLanes = hn::MaxLanes(kFloats);
inline constexpr std::size_t kDoubleLanes = hn::MaxLanes(kDoubles);

/// One coordinate's share of a key.
template <Norm N, class V>
HWY_INLINE V term(V difference) {
  if constexpr (N == Norm::l2) return hn::Mul(difference, difference);
  return hn::Abs(difference);
}

template <Norm N, class V>
HWY_INLINE V combine(V first, V second) {
  if constexpr (N == Norm::linf) return hn::Max(first, second);
  return hn::Add(first, second);
}

/// Adds a coordinate to a key, rounding as a scalar loop does.
template <Norm N, class V>
HWY_INLINE V accumulate(V key, V difference) {
  return combine<N>(key, term<N>(difference));
}

/// Adds a coordinate to a key, in one rounding where the processor can.
template <Norm N, class V>
HWY_INLINE V accumulate_fused(V key, V difference) {
  if constexpr (N == Norm::l2) return hn::MulAdd(difference, difference, key);
  return accumulate<N>(key, difference);
}

template <Norm N, class V>
HWY_INLINE V key_to_length(V key) {
  if constexpr (N == Norm::l2) return hn::Sqrt(key);
  return key;
}

template <class V>
HWY_INLINE V clamp(V value, V low, V high) {
  return hn::Min(hn::Max(value, low), high);
}

/// Bit i is set if lane i is.
template <class D>
HWY_INLINE unsigned lane_bits(D tag, hn::Mask<D> mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(tag, mask, bytes);
  return bytes[0] | (unsigned{bytes[1]} << 8);
}

HWY_INLINE Doubles load_doubles(const double* values) { return hn::LoadU(kDoubles, values); }

HWY_INLINE Doubles load_doubles(const float* values) {
  return hn::PromoteTo(kDoubles, hn::LoadU(hn::Rebind<float, DoubleTag>(), values));
}

HWY_INLINE void store_floats(Doubles values, float* out) {
  const hn::Rebind<float, DoubleTag> narrow;
  hn::StoreU(hn::DemoteTo(narrow, values), narrow, out);
}

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
