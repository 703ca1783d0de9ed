#include "regress/pursuit/haar.h"

#include <algorithm>
#include <numbers>
#include <vector>

namespace lowdist::pursuit {
namespace {

using kernels::Block;

constexpr double kHalfRoot = 1.0 / std::numbers::sqrt2;

/// Where a level reads or writes the two values of pair `index`: side by side, or half a side
/// apart.
std::pair<std::size_t, std::size_t> pair_places(std::size_t index, std::size_t side,
                                                bool adjacent) {
  return adjacent ? std::pair(2 * index, 2 * index + 1) : std::pair(index, side / 2 + index);
}

void turn_across(Block corner, bool forward) {
  if (corner.columns % 2 != 0) return;
  std::vector<double> old(corner.columns);
  for (std::size_t row = 0; row < corner.rows; ++row) {
    std::ranges::copy(corner.row(row), old.begin());
    for (std::size_t index = 0; index < corner.columns / 2; ++index) {
      const auto [first, second] = pair_places(index, corner.columns, forward);
      const auto [sum, difference] = pair_places(index, corner.columns, !forward);
      corner(row, sum) = (old[first] + old[second]) * kHalfRoot;
      corner(row, difference) = (old[first] - old[second]) * kHalfRoot;
    }
  }
}

void turn_down(Block corner, bool forward) {
  if (corner.rows % 2 != 0) return;
  const kernels::Dense old(corner);
  for (std::size_t index = 0; index < corner.rows / 2; ++index) {
    const auto [first, second] = pair_places(index, corner.rows, forward);
    const auto [sum, difference] = pair_places(index, corner.rows, !forward);
    for (std::size_t column = 0; column < corner.columns; ++column) {
      corner(sum, column) = (old(first, column) + old(second, column)) * kHalfRoot;
      corner(difference, column) = (old(first, column) - old(second, column)) * kHalfRoot;
    }
  }
}

void turn_levels(Block corner, bool forward) {
  if (corner.rows % 2 != 0 && corner.columns % 2 != 0) return;
  const auto halved = [](std::size_t side) { return side % 2 == 0 ? side / 2 : side; };
  const Block sums{corner.data, halved(corner.rows), halved(corner.columns), corner.stride};
  if (!forward) turn_levels(sums, forward);
  turn_across(corner, forward);
  turn_down(corner, forward);
  if (forward) turn_levels(sums, forward);
}

}  // namespace

void to_haar(Block image) { turn_levels(image, true); }
void from_haar(Block coefficients) { turn_levels(coefficients, false); }

}  // namespace lowdist::pursuit
