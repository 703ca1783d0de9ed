#pragma once

#include <span>

#include "linkage/candidates.h"
#include "linkage/packed_edge.h"

namespace lowdist::boruvka {

/// Writes the edges, one fewer than the index has members, of the least spanning tree under the
/// candidates' weights. Each edge carries its true weight, without slack.
void connect(neighbors::Index& index, Candidates& candidates, std::span<PackedEdge> edges,
             Executor& executor);

}  // namespace lowdist::boruvka
