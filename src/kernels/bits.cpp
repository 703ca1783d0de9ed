#include "kernels/bits.h"

#include <bit>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bits.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::kBitPanel;

constexpr hn::Rebind<std::uint64_t, DoubleTag> kWords;
using Words = hn::Vec<decltype(kWords)>;

/// Highway 1.0 has vpopcntq only in a target that is disabled.
template <bool Native>
HWY_INLINE Words count_bits(Words words) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (Native) {
    asm("vpopcntq %0, %0" : "+v"(words.raw));
    return words;
  }
#endif
  return hn::PopulationCount(words);
}

template <bool Native>
std::size_t scan_panels(const std::uint64_t* panels, std::size_t count,
                        std::span<const std::uint64_t> query, std::uint64_t limit,
                        std::size_t first_row, std::uint64_t* found) {
  constexpr std::size_t kVectors = kBitPanel / kDoubleLanes;
  const hn::RebindToSigned<decltype(kWords)> counts;
  const auto bound = hn::Set(counts, static_cast<std::int64_t>(limit));
  std::size_t size = 0;
  for (std::size_t row = first_row; row < first_row + count * kBitPanel; row += kBitPanel) {
    Words sums[kVectors];
    for (Words& sum : sums) sum = hn::Zero(kWords);
    for (const std::uint64_t word : query) {
      for (Words& sum : sums) {
        const Words differing = hn::Xor(hn::Load(kWords, panels), hn::Set(kWords, word));
        sum = hn::Add(sum, count_bits<Native>(differing));
        panels += kDoubleLanes;
      }
    }
    for (std::size_t vector = 0; vector < kVectors; ++vector) {
      const auto nearer = hn::Lt(hn::BitCast(counts, sums[vector]), bound);
      if (HWY_LIKELY(hn::AllFalse(counts, nearer))) continue;
      HWY_ALIGN std::uint64_t differing[kDoubleLanes];
      hn::Store(sums[vector], kWords, differing);
      for (unsigned lanes = lane_bits(counts, nearer); lanes != 0; lanes &= lanes - 1) {
        const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
        found[size++] = differing[lane] << 32 | (row + vector * kDoubleLanes + lane);
      }
    }
  }
  return size;
}

std::size_t nearer_strings(const std::uint64_t* panels, std::size_t count,
                           std::span<const std::uint64_t> query, std::uint64_t limit,
                           std::size_t first_row, std::uint64_t* found) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (kernels::use_vnni() && __builtin_cpu_supports("avx512vpopcntdq")) {
    return scan_panels<true>(panels, count, query, limit, first_row, found);
  }
#endif
  return scan_panels<false>(panels, count, query, limit, first_row, found);
}

void min_hashes(std::span<const std::uint64_t> tokens,
                std::span<const kernels::MinHashGroup> groups, std::uint32_t* least) {
  constexpr std::size_t kVectors = 4;
  const hn::RebindToUnsigned<IntTag> tag;
  for (const kernels::MinHashGroup& group : groups) {
    for (std::size_t first = 0; first < kernels::kMinHashGroup; first += kVectors * kFloatLanes) {
      hn::Vec<decltype(tag)> minima[kVectors];
      for (auto& minimum : minima) minimum = hn::Set(tag, ~std::uint32_t{0});
      for (const std::uint64_t token : tokens) {
        const auto low = hn::Set(tag, static_cast<std::uint32_t>(token));
        const auto high = hn::Set(tag, static_cast<std::uint32_t>(token >> 32));
        for (std::size_t lane = first; auto& minimum : minima) {
          const auto sum = hn::Add(hn::Mul(hn::LoadU(tag, group.a + lane), low),
                                   hn::Mul(hn::LoadU(tag, group.b + lane), high));
          minimum = hn::Min(minimum, hn::Add(sum, hn::LoadU(tag, group.c + lane)));
          lane += kFloatLanes;
        }
      }
      for (const auto& minimum : minima) {
        hn::StoreU(minimum, tag, least);
        least += kFloatLanes;
      }
    }
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(nearer_strings);
HWY_EXPORT(min_hashes);

std::size_t kernels::nearer_strings(const std::uint64_t* panels, std::size_t count,
                                    std::span<const std::uint64_t> query, std::uint64_t limit,
                                    std::size_t first_row, std::uint64_t* found) {
  return HWY_DYNAMIC_DISPATCH(nearer_strings)(panels, count, query, limit, first_row, found);
}

void kernels::min_hashes(std::span<const std::uint64_t> tokens,
                         std::span<const MinHashGroup> groups, std::uint32_t* least) {
  HWY_DYNAMIC_DISPATCH(min_hashes)(tokens, groups, least);
}

}  // namespace lowdist
#endif
