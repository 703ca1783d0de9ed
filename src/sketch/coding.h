#pragma once

#include <cstddef>
#include <span>

#include "core/basics.h"
#include "core/rows.h"
#include "kernels/distance.h"

namespace lowdist::sketch {

/// Points to screen: the rows of `points` in `members`, and all of `guests`.
struct ScreenInput {
  Norm norm;
  Rows points;
  Rows guests;
  double largest;  ///< No coordinate is larger in magnitude.
  std::span<const Id> members;
};

/// How a screen writes its points.
struct Coding {
  enum class Kind {
    bytes,   ///< Rounded in each cell's frame.
    floats,  ///< For l1 and linf with tails so heavy that no one step suits a cell.
    exact,   ///< Bit planes, or for linf small whole numbers, whose many ties need exact scores.
  };

  Kind kind = Kind::bytes;
  kernels::Scaling scaling;
  double least = 0.0;  ///< The whole number that an exact byte of zero stands for.
};

/// A `lasting` coding suits any guests, and not only the input's.
Coding choose_coding(const ScreenInput& input, bool lasting);

/// The step at which nine points in ten need no clamping, given each one's largest coordinate.
float typical_step(std::span<float> largest);

}  // namespace lowdist::sketch
