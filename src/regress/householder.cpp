// Householder's QR of a tall matrix, of which only a batch of rows is ever copied.
#include <algorithm>
#include <bit>

#include "core/buffer.h"
#include "kernels/factorizations.h"
#include "regress/factor.h"

namespace lowdist::regress {
namespace {

/// Folds the rows from `begin` to `end` into a triangle, a batch at a time.
Dense fold_range(const DataMatrix& matrix, ConstBlock targets, std::size_t kept, std::size_t begin,
                 std::size_t end, Executor& executor, bool threaded) {
  constexpr std::size_t kCopied = 64;
  const std::size_t size = matrix.columns();
  const std::size_t height = std::min(end - begin, std::max<std::size_t>(8 * size, 1024));
  Buffer<double> values((size + targets.rows) * height);
  const Block columns{values.data(), size + targets.rows, height, height};
  Dense rows(std::min(kCopied, height), size);
  std::size_t filled = 0;
  for (std::size_t first = begin; first < end;) {
    for (std::size_t count = 0; (count = std::min({kCopied, end - first, height - filled})) > 0;) {
      executor.poll();
      const Block copy = rows.block().row_range(0, count);
      read_rows(matrix, first, copy);
      kernels::transpose(copy, columns.row_range(0, size).column_range(filled, count));
      for (std::size_t target = 0; target < targets.rows; ++target) {
        std::copy_n(&targets(target, first), count, &columns(size + target, filled));
      }
      first += count;
      filled += count;
    }
    kernels::triangularize(columns.column_range(0, filled), kept, threaded ? &executor : nullptr);
    filled = std::min(filled, kept);
  }
  return Dense(columns.column_range(0, filled));
}

}  // namespace

Dense householder_columns(const DataMatrix& matrix, ConstBlock targets, std::size_t kept,
                          Executor& executor) {
  const std::size_t size = matrix.columns();
  const std::size_t rows = matrix.rows();
  // Few columns give the threads nothing to share, so they take stretches of rows.
  const std::size_t parts =
      size > 256 ? 1 : std::min<std::size_t>(std::bit_floor(rows / (8 * size + 1024)), 32);
  if (parts <= 1) return fold_range(matrix, targets, kept, 0, rows, executor, true);
  Dense stacked(size + targets.rows, parts * kept);
  executor.for_each(parts, 1, [&](std::size_t part) {
    const Dense own = fold_range(matrix, targets, kept, part * rows / parts,
                                 (part + 1) * rows / parts, executor, false);
    for (std::size_t column = 0; column < own.rows; ++column) {
      std::ranges::copy(own.row(column), &stacked(column, part * kept));
    }
  });
  kernels::triangularize(stacked, kept, &executor);
  return Dense(stacked.block().column_range(0, kept));
}

}  // namespace lowdist::regress
