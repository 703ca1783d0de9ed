#include "kernels/packing.h"

#include <algorithm>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packing.cpp"
#include <hwy/foreach_target.h>

#include "kernels/doubles-inl.h"
#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {
namespace {

using namespace lowdist::HWY_NAMESPACE;

template <class Source, class T>
HWY_INLINE double pack_strips(const Packing<Source, T> job) {
  const Doubles scale = hn::Set(kDoubles, job.scale);
  const Doubles offset = hn::Set(kDoubles, job.offset);
  Doubles squares[2] = {hn::Zero(kDoubles), hn::Zero(kDoubles)};
  T* strip = job.strips;
  std::size_t first = 0;
  for (; first + kStrip<T> <= job.count; first += kStrip<T>, strip += job.strip_stride) {
    for (std::size_t lane = 0; lane < kStrip<T>; lane += 64 / sizeof(Source)) {
      fetch_ahead(job.values + first + lane, 4096 / sizeof(Source));
    }
#pragma GCC unroll 32
    for (std::size_t lane = 0; lane < kStrip<T>; lane += kDoubleLanes) {
      const Doubles shift = hn::Add(load_doubles(kDoubles, job.centre + first + lane), offset);
      const Doubles value =
          hn::MulSub(load_doubles(kDoubles, job.values + first + lane), scale, shift);
      Doubles& sum = squares[lane / kDoubleLanes % 2];
      sum = hn::MulAdd(value, value, sum);
      if constexpr (std::is_same_v<T, float>) {
        store_floats(value, strip + lane);
      } else {
        hn::StoreU(value, kDoubles, strip + lane);
      }
    }
  }
  double total = hn::GetLane(hn::SumOfLanes(kDoubles, hn::Add(squares[0], squares[1])));
  if (first < job.count) std::fill_n(strip, kStrip<T>, T{0});
  for (; first < job.count; ++first) {
    const double value = job.values[first] * job.scale - (job.centre[first] + job.offset);
    total += value * value;
    *strip++ = static_cast<T>(value);
  }
  return total;
}

void pair_floats(const float* first, const float* second, std::size_t count, float* pairs) {
  const hn::RebindToUnsigned<FloatTag> words;
  const auto rounded = [&](const float* values) HWY_ATTR {
    return hn::ShiftRight<16>(
        hn::Add(hn::BitCast(words, hn::LoadU(kFloats, values)), hn::Set(words, 0x8000)));
  };
  for (std::size_t index = 0; index < count; index += kFloatLanes) {
    const auto both = hn::Or(rounded(first + index), hn::ShiftLeft<16>(rounded(second + index)));
    hn::StoreU(hn::BitCast(kFloats, both), kFloats, pairs + index);
  }
}

double pack_floats(const Packing<float, float>& job) { return pack_strips(job); }
double pack_widened(const Packing<float, double>& job) { return pack_strips(job); }
double pack_narrowed(const Packing<double, float>& job) { return pack_strips(job); }
double pack_doubles(const Packing<double, double>& job) { return pack_strips(job); }

}  // namespace
}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {

HWY_EXPORT(pair_floats);
HWY_EXPORT(pack_floats);
HWY_EXPORT(pack_widened);
HWY_EXPORT(pack_narrowed);
HWY_EXPORT(pack_doubles);

bool has_fast_pairs() {
#if HWY_ARCH_X86
  // The gain is known for AMD's processors only.
  return use_vnni() && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

void pair_up(const float* first, const float* second, std::size_t count, float* pairs) {
  HWY_DYNAMIC_DISPATCH(pair_floats)(first, second, count, pairs);
}

double pack(const Packing<float, float>& job) { return HWY_DYNAMIC_DISPATCH(pack_floats)(job); }
double pack(const Packing<float, double>& job) { return HWY_DYNAMIC_DISPATCH(pack_widened)(job); }
double pack(const Packing<double, float>& job) { return HWY_DYNAMIC_DISPATCH(pack_narrowed)(job); }
double pack(const Packing<double, double>& job) { return HWY_DYNAMIC_DISPATCH(pack_doubles)(job); }

}  // namespace lowdist::kernels
#endif
