#pragma once

#include <span>

#include "core/union_find.h"
#include "linkage/candidates.h"
#include "linkage/packed_edge.h"

namespace lowdist::boruvka {

/// Writes the edges, one fewer than the index has members, of the least spanning tree under the
/// candidates' weights. Each edge carries its true weight, without slack.
void connect(neighbors::Index& index, Candidates& candidates, std::span<PackedEdge> edges,
             Executor& executor);

/// The same for points that are already joined into `pieces`, by as many of the first `edges`.
void connect_pieces(neighbors::Index& index, Candidates& candidates, UnionFind& pieces,
                    std::span<PackedEdge> edges, Executor& executor);

}  // namespace lowdist::boruvka
