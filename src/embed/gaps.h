#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "neighbors/index.h"

namespace lowdist::embed {

/// A point's row, and that of its nearest in the other set.
struct Gap {
  double key = -1.0;
  Id row = 0;
  Id partner = kNoId;

  /// Farther first, and then the lower row.
  friend bool operator<(const Gap& one, const Gap& other) {
    return one.key > other.key || (one.key == other.key && one.row < other.row);
  }
};

/// Moves the widest `count` gaps to the front, with the least of them last, and drops the rest.
void keep_widest(std::vector<Gap>& gaps, std::size_t count);

/// The widest `count` gaps of those that beat `bar`, in no order. Without `sides` they are the
/// guests' gaps. Otherwise those are the index's labels, 0 or 1, and every member has a gap.
std::vector<Gap> widest_gaps(const neighbors::Index& index, std::span<const Id> sides,
                             std::size_t count, const Gap& bar, Executor& executor);

/// Of every guest.
std::vector<Gap> all_gaps(const neighbors::Index& index, Executor& executor);

}  // namespace lowdist::embed
