#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lowdist/points.h"

namespace lowdist {

inline constexpr std::size_t kMaxSparseColumns = (std::size_t{1} << 63) - 1;

/// A borrowed matrix of float or double in compressed sparse row form.
class SparseView {
 public:
  /// Row i holds the entries from `offsets[i]` to `offsets[i + 1]`, whose `indices` must ascend.
  /// `values` has one element for each index.
  template <class T>
  SparseView(std::span<const std::int64_t> offsets, std::span<const std::int64_t> indices,
             const T* values, std::size_t columns)
      : offsets_(offsets),
        indices_(indices),
        values_(values, indices.size(), 1),
        columns_(columns) {}

  [[nodiscard]] std::size_t rows() const { return std::max<std::size_t>(offsets_.size(), 1) - 1; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] bool is_float() const { return values_.is_float(); }

  /// A row's first entry, and the one after its last.
  [[nodiscard]] std::size_t begin(std::size_t row) const {
    return static_cast<std::size_t>(offsets_[row]);
  }
  [[nodiscard]] std::size_t end(std::size_t row) const { return begin(row + 1); }

  [[nodiscard]] std::size_t column(std::size_t entry) const {
    return static_cast<std::size_t>(indices_[entry]);
  }
  [[nodiscard]] double value(std::size_t entry) const { return values_(entry, 0); }
  /// Every entry's value, as one column.
  [[nodiscard]] PointsView values() const { return values_; }

 private:
  std::span<const std::int64_t> offsets_;
  std::span<const std::int64_t> indices_;
  PointsView values_;
  std::size_t columns_;
};

}  // namespace lowdist
