#include "kernels/hadamard.h"

#include <algorithm>
#include <array>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hadamard.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

/// The stages always run from the nearest partners to the farthest, whatever the vectors' width.
template <class T>
struct Transform {
  using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr std::size_t kLanes = hn::MaxLanes(kTag);
  /// A leaf takes half of the vector registers.
  static constexpr std::size_t kLeafVectors = HWY_TARGET == HWY_AVX3 ? 16 : 8;
  static constexpr std::size_t kLeaf = kLeafVectors * kLanes;

  /// Exchanges lanes that are `Bytes` apart.
  template <std::size_t Bytes>
  static HWY_INLINE Vector partners(Vector values) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (Bytes == 4) return hn::Shuffle2301(values);
    if constexpr (Bytes == 8 && sizeof(T) == 4) return hn::Shuffle1032(values);
    if constexpr (Bytes == 8 && sizeof(T) == 8) return hn::Shuffle01(values);
    if constexpr (Bytes == 16) return hn::SwapAdjacentBlocks(values);
    if constexpr (Bytes == 32) return hn::ConcatLowerUpper(kTag, values, values);
#endif
    return values;
  }

  template <std::size_t Step = 1>
  static HWY_INLINE Vector within_vector(Vector values) {
    if constexpr (Step < kLanes) {
      alignas(64) static constexpr auto kSigns = [] {
        std::array<T, kLanes> signs{};
        for (std::size_t lane = 0; lane < kLanes; ++lane) signs[lane] = (lane & Step) != 0 ? -1 : 1;
        return signs;
      }();
      return within_vector<2 * Step>(
          hn::MulAdd(values, hn::Load(kTag, &kSigns[0]), partners<Step * sizeof(T)>(values)));
    }
    return values;
  }

  /// Transforms `Count` vectors, which `load` gives, and stores them `stride` apart.
  template <std::size_t Count, class Load>
  static HWY_INLINE void across_vectors(const Load& load, T* out, std::size_t stride) {
    Vector vectors[Count];
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Count; ++index) vectors[index] = load(index);
#pragma GCC unroll 4
    for (std::size_t step = 1; step < Count; step *= 2) {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < Count; ++index) {
        if ((index & step) != 0) continue;
        const Vector low = vectors[index];
        vectors[index] = hn::Add(low, vectors[index | step]);
        vectors[index | step] = hn::Sub(low, vectors[index | step]);
      }
    }
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Count; ++index) {
      hn::StoreU(vectors[index], kTag, out + index * stride);
    }
  }

  /// The vector that starts at `first`, in values that are zero from `count` on.
  static HWY_INLINE Vector load_padded(const T* values, std::size_t count, std::size_t first) {
    if (first + kLanes <= count) return hn::LoadU(kTag, values + first);
    if (first >= count) return hn::Zero(kTag);
#if HWY_MEM_OPS_MIGHT_FAULT
    alignas(64) T rest[kLanes] = {};
    std::copy(values + first, values + count, rest);
    return hn::Load(kTag, rest);
#else
    return hn::MaskedLoad(hn::FirstN(kTag, count - first), kTag, values + first);
#endif
  }

  /// Transforms `Count` vectors from their first stage on.
  template <std::size_t Count, bool Padded>
  static HWY_INLINE void leaf(const T* values, std::size_t count, const T* signs, T* out,
                              const T* upcoming) {
    const auto load = [&](std::size_t index) HWY_ATTR {
      const std::size_t first = index * kLanes;
      if (first * sizeof(T) % 64 == 0 && (!Padded || first < count)) {
        __builtin_prefetch(upcoming + first, 0, 2);
      }
      const Vector given =
          Padded ? load_padded(values, count, first) : hn::LoadU(kTag, values + first);
      return within_vector(hn::Mul(given, hn::LoadU(kTag, signs + first)));
    };
    across_vectors<Count>(load, out, kLanes);
  }

  /// Joins the transforms of `Count` adjacent parts.
  template <std::size_t Count>
  static void join(T* parts, std::size_t part) {
    for (T* column = parts; column < parts + part; column += kLanes) {
      const auto load = [&](std::size_t index)
                            HWY_ATTR { return hn::LoadU(kTag, column + index * part); };
      across_vectors<Count>(load, column, part);
    }
  }

  static void shorter_than_a_vector(const T* values, std::size_t count, const T* signs,
                                    std::size_t size, T* out) {
    for (std::size_t index = 0; index < size; ++index) {
      out[index] = (index < count ? values[index] : T{0}) * signs[index];
    }
    for (std::size_t step = 1; step < size; step *= 2) {
      for (std::size_t index = 0; index < size; ++index) {
        if ((index & step) != 0) continue;
        const T low = out[index];
        out[index] = low + out[index | step];
        out[index | step] = low - out[index | step];
      }
    }
  }

  /// Depth first, so that all but the last stages run in the first-level cache.
  static void run(const T* values, std::size_t count, const T* signs, std::size_t size, T* out,
                  const T* upcoming) {
    if (size == kLeaf && count == size) {
      return leaf<kLeafVectors, false>(values, count, signs, out, upcoming);
    }
    if (size == kLeaf) return leaf<kLeafVectors, true>(values, count, signs, out, upcoming);
    if (size == kLanes) return leaf<1, true>(values, count, signs, out, upcoming);
    if (size == 2 * kLanes) return leaf<2, true>(values, count, signs, out, upcoming);
    if (size == 4 * kLanes) return leaf<4, true>(values, count, signs, out, upcoming);
    if (size == 8 * kLanes) return leaf<8, true>(values, count, signs, out, upcoming);
    if (size < kLanes) return shorter_than_a_vector(values, count, signs, size, out);
    const std::size_t part = std::max(size / 8, kLeaf);
    std::size_t first = 0;
    for (; first < count; first += part) {
      run(values + first, std::min(count - first, part), signs + first, part, out + first,
          upcoming + first);
    }
    std::fill(out + first, out + size, T{0});
    if (size == 8 * part) return join<8>(out, part);
    return size == 4 * part ? join<4>(out, part) : join<2>(out, part);
  }
};

void float_hadamard(const float* values, std::size_t count, const float* signs, std::size_t size,
                    float* out, const float* upcoming) {
  Transform<float>::run(values, count, signs, size, out, upcoming == nullptr ? values : upcoming);
}

void double_hadamard(const double* values, std::size_t count, const double* signs, std::size_t size,
                     double* out, const double* upcoming) {
  Transform<double>::run(values, count, signs, size, out, upcoming == nullptr ? values : upcoming);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(float_hadamard);
HWY_EXPORT(double_hadamard);

void kernels::hadamard(const float* values, std::size_t count, const float* signs, std::size_t size,
                       float* out, const float* upcoming) {
  HWY_DYNAMIC_DISPATCH(float_hadamard)(values, count, signs, size, out, upcoming);
}

void kernels::hadamard(const double* values, std::size_t count, const double* signs,
                       std::size_t size, double* out, const double* upcoming) {
  HWY_DYNAMIC_DISPATCH(double_hadamard)(values, count, signs, size, out, upcoming);
}

}  // namespace lowdist
#endif
