#include "regress/residuals.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/buffer.h"
#include "kernels/twice.h"
#include "regress/panels.h"

namespace lowdist::regress {
namespace {

using kernels::Op;
using kernels::Twice;

/// Turns entries of A x into those of the residual, and returns their sum of squares.
double subtract_from(std::span<const double> target, std::size_t first, std::span<double> values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = (target.empty() ? 0.0 : target[first + index]) - values[index];
  }
  return kernels::inner(values, values);
}

/// For each vector, its gradient and then its sum of squares.
std::vector<double> round_trips(const DataMatrix& matrix, ConstBlock vectors,
                                const Targets& targets, Executor& executor) {
  constexpr std::size_t kRows = 128;
  const std::size_t size = matrix.columns();
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    const Block totals{sums.data(), vectors.rows, size + 1, size + 1};
    Buffer<double> copy(kRows * size);
    Buffer<double> products(vectors.rows * kRows);
    for (std::size_t first = begin; first < end; first += kRows) {
      const Block rows{copy.data(), std::min(kRows, end - first), size, size};
      const Block values{products.data(), vectors.rows, rows.rows, kRows};
      read_rows(matrix, first, rows);
      kernels::multiply(vectors, Op::plain, rows, Op::transposed, values);
      for (std::size_t index = 0; index < vectors.rows; ++index) {
        totals(index, size) += subtract_from(targets[index], first, values.row(index));
      }
      kernels::multiply(values, Op::plain, rows, Op::plain, totals.column_range(0, size), 1.0, 1.0);
    }
  };
  return sum_blocks(matrix.rows(), rows_per_task(matrix), vectors.rows * (size + 1), executor, add);
}

/// out += op(the `count` rows from `first` on) * vector.
void add_rows_twice(const DataMatrix& matrix, std::size_t first, std::size_t count, Op op,
                    Twice vector, Twice out) {
  const auto add_entry = [&](std::size_t row, std::size_t column, double value) {
    const std::size_t from = op == Op::plain ? column : row;
    const std::size_t to = op == Op::plain ? row : column;
    const double product = value * vector.high[from];
    out.add(to, product);
    out.low[to] += std::fma(value, vector.high[from], -product) + value * vector.low[from];
  };
  for (std::size_t row = 0; row < count && matrix.has_intercept(); ++row) {
    add_entry(row, matrix.stored_columns(), 1.0);
  }
  if (matrix.sparse() != nullptr) return visit_entries(*matrix.sparse(), first, count, add_entry);
  visit_panel(matrix, first, count, [&](auto panel) {
    const Op stored = (op == Op::plain) == by_rows(matrix) ? Op::plain : Op::transposed;
    kernels::add_product(panel, stored, vector, out, next_panel(matrix, count));
  });
}

}  // namespace

std::vector<Residual> residuals(const DataMatrix& matrix, ConstBlock vectors,
                                const Targets& targets, Executor& executor) {
  const std::size_t size = matrix.columns();
  std::vector<Residual> found;
  const auto keep = [&](std::span<const double> sums) {
    found.push_back({std::sqrt(sums[size]),
                     {sums.begin(), sums.end() - 1},
                     rounding(size),
                     sum_error(matrix, vectors.rows * (size + 1))});
  };
  if (vectors.rows >= 4 && matrix.sparse() == nullptr) {
    const std::vector<double> sums = round_trips(matrix, vectors, targets, executor);
    for (std::size_t index = 0; index < vectors.rows; ++index) {
      keep(std::span(sums).subspan(index * (size + 1), size + 1));
    }
    return found;
  }
  for (std::size_t index = 0; index < vectors.rows; ++index) {
    keep(
        round_trip(matrix, vectors.row(index), 1, executor, [&](auto first, auto values, auto sum) {
          sum[0] += subtract_from(targets[index], first, values);
        }));
  }
  return found;
}

Residual precise_residual(const DataMatrix& matrix, std::span<const double> x,
                          std::span<const double> target, Executor& executor) {
  const std::size_t size = matrix.columns();
  Dense negated(2, size);
  kernels::add_scaled(-1.0, x, negated.row(0));
  // The sums are the gradient's high parts, its low parts and the squared norm.
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    Dense panel(2, panel_rows(matrix));
    const Twice residual{&panel(0, 0), &panel(1, 0)};
    for (std::size_t first = begin; first < end; first += panel.columns) {
      const std::size_t count = std::min(panel.columns, end - first);
      std::copy_n(&target[first], count, residual.high);
      std::fill_n(residual.low, count, 0.0);
      add_rows_twice(matrix, first, count, Op::plain, {&negated(0, 0), &negated(1, 0)}, residual);
      for (std::size_t row = 0; row < count; ++row) {
        residual.add(row, std::exchange(residual.low[row], 0.0));
      }
      sums.back() += kernels::inner({residual.high, count}, {residual.high, count});
      add_rows_twice(matrix, first, count, Op::transposed, residual, {sums.data(), &sums[size]});
    }
  };
  const Dense parts =
      partial_sums(matrix.rows(), rows_per_task(matrix), 2 * size + 1, executor, add);
  Residual found{0.0, std::vector<double>(size), std::pow(2 * rounding(size + 8), 2),
                 std::pow(4 * sum_error(matrix, 2 * size + 1), 2)};
  std::vector<double> low(size);
  for (std::size_t part = 0; part < parts.rows; ++part) {
    for (std::size_t column = 0; column < size; ++column) {
      Twice{found.gradient.data(), low.data()}.add(column, parts(part, column));
      low[column] += parts(part, size + column);
    }
    found.norm += parts(part, 2 * size);
  }
  kernels::add_scaled(1.0, low, found.gradient);
  found.norm = std::sqrt(found.norm);
  return found;
}

}  // namespace lowdist::regress
