#pragma once

#include <cstddef>
#include <optional>

#include "lowdist/points.h"
#include "lowdist/sparse.h"

namespace lowdist {

/// A borrowed matrix of float or double: dense in either layout, or sparse. It may end in a column
/// of ones that is not stored, so that fitting an intercept needs no copy.
class DataMatrix {
 public:
  enum class Layout { rows, columns, sparse };

  // NOLINTNEXTLINE(google-explicit-constructor)
  DataMatrix(PointsView rows) : DataMatrix(rows, Layout::rows) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  DataMatrix(const SparseView& rows) : DataMatrix(rows.values(), Layout::sparse) { sparse_ = rows; }

  /// A column-major matrix: each row of `columns` is one of its columns.
  static DataMatrix by_columns(PointsView columns) { return {columns, Layout::columns}; }

  /// The same values, with or without a last column of ones.
  [[nodiscard]] DataMatrix with_intercept(bool wanted = true) const {
    DataMatrix matrix = *this;
    matrix.intercept_ = wanted;
    return matrix;
  }

  [[nodiscard]] std::size_t rows() const {
    if (sparse_) return sparse_->rows();
    return layout_ == Layout::rows ? stored_.rows() : stored_.columns();
  }
  /// Counts the intercept.
  [[nodiscard]] std::size_t columns() const { return stored_columns() + (intercept_ ? 1 : 0); }
  [[nodiscard]] std::size_t stored_columns() const {
    if (sparse_) return sparse_->columns();
    return layout_ == Layout::rows ? stored_.columns() : stored_.rows();
  }

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] bool has_intercept() const { return intercept_; }
  [[nodiscard]] bool is_float() const { return stored_.is_float(); }

  /// The values as they lie in memory: the rows, the columns, or one column of sparse entries.
  [[nodiscard]] PointsView stored() const { return stored_; }
  /// Null for a dense matrix.
  [[nodiscard]] const SparseView* sparse() const { return sparse_ ? &*sparse_ : nullptr; }

  /// Calls `function(column, value)` for a row's entries in order: those stored, then the
  /// intercept.
  template <class Function>
  void for_entries(std::size_t row, Function&& function) const {
    const std::size_t count = stored_columns();
    if (sparse_) {
      for (std::size_t entry = sparse_->begin(row); entry < sparse_->end(row); ++entry) {
        function(sparse_->column(entry), sparse_->value(entry));
      }
    } else {
      for (std::size_t column = 0; column < count; ++column) {
        function(column, layout_ == Layout::rows ? stored_(row, column) : stored_(column, row));
      }
    }
    if (intercept_) function(count, 1.0);
  }

 private:
  DataMatrix(PointsView stored, Layout layout) : stored_(stored), layout_(layout) {}

  PointsView stored_;
  std::optional<SparseView> sparse_;
  Layout layout_;
  bool intercept_ = false;
};

}  // namespace lowdist
