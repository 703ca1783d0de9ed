// The fused kernel: it multiplies codes, tests each bound in registers, and writes only the pairs
// that survive. Every pointer is the GPU's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/coding.h"

namespace lowdist::cuda {

inline constexpr unsigned kTileQueries = 256;
inline constexpr unsigned kTileMembers = 128;
inline constexpr unsigned kLongestLeg = 8192;
inline constexpr unsigned kMostLegs = 65535;

/// Adjacent slots or places, all in one cell.
struct Stretch {
  Id first;
  Id count;
  Id cell;
};

/// A query's least bound so far, as the bits of a float, above the place of that member or kNoId.
using Likeliest = std::uint64_t;
inline constexpr Likeliest kNoneLikely = 0x7F800000FFFFFFFF;

/// With labels, a query skips the members that share its own, and keeps its likeliest.
struct SiftLabels {
  const Id* queries = nullptr;  ///< By slot.
  const Id* members = nullptr;  ///< By place.
  const Id* cells = nullptr;    ///< kNoId if a cell's members have different labels.
  Likeliest* likeliest = nullptr;
};

struct SiftJob {
  Norm norm;
  float factor;
  double key_scale;  ///< From keys to bounds.
  CodesView queries;
  CodesView members;
  Id cells;
  const float* least_terms;  ///< The members'.

  const Id* places;       ///< Of the queries, by slot.
  const double* reaches;  ///< Keys, by slot. A query with a negative one is left out.
  const Stretch* tiles;   ///< Of at most kTileQueries slots.
  Id tile_count;
  /// Each tile meets `leg_count` stretches of members, from `legs + its cell * legs_stride` on.
  const Stretch* legs;
  Id leg_count;
  Id legs_stride;
  SiftLabels labels;

  Pair* survivors;  ///< In no fixed order.
  std::size_t capacity;
  /// Counts the survivors from zero. If it ends above the capacity, they are of no use.
  unsigned long long* count;
};

void sift(const SiftJob& job);

}  // namespace lowdist::cuda
