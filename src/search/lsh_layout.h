#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "search/prefix_tables.h"

namespace lowdist::search {

/// How an LSH index has hashed its rows into tables.
class LshLayout {
 public:
  virtual ~LshLayout() = default;

  /// Finds the k neighbours of each query, and writes them to `found`.
  virtual void search(const HashedItems& queries, double recall, lsh::Found& found,
                      Executor& executor) const = 0;
};

/// Both borrow `data`.
std::unique_ptr<LshLayout> hash_plainly(const HashedItems& data, const lsh::IndexOptions& options,
                                        Executor& executor);
std::unique_ptr<LshLayout> hash_recentred(const HashedItems& data, const lsh::IndexOptions& options,
                                          Executor& executor);

/// Queries in a task. One may cost a whole scan, so even a small batch is shared among the threads.
inline std::size_t query_block(const sketch::Hashes& hashes) {
  return std::min<std::size_t>(hashes.block(), 16);
}

/// Rounding in a projection acts like moving a row by much less than this. Searches add it to their
/// reach, so they look further where float64 cannot tell the neighbours apart.
inline double projection_blur(const Rows& rows, std::size_t row) {
  return rows.visit(row, [&](const auto* values) {
    double sum = 0.0;
    for (std::size_t dim = 0; dim < rows.dims; ++dim) sum += std::abs(values[dim]);
    return 0x1p-44 * sum * rows.multiplier(row);
  });
}

}  // namespace lowdist::search
