#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::neighbors {

/// Numbers the distinct values of each column, and packs those numbers as bit planes for Hamming
/// distance.
class PackedCategories {
 public:
  PackedCategories(PointsView points, std::optional<PointsView> queries, Executor& executor);

  /// The points and then the queries, from row `first` on.
  [[nodiscard]] Rows rows(std::size_t first, std::size_t count) const;

  /// Packs later queries in the same way. Returns nothing if a column has a new value and the
  /// planes have no number left for it.
  [[nodiscard]] std::optional<Buffer<std::uint32_t>> pack(PointsView queries,
                                                          Executor& executor) const;

  struct Entry {
    std::uint64_t bits = 0;
    Id number = kNoId;
  };

 private:
  std::vector<std::vector<Entry>> columns_;  ///< Each in the order of its values' bits.
  std::size_t planes_ = 0;
  std::size_t row_words_ = 0;
  Buffer<std::uint32_t> words_;
};

}  // namespace lowdist::neighbors
