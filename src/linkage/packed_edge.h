#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/basics.h"
#include "kernels/sort.h"

namespace lowdist {

/// An edge as one number, which sorts by weight and then by rows.
using PackedEdge = kernels::WideKey;

inline PackedEdge pack_edge(double weight, Id first_row, Id second_row) {
  return {std::uint64_t{std::min(first_row, second_row)} << 32 | std::max(first_row, second_row),
          std::bit_cast<std::uint64_t>(weight)};
}

}  // namespace lowdist
