#pragma once

#include <cstddef>
#include <span>

#include "core/basics.h"
#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::neighbors {

/// Groups equal rows. Searches see only the first row of each group, its *original*, because ties
/// among copies would make them quadratic.
class DistinctRows {
 public:
  DistinctRows(const Rows& rows, Executor& executor);

  /// In ascending order.
  [[nodiscard]] std::span<const Id> originals() const { return originals_.slice(0, count_); }
  [[nodiscard]] bool has_copies() const { return !original_of_.empty(); }
  [[nodiscard]] Id original_of(std::size_t row) const {
    return has_copies() ? original_of_[row] : static_cast<Id>(row);
  }

  /// Prepares `copies` and `next_copy`.
  void link_copies();
  /// How many rows equal an original, itself included.
  [[nodiscard]] std::size_t copies(Id original) const {
    return has_copies() ? copies_[original] : 1;
  }
  /// The next higher equal row, or kNoId.
  [[nodiscard]] Id next_copy(Id row) const { return has_copies() ? next_copy_[row] : kNoId; }

 private:
  Buffer<Id> original_of_;  ///< Empty if there are no copies.
  Buffer<Id> originals_;
  std::size_t count_ = 0;
  Buffer<Id> copies_;
  Buffer<Id> next_copy_;
};

}  // namespace lowdist::neighbors
