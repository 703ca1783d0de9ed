#pragma once

#include <cstddef>
#include <cstdint>

#include "core/basics.h"
#include "kernels/panel.h"

namespace lowdist::kernels {

struct CodePanel {
  const std::uint32_t* words;
  const Terms* terms;
  std::size_t count;
};

/// Two panels whose codes are in one frame. Query lanes past the count have infinite offsets.
struct Tile {
  CodeShape shape;
  CodePanel queries;
  CodePanel points;
};

/// A pair that the codes cannot rule out.
struct Survivor {
  std::uint16_t lane;
  std::uint16_t point;
  float bound;
};

/// The queries' side of a sift, in keys. Reaches are finite.
struct QueryLimits {
  PerLane<float> reach;
  PerLane<float> least;  ///< Known not to exceed the weight of any pair of this tile.
  PerLane<Id> label;
  PerLane<float> floor;  ///< Lowered to the bound of each pair that is ruled out.
};

/// Writes the bound of each pair to `bounds[point * kPanel + lane]`.
void tile_bounds(const Tile& tile, float* bounds);

/// Finds the pairs with different labels whose bound, raised to the point's core, is within the
/// query's reach. Returns how many it wrote, at most kPanel^2.
std::size_t sift(const Tile& tile, QueryLimits& limits, const Id* point_labels,
                 const float* point_cores, Survivor* survivors);

/// Finds the pairs within reach of either end. It ignores labels and floors.
std::size_t sift_both_ways(const Tile& tile, const QueryLimits& limits, const float* point_reaches,
                           Survivor* survivors);

/// For each lane of `count` rows of `bounds`, a multiple of 8, writes the rows of about the
/// `length` least finite values to `picks[lane * length + rank]`, and kNoId once there are no more.
void pick_least(const float* bounds, std::size_t count, std::size_t length, Id* picks);

}  // namespace lowdist::kernels
