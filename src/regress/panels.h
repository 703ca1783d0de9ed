// The rows of a DataMatrix as they lie in memory, for the passes over it.
#pragma once

#include <cstddef>

#include "core/basics.h"
#include "kernels/linear.h"
#include "lowdist/matrix.h"

namespace lowdist::regress {

inline bool by_rows(const DataMatrix& matrix) {
  return matrix.layout() == DataMatrix::Layout::rows;
}

/// Of a dense matrix's stored columns.
inline DataMatrix transpose_of(const DataMatrix& matrix) {
  return by_rows(matrix) ? DataMatrix::by_columns(matrix.stored()) : DataMatrix(matrix.stored());
}

/// Calls `function` with some rows of a dense matrix, or with their transpose if it lies by
/// columns.
template <class Function>
void visit_panel(const DataMatrix& matrix, std::size_t first, std::size_t count,
                 const Function& function) {
  const PointsView stored = matrix.stored();
  stored.visit([&]<class T>(const T* data) {
    const kernels::BlockOf<const T> all{data, stored.rows(), stored.columns(), stored.stride()};
    function(by_rows(matrix) ? all.row_range(first, count) : all.column_range(first, count));
  });
}

/// Calls `function(index, column, value)` for the entries of `count` sparse rows.
template <class Function>
void visit_entries(const SparseView& rows, std::size_t first, std::size_t count,
                   const Function& function) {
  rows.values().visit([&](const auto* values) {
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t end = rows.end(first + index);
      for (std::size_t entry = rows.begin(first + index); entry < end; ++entry) {
        function(index, rows.column(entry), double{values[entry]});
      }
    }
  });
}

/// So many rows stay in the cache between the two halves of a round trip.
inline std::size_t panel_rows(const DataMatrix& matrix) {
  return by_rows(matrix) ? round_up(divide_up(2048, matrix.columns()), 8) : 256;
}

/// How many elements lie between a panel of `count` rows and the next.
inline std::size_t next_panel(const DataMatrix& matrix, std::size_t count) {
  return by_rows(matrix) ? count * matrix.stored().stride() : count;
}

}  // namespace lowdist::regress
