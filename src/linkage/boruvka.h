#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "kernels/sort.h"
#include "linkage/candidates.h"

namespace lowdist::boruvka {

/// An edge as one number, which sorts by weight and then by rows.
inline kernels::WideKey pack_edge(double weight, Id first_row, Id second_row) {
  return {std::uint64_t{std::min(first_row, second_row)} << 32 | std::max(first_row, second_row),
          std::bit_cast<std::uint64_t>(weight)};
}

/// Writes the edges, one fewer than the index has members, of the least spanning tree under the
/// candidates' weights. Each edge carries its true weight, without slack.
void connect(neighbors::Index& index, Candidates& candidates, std::span<kernels::WideKey> edges,
             Executor& executor);

}  // namespace lowdist::boruvka
