// Integer scores of byte codes, a tile of registers at a time. Included once per target.
#if defined(LOWDIST_KERNELS_SCORES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_SCORES_INL_H
#undef LOWDIST_KERNELS_SCORES_INL_H
#else
#define LOWDIST_KERNELS_SCORES_INL_H
#endif

#include <algorithm>
#include <cstdlib>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

// Each rule has `step(score, query_word, point_word)` and `finish(score)`.

struct PlainFinish {
  static HWY_INLINE Ints finish(Ints score) { return score; }
};

#if HWY_TARGET == HWY_SCALAR

template <class Function>
HWY_INLINE Ints map_bytes(Ints first, Ints second, const Function& function) {
  std::uint32_t word = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const int byte = function(first.raw >> shift & 255, second.raw >> shift & 255);
    word |= static_cast<std::uint32_t>(byte) << shift;
  }
  return hn::Set(kInts, static_cast<std::int32_t>(word));
}

HWY_INLINE Ints min_bytes(Ints first, Ints second) {
  return map_bytes(first, second, [](int x, int y) { return std::min(x, y); });
}

HWY_INLINE Ints max_bytes(Ints first, Ints second) {
  return map_bytes(first, second, [](int x, int y) { return std::max(x, y); });
}

#else

inline constexpr hn::Repartition<std::uint8_t, IntTag> kBytes;

HWY_INLINE Ints min_bytes(Ints first, Ints second) {
  return hn::BitCast(kInts, hn::Min(hn::BitCast(kBytes, first), hn::BitCast(kBytes, second)));
}

HWY_INLINE Ints max_bytes(Ints first, Ints second) {
  return hn::BitCast(kInts, hn::Max(hn::BitCast(kBytes, first), hn::BitCast(kBytes, second)));
}

#endif

template <int Byte>
HWY_INLINE Ints unsigned_byte(Ints word) {
  return hn::And(hn::ShiftRight<8 * Byte>(word), hn::Set(kInts, 255));
}

/// Adds the products of four unsigned and four signed bytes to each lane. On x86 it is exact only
/// if the signed bytes are within 64 of zero.
struct PlainProducts {
  static HWY_INLINE Ints add(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    // Given the intrinsics, GCC 12 starts all of a tile's products at once, and spills a sum.
    Ints four;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(four.raw)
        : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw), "v"(hn::Set(kInts, 0x00010001).raw));
    return sum;
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4
    const auto pairs = _mm_maddubs_epi16(unsigned_bytes.raw, signed_bytes.raw);
    return hn::Add(sum, Ints{_mm_madd_epi16(pairs, _mm_set1_epi16(1))});
#else
    return hn::Add(hn::Add(sum, hn::Add(product<0>(unsigned_bytes, signed_bytes),
                                        product<1>(unsigned_bytes, signed_bytes))),
                   hn::Add(product<2>(unsigned_bytes, signed_bytes),
                           product<3>(unsigned_bytes, signed_bytes)));
#endif
  }

  template <int Byte>
  static HWY_INLINE Ints product(Ints unsigned_bytes, Ints signed_bytes) {
    return hn::Mul(unsigned_byte<Byte>(unsigned_bytes),
                   hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * Byte>(signed_bytes)));
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// Assembly needs no target flag, and GCC 12 spills the accumulators of the intrinsic.
struct VnniProducts {
  static HWY_INLINE Ints add(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
    return sum;
  }
};
#else
using VnniProducts = PlainProducts;
#endif

inline constexpr float kLevels = 127.0F;

/// The largest query code for which this target's dot product cannot overflow.
inline float query_levels(std::size_t dims) {
  // Without VNNI, pairs of products are first summed in 16 bits.
  const bool saturates = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4 && !kernels::use_vnni();
  const std::size_t in_32_bits = (std::size_t{1} << 30) / (255 * dims);
  return std::min(saturates ? 63.0F : kLevels, static_cast<float>(in_32_bits));
}

template <class Products>
struct DotRule : PlainFinish {
  static HWY_INLINE Ints step(Ints score, Ints query, Ints point) {
    return Products::add(score, point, query);
  }
};

template <class Products>
struct SumOfMinimaRule : PlainFinish {
  static HWY_INLINE Ints step(Ints score, Ints query, Ints point) {
    return Products::add(score, min_bytes(query, point), hn::Set(kInts, 0x01010101));
  }
};

struct LargestGapRule {
  static HWY_INLINE Ints step(Ints score, Ints query, Ints point) {
    // No byte borrows from its neighbour.
    return max_bytes(score, hn::Sub(max_bytes(query, point), min_bytes(query, point)));
  }

  static HWY_INLINE Ints finish(Ints score) {
    const Ints pairs = max_bytes(score, hn::ShiftRight<16>(score));
    return unsigned_byte<0>(max_bytes(pairs, hn::ShiftRight<8>(pairs)));
  }
};

template <Norm N>
struct FloatRule : PlainFinish {
  static HWY_INLINE Ints step(Ints score, Ints query, Ints point) {
    const Floats difference = hn::Sub(hn::BitCast(kFloats, query), hn::BitCast(kFloats, point));
    return hn::BitCast(kInts, accumulate<N>(hn::BitCast(kFloats, score), difference));
  }
};

/// Gathers the differing bits of one set of planes, and counts them.
struct MismatchRule {
  static HWY_INLINE Ints step(Ints score, Ints query, Ints point) {
    return hn::Or(score, hn::Xor(query, point));
  }

  static HWY_INLINE Ints finish(Ints score) {
    const hn::RebindToUnsigned<IntTag> tag;
    return hn::BitCast(kInts, hn::PopulationCount(hn::BitCast(tag, score)));
  }
};

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
