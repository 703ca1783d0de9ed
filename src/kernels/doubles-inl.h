// Vectors of doubles over rows of any length and either precision.
#if defined(LOWDIST_KERNELS_DOUBLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_DOUBLES_INL_H
#undef LOWDIST_KERNELS_DOUBLES_INL_H
#else
#define LOWDIST_KERNELS_DOUBLES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE hn::Vec<D> load_doubles(D d, const double* values) {
  return hn::LoadU(d, values);
}

template <class D>
HWY_INLINE hn::Vec<D> load_doubles(D d, const float* values) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
}

/// The address is formed as an integer, since it may lie past the array.
template <class T>
HWY_INLINE void fetch_ahead(const T* value, std::size_t ahead) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(value) + ahead * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-no-int-to-ptr)
}

/// Calls `function` with the tag of a vector that is no longer than `count`, unless that is 0.
template <class Function>
HWY_INLINE void with_lanes_up_to(std::size_t count, const Function& function) {
  const hn::ScalableTag<double> full;
  if (count >= hn::Lanes(full)) {
    function(full);
  } else if (count >= 2) {
    function(hn::CappedTag<double, 2>());
  } else if (count == 1) {
    function(hn::CappedTag<double, 1>());
  }
}

}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
