#pragma once

#include <cstddef>

#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist::neighbors {

/// The key to a member's `min_samples`-th nearest row, counting itself and all copies. The list
/// must have that many rows proven.
inline double core_key(const Index& index, const DistinctRows& distinct, const NeighborList& list,
                       std::size_t min_samples) {
  if (!distinct.has_copies()) return list.neighbors[min_samples - 2].key;
  double key = 0.0;
  std::size_t rows = distinct.copies(index.row(list.query));
  for (std::size_t rank = 0; rows < min_samples; ++rank) {
    key = list.neighbors[rank].key;
    rows += distinct.copies(list.neighbors[rank].row);
  }
  return key;
}

}  // namespace lowdist::neighbors
