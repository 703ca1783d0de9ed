#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/rows.h"

namespace lowdist::kernels {

/// Sites lie in strips: element `dim * kSiteStrip + lane` of a strip is one site's coordinate.
inline constexpr std::size_t kSiteStrip = 16;
inline constexpr std::size_t kTileStrips = 4;
inline constexpr std::size_t kTileSites = kSiteStrip * kTileStrips;

/// Rows against up to kTileSites sites, whose keys are summed in floats. Each kernel writes a word
/// for each row, with a bit for each site. Bits past the last site mean nothing.
struct RoughTile {
  Norm norm;
  std::size_t dims;
  std::span<const float* const> rows;
  const float* sites;
  std::size_t strips;
};

/// Marks the pairs whose rough key is at most the site's limit.
void mark_within(const RoughTile& tile, const float* site_limits, std::uint64_t* marks);

/// Marks the sites that may be a row's nearest and within its limit, given that a rough and a true
/// key are each at most `growth` times the other plus the site's slack.
void mark_nearest(const RoughTile& tile, float growth, const float* site_slack,
                  const float* row_limits, std::uint64_t* marks);

}  // namespace lowdist::kernels
