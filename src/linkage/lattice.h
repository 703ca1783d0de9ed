#pragma once

#include <span>

#include "core/executor.h"
#include "linkage/packed_edge.h"
#include "neighbors/space.h"

namespace lowdist::lattice {

/// Writes the minimum tree of distinct rows of whole numbers that fill much of their bounding box.
/// Ties break by row, as in Boruvka's rounds. `rows` must ascend.
///
/// Returns false for other rows, and gives up if they are too sparse to gain by it.
bool connect_by_steps(const neighbors::Space& space, std::span<const Id> rows,
                      std::span<PackedEdge> edges, const RunOptions& run, Executor& executor);

}  // namespace lowdist::lattice
