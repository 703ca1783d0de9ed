#pragma once

#include <bit>
#include <cstdint>

#include "kernels/sort.h"
#include "search/link_source.h"

namespace lowdist::search {

/// What pairs are sorted by first.
enum class PairOrder { rows, distance };

inline kernels::WideKey sort_key(const Link& pair, double distance, PairOrder order) {
  const std::uint64_t rows = std::uint64_t{pair.first} << 32 | pair.second;
  const auto bits = std::bit_cast<std::uint64_t>(distance);
  return order == PairOrder::rows ? kernels::WideKey{bits, rows} : kernels::WideKey{rows, bits};
}

inline Pairs sorted_pairs(Buffer<kernels::WideKey> keys, PairOrder order, Executor& executor) {
  kernels::sort(keys, executor);
  Pairs pairs{result_vector<RowPair>(keys.size()), result_vector<double>(keys.size())};
  executor.for_each(keys.size(), kLightBlock, [&](std::size_t index) {
    auto [distance, rows] = keys[index];
    if (order == PairOrder::distance) std::swap(distance, rows);
    pairs.rows[index] = {static_cast<Id>(rows >> 32), static_cast<Id>(rows)};
    pairs.distances[index] = std::bit_cast<double>(distance);
  });
  return pairs;
}

}  // namespace lowdist::search
