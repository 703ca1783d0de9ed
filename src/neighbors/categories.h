#pragma once

#include <cstdint>
#include <optional>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::neighbors {

/// Numbers the distinct values of each column, and packs those numbers as bit planes for Hamming
/// distance. Returns the words that `packed_points` and `packed_queries` borrow.
Buffer<std::uint32_t> pack_categories(PointsView points, std::optional<PointsView> queries,
                                      Rows& packed_points, Rows& packed_queries,
                                      Executor& executor);

}  // namespace lowdist::neighbors
