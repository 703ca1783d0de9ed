#include "kernels/strips.h"

#include "kernels/packing.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/strips.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::kStrip;
using kernels::StripProduct;
using kernels::StripScatter;

template <class T>
using StripTag = hn::CappedTag<T, 64 / sizeof(T)>;

template <bool Paired, class V>
HWY_INLINE V add_term(V factor, V values, V sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (Paired) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(factor.raw), "v"(values.raw));
    return sum;
  }
#endif
  return hn::MulAdd(factor, values, sum);
}

/// Keeps `Across` vectors of each of `Rows` sums in registers.
template <std::size_t Rows, std::size_t Across, bool Picked, bool Paired, class T>
HWY_INLINE void product_tile(const StripProduct<T>& job, std::size_t first_row,
                             std::size_t pace = 0) {
  constexpr StripTag<T> kTag;
  constexpr std::size_t kLanes = hn::MaxLanes(kTag);
  const T* factors = job.factors + first_row * job.factor_stride;
  const std::byte* upcoming = job.upcoming.data() + first_row / Rows * job.count * pace;
  for (std::size_t lane = 0; lane < job.width; lane += Across * kLanes) {
    T* out = job.sums + first_row * job.sum_stride + lane;
    hn::Vec<StripTag<T>> sums[Across * Rows];
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Across * Rows; ++index) {
      sums[index] =
          hn::LoadU(kTag, out + index / Across * job.sum_stride + index % Across * kLanes);
    }
    for (std::size_t term = 0; term < job.count; ++term) {
      if (pace > 0) __builtin_prefetch(upcoming + term * pace, 0, 2);
      const T* strip = job.strips + (Picked ? job.picks[term] : term) * kStrip<T> + lane;
#pragma GCC unroll 16
      for (std::size_t index = 0; index < Across * Rows; ++index) {
        sums[index] =
            add_term<Paired>(hn::Set(kTag, factors[index / Across * job.factor_stride + term]),
                             hn::LoadU(kTag, strip + index % Across * kLanes), sums[index]);
      }
    }
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Across * Rows; ++index) {
      hn::StoreU(sums[index], kTag,
                 out + index / Across * job.sum_stride + index % Across * kLanes);
    }
  }
}

template <std::size_t Across, bool Paired, class T>
HWY_INLINE void product_tiles(const StripProduct<T>& job) {
  constexpr std::size_t kRows = HWY_TARGET == HWY_AVX3 ? 8 : 6;
  // The bytes to prefetch for each term. More at once would stall the products.
  const std::size_t pace = job.upcoming.size() / (job.rows / kRows * job.count + 1);
  std::size_t row = 0;
  for (; row + kRows <= job.rows; row += kRows) {
    product_tile<kRows, Across, false, Paired>(job, row, pace);
  }
  for (; row < job.rows; ++row) product_tile<1, Across, false, Paired>(job, row);
}

template <bool Paired = false, class T>
HWY_INLINE void multiply_strips(const StripProduct<T>& job) {
  if (job.picks != nullptr) return product_tile<1, 2, true, Paired>(job, 0);
  if (job.width <= hn::MaxLanes(StripTag<T>())) return product_tiles<1, Paired>(job);
  product_tiles<2, Paired>(job);
}

template <class T>
HWY_INLINE void scatter_strips(const StripScatter<T> job) {
  constexpr StripTag<T> kTag;
  constexpr std::size_t kLanes = hn::MaxLanes(kTag);
  static constexpr T kSigns[] = {1, -1};
  const T* strip = job.strips;
  for (std::size_t first = 0; first < job.targets.size(); first += job.each, strip += kStrip<T>) {
    for (const kernels::Target target : job.targets.subspan(first, job.each)) {
      const auto sign = hn::Set(kTag, kSigns[target.bits & 1]);
      T* sum = job.sums + target.row() * kStrip<T>;
      for (std::size_t lane = 0; lane < kStrip<T>; lane += kLanes) {
        hn::StoreU(hn::MulAdd(hn::LoadU(kTag, strip + lane), sign, hn::LoadU(kTag, sum + lane)),
                   kTag, sum + lane);
      }
    }
  }
}

void add_float_products(const StripProduct<float>& job) { multiply_strips(job); }
void add_pair_products(const StripProduct<float>& job) { multiply_strips<true>(job); }
void add_double_products(const StripProduct<double>& job) { multiply_strips(job); }
void scatter_floats(const StripScatter<float>& job) { scatter_strips(job); }
void scatter_doubles(const StripScatter<double>& job) { scatter_strips(job); }

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(add_float_products);
HWY_EXPORT(add_pair_products);
HWY_EXPORT(add_double_products);
HWY_EXPORT(scatter_floats);
HWY_EXPORT(scatter_doubles);

void kernels::add_products(const StripProduct<float>& product) {
  HWY_DYNAMIC_DISPATCH(add_float_products)(product);
}

void kernels::add_products(const StripProduct<double>& product) {
  HWY_DYNAMIC_DISPATCH(add_double_products)(product);
}

void kernels::add_paired_products(const StripProduct<float>& product) {
  HWY_DYNAMIC_DISPATCH(add_pair_products)(product);
}

void kernels::scatter(const StripScatter<float>& job) { HWY_DYNAMIC_DISPATCH(scatter_floats)(job); }

void kernels::scatter(const StripScatter<double>& job) {
  HWY_DYNAMIC_DISPATCH(scatter_doubles)(job);
}

}  // namespace lowdist
#endif
