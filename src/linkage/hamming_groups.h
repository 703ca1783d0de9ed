#pragma once

#include <cstddef>
#include <span>

#include "core/executor.h"
#include "core/rows.h"
#include "linkage/packed_edge.h"

namespace lowdist::hamming {

/// Writes the minimum tree of distinct rows, given as bit planes, under Hamming distance. Ties
/// break by row, as in Boruvka's rounds. `ids` must ascend.
///
/// It makes a pass over the rows for each set of up to t columns, where t is the longest edge. It
/// gives up and returns false before that costs half as much as a scan of all pairs.
bool connect_by_groups(const Rows& rows, std::span<const Id> ids, std::size_t columns,
                       std::span<PackedEdge> edges, Executor& executor);

}  // namespace lowdist::hamming
