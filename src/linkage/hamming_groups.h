#pragma once

#include <cstddef>
#include <span>

#include "core/executor.h"
#include "core/rows.h"
#include "linkage/packed_edge.h"

namespace lowdist::hamming {

/// Whether 2^columns passes over the rows cost less than a scan of all pairs.
bool grouping_pays(std::size_t rows, std::size_t columns);

/// Writes the minimum tree of distinct rows, given as bit planes, under Hamming distance. Ties
/// break by row, as in Boruvka's rounds. `ids` must ascend.
void connect_by_groups(const Rows& rows, std::span<const Id> ids, std::size_t columns,
                       std::span<PackedEdge> edges, Executor& executor);

}  // namespace lowdist::hamming
