#include "kernels/gram.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/buffer.h"
#include "regress/panels.h"
#include "regress/passes.h"

namespace lowdist::regress {
namespace {

using kernels::kGramBand;
using kernels::kGramRows;

/// With more columns, the threads share one sum and take bands of it.
constexpr std::size_t kMostPrivateColumns = 256;

void add_sparse_gram(const DataMatrix& matrix, std::span<const double> weights, std::size_t begin,
                     std::size_t end, Block upper) {
  std::vector<std::pair<std::size_t, double>> entries;
  for (std::size_t row = begin; row < end; ++row) {
    entries.clear();
    matrix.for_entries(row,
                       [&](auto column, double value) { entries.emplace_back(column, value); });
    for (auto left = entries.begin(); left != entries.end(); ++left) {
      const double factor = left->second * (weights.empty() ? 1.0 : weights[row]);
      double* sums = &upper(left->first, 0);
      for (auto right = left; right != entries.end(); ++right) {
        sums[right->first] += factor * right->second;
      }
    }
  }
}

/// Packs `count` rows from `first` on, each times the root of its weight.
void pack_rows(const DataMatrix& matrix, std::span<const double> weights, std::size_t first,
               std::size_t count, double* packed) {
  double roots[kGramRows];
  for (std::size_t row = 0; row < count && !weights.empty(); ++row) {
    roots[row] = std::sqrt(weights[first + row]);
  }
  const double* scales = weights.empty() ? nullptr : roots;
  if (by_rows(matrix) && !matrix.is_float() && !matrix.has_intercept()) {
    visit_panel(matrix, first, count, [&](auto panel) {
      if constexpr (std::is_same_v<decltype(panel), ConstBlock>) {
        kernels::pack_for_gram(panel, scales, next_panel(matrix, panel_rows(matrix) / 2), packed);
      }
    });
    return;
  }
  const std::size_t size = matrix.columns();
  Buffer<double> copy(count * size);
  read_rows(matrix, first, {copy.data(), count, size, size});
  kernels::pack_for_gram({copy.data(), count, size, size}, scales, 0, packed);
}

void add_dense_gram(const DataMatrix& matrix, std::span<const double> weights, std::size_t begin,
                    std::size_t end, Block upper) {
  Buffer<double> packed(kernels::packed_gram_size(upper.columns));
  for (std::size_t first = begin; first < end; first += kGramRows) {
    const std::size_t count = std::min(kGramRows, end - first);
    pack_rows(matrix, weights, first, count, packed.data());
    for (std::size_t column = 0; column < upper.columns; column += kGramBand) {
      kernels::add_gram_band(packed.data(), count, column, upper);
    }
  }
}

void add_gram_by_bands(const DataMatrix& matrix, std::span<const double> weights, Block upper,
                       Executor& executor) {
  constexpr std::size_t kPanels = 8;
  const std::size_t each = kernels::packed_gram_size(upper.columns);
  const std::size_t bands = divide_up(upper.columns, kGramBand);
  Buffer<double> packed(kPanels * each);
  for (std::size_t first = 0; first < matrix.rows(); first += kPanels * kGramRows) {
    const std::size_t count = std::min(kPanels * kGramRows, matrix.rows() - first);
    executor.for_blocks(count, kGramRows, [&](std::size_t begin, std::size_t end) {
      pack_rows(matrix, weights, first + begin, end - begin, &packed[begin / kGramRows * each]);
    });
    executor.for_each(bands, 1, [&](std::size_t task) {  // The tallest band first.
      for (std::size_t begin = 0; begin < count; begin += kGramRows) {
        kernels::add_gram_band(&packed[begin / kGramRows * each],
                               std::min(kGramRows, count - begin), (bands - 1 - task) * kGramBand,
                               upper);
      }
    });
  }
}

}  // namespace

Dense gram(const DataMatrix& matrix, std::span<const double> weights, Executor& executor) {
  const std::size_t size = matrix.columns();
  Dense total(size, size);
  if (matrix.sparse() == nullptr && size > kMostPrivateColumns) {
    add_gram_by_bands(matrix, weights, total, executor);
  } else {
    const auto add_rows = matrix.sparse() == nullptr ? add_dense_gram : add_sparse_gram;
    const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
      add_rows(matrix, weights, begin, end, {sums.data(), size, size, size});
    };
    total.values = sum_blocks(matrix.rows(), rows_per_task(matrix), size * size, executor, add);
  }
  kernels::mirror(total);
  return total;
}

double gram_error(const DataMatrix& matrix) {
  const std::size_t size = matrix.columns();
  if (matrix.sparse() != nullptr) return sum_error(matrix, size * size);
  const double shared = rounding(kGramRows + matrix.rows() / kGramRows);
  return size > kMostPrivateColumns ? shared : std::min(2 * shared, sum_error(matrix, size * size));
}

}  // namespace lowdist::regress
