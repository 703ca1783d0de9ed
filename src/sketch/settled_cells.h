#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "kernels/distance.h"
#include "sketch/cells.h"

namespace lowdist::sketch {

/// A quarter of the rows shape no direction and no centre, so that they can stand for queries that
/// were never seen.
constexpr bool is_held_out(Id row) { return mix_bits(row + 1) % 4 == 0; }

struct SettledCells {
  std::vector<Range> ranges;
  std::vector<double> centres;  ///< One after another.
};

/// Reorders `ids` into cells of about `size` rows, nearly every row in the cell whose centre is
/// nearest. A query's neighbours are then likely to be in the cells whose centres are near it.
SettledCells settle_into_cells(const Rows& rows, std::span<Id> ids, std::size_t size,
                               kernels::Scaling scaling, std::uint64_t seed, Executor& executor);

}  // namespace lowdist::sketch
