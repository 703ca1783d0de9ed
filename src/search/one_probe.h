#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "search/hashed_items.h"

namespace lowdist::lsh {

/// What the two tables share: the checks, and the exact test of the row that a look-up proposes.
class OneProbeTable::Impl {
 public:
  Impl(const Items& items, const TableOptions& options, Executor& executor);
  virtual ~Impl() = default;

  /// A row, or kNoId, for each query.
  [[nodiscard]] virtual std::vector<Id> look_up(const search::HashedItems& queries,
                                                Executor& executor) const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  search::HashedItems data;
  double farthest;  ///< Of a match.
  bool guaranteed = true;
};

/// Throws Error if a table of e^`log_bytes` bytes does not fit. `shape` says what makes it so
/// large.
void check_table_fits(double log_bytes, std::size_t memory, std::string_view shape,
                      std::string_view advice);

}  // namespace lowdist::lsh
