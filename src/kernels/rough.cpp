#include "kernels/rough.h"

#include <algorithm>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rough.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::kSiteStrip;
using kernels::kTileSites;
using kernels::RoughTile;

constexpr std::size_t kRows = 8;
using RoughKeys = float[kRows][kTileSites];

/// Fills in the keys of kRows rows from `first` on. Rows past the last repeat it.
template <Norm N>
void rough_keys(const RoughTile& tile, std::size_t first, RoughKeys& keys) {
  const float* rows[kRows];
  for (std::size_t row = 0; row < kRows; ++row) {
    rows[row] = tile.rows[std::min(first + row, tile.rows.size() - 1)];
  }
  for (std::size_t site = 0; site < tile.strips * kSiteStrip; site += kFloatLanes) {
    const float* column =
        tile.sites + site / kSiteStrip * kSiteStrip * tile.dims + site % kSiteStrip;
    Floats sums[kRows];
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    for (std::size_t dim = 0; dim < tile.dims; ++dim) {
      const Floats values = hn::LoadU(kFloats, column + dim * kSiteStrip);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < kRows; ++row) {
        sums[row] =
            accumulate_fused<N>(sums[row], hn::Sub(values, hn::Set(kFloats, rows[row][dim])));
      }
    }
    for (std::size_t row = 0; row < kRows; ++row) hn::Store(sums[row], kFloats, &keys[row][site]);
  }
}

/// Sets each row's word to `mark(row, keys)`.
template <class Mark>
HWY_INLINE void mark_rows(const RoughTile& tile, std::uint64_t* marks, const Mark& mark) {
  const auto fill = with_norm(tile.norm, [](auto norm) { return &rough_keys<norm()>; });
  HWY_ALIGN RoughKeys keys;
  for (std::size_t first = 0; first < tile.rows.size(); first += kRows) {
    fill(tile, first, keys);
    for (std::size_t row = first; row < std::min(first + kRows, tile.rows.size()); ++row) {
      marks[row] = mark(row, keys[row - first]);
    }
  }
}

HWY_INLINE std::uint64_t bits_within(const float* keys, Floats base, const float* limits,
                                     std::size_t sites) {
  std::uint64_t bits = 0;
  for (std::size_t site = 0; site < sites; site += kFloatLanes) {
    const Floats limit = hn::Add(base, hn::LoadU(kFloats, limits + site));
    bits |= std::uint64_t{lane_bits(kFloats, hn::Le(hn::Load(kFloats, keys + site), limit))}
            << site;
  }
  return bits;
}

void mark_within(const RoughTile& tile, const float* site_limits, std::uint64_t* marks) {
  mark_rows(tile, marks, [&](std::size_t /*row*/, const float* keys) HWY_ATTR {
    return bits_within(keys, hn::Zero(kFloats), site_limits, tile.strips * kSiteStrip);
  });
}

void mark_nearest(const RoughTile& tile, float growth, const float* site_slack,
                  const float* row_limits, std::uint64_t* marks) {
  const std::size_t sites = tile.strips * kSiteStrip;
  const Floats grow = hn::Set(kFloats, growth);
  mark_rows(tile, marks, [&](std::size_t row, const float* keys) HWY_ATTR {
    Floats least = hn::Set(kFloats, row_limits[row]);
    for (std::size_t site = 0; site < sites; site += kFloatLanes) {
      least = hn::Min(least, hn::MulAdd(hn::Load(kFloats, keys + site), grow,
                                        hn::LoadU(kFloats, site_slack + site)));
    }
    return bits_within(keys, hn::Mul(hn::MinOfLanes(kFloats, least), grow), site_slack, sites);
  });
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(mark_within);
HWY_EXPORT(mark_nearest);

void kernels::mark_within(const RoughTile& tile, const float* site_limits, std::uint64_t* marks) {
  HWY_DYNAMIC_DISPATCH(mark_within)(tile, site_limits, marks);
}

void kernels::mark_nearest(const RoughTile& tile, float growth, const float* site_slack,
                           const float* row_limits, std::uint64_t* marks) {
  HWY_DYNAMIC_DISPATCH(mark_nearest)(tile, growth, site_slack, row_limits, marks);
}

}  // namespace lowdist
#endif
