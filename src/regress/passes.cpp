#include "regress/passes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "core/fail.h"
#include "kernels/matvec.h"
#include "kernels/values.h"
#include "regress/panels.h"

namespace lowdist::regress {
namespace {

/// Keeps two threads' sums out of one cache line.
constexpr std::size_t kApart = 8;

/// The rows in each partial sum. There are up to 256 of those, within 8 MiB if two fit there.
std::size_t stretch_of(std::size_t count, std::size_t block, std::size_t size) {
  const std::size_t fitting = std::bit_floor((std::size_t{1} << 20) / (size + kApart));
  const std::size_t parts = std::clamp<std::size_t>(fitting, 2, 256);
  return std::max<std::size_t>(divide_up(divide_up(count, block), parts), 1) * block;
}

void panel_times(const DataMatrix& matrix, std::size_t first, std::span<const double> x,
                 std::span<double> out) {
  std::ranges::fill(out, matrix.has_intercept() ? x.back() : 0.0);
  if (const SparseView* rows = matrix.sparse()) {
    rows->values().visit([&](const auto* values) {
      for (std::size_t row = first; double& total : out) {
        double sum = total;
        for (std::size_t entry = rows->begin(row), end = rows->end(row); entry < end; ++entry) {
          sum += values[entry] * x[rows->column(entry)];
        }
        total = sum;
        ++row;
      }
    });
    return;
  }
  visit_panel(matrix, first, out.size(), [&](auto panel) {
    const std::size_t ahead = next_panel(matrix, out.size());
    if (by_rows(matrix)) {
      kernels::add_product(panel, x.data(), out.data(), ahead);
    } else {
      kernels::add_transposed_product(panel, x.data(), out.data(), ahead);
    }
  });
}

void add_panel_transposed(const DataMatrix& matrix, std::size_t first, std::span<const double> y,
                          std::span<double> sums) {
  if (matrix.has_intercept()) sums[matrix.stored_columns()] += std::reduce(y.begin(), y.end());
  if (const SparseView* rows = matrix.sparse()) {
    rows->values().visit([&](const auto* values) {
      for (std::size_t row = first; const double factor : y) {
        for (std::size_t entry = rows->begin(row), end = rows->end(row); entry < end; ++entry) {
          sums[rows->column(entry)] += values[entry] * factor;
        }
        ++row;
      }
    });
    return;
  }
  visit_panel(matrix, first, y.size(), [&](auto panel) {
    const std::size_t ahead = next_panel(matrix, y.size());
    if (by_rows(matrix)) {
      kernels::add_transposed_product(panel, y.data(), sums.data(), 2 * ahead);
    } else {
      kernels::add_product(panel, y.data(), sums.data(), ahead);
    }
  });
}

}  // namespace

void check_structure(const DataMatrix& matrix, std::string_view name, Executor& executor) {
  if (matrix.rows() == 0 || matrix.rows() > kMaxRows) {
    fail("{} has {} rows, but it needs from 1 to {}", name, matrix.rows(), kMaxRows);
  }
  if (matrix.columns() == 0 || matrix.columns() > kMaxColumns) {
    fail("{} has {} columns, but it needs from 1 to {}", name, matrix.columns(), kMaxColumns);
  }
  if (matrix.sparse() != nullptr) kernels::check_values(*matrix.sparse(), name, executor);
}

kernels::Magnitudes check_matrix(const DataMatrix& matrix, std::string_view name,
                                 Executor& executor) {
  check_structure(matrix, name, executor);
  const PointsView stored = matrix.stored();
  const std::size_t block = block_for(std::max<std::size_t>(stored.columns(), 1));
  std::vector<kernels::Magnitudes> blocks(divide_up(stored.rows(), block));
  executor.for_blocks(stored.rows(), block, [&](std::size_t begin, std::size_t end) {
    blocks[begin / block] = kernels::magnitudes(stored, begin, end);
  });
  const kernels::Magnitudes none{0.0, kInfinity, true};
  const auto all = std::accumulate(blocks.begin(), blocks.end(), none, kernels::merged);
  for (std::size_t row = 0; !all.finite; ++row) {
    if (row % 1024 == 0) executor.poll();
    matrix.for_entries(
        row, [&](auto column, double value) { kernels::check_value(name, row, column, value); });
  }
  return matrix.has_intercept() ? kernels::merged(all, {1.0, 1.0, true}) : all;
}

void check_target(const DataMatrix& matrix, std::span<const double> target, std::string_view name,
                  Executor& executor) {
  if (target.size() != matrix.rows()) {
    fail("{} has {} values, but A has {} rows", name, target.size(), matrix.rows());
  }
  kernels::check_values(PointsView(target.data(), target.size(), 1), name, executor);
}

void read_rows(const DataMatrix& matrix, std::size_t first, Block out) {
  const Block stored = out.column_range(0, matrix.stored_columns());
  if (const SparseView* rows = matrix.sparse()) {
    for (std::size_t row = 0; row < out.rows; ++row) std::ranges::fill(stored.row(row), 0.0);
    visit_entries(*rows, first, out.rows,
                  [&](auto index, auto column, double value) { out(index, column) = value; });
  } else if (by_rows(matrix)) {
    visit_panel(matrix, first, out.rows, [&](auto panel) {
      for (std::size_t row = 0; row < out.rows; ++row)
        std::ranges::copy(panel.row(row), &out(row, 0));
    });
  } else {
    visit_panel(matrix, first, out.rows, [&](auto panel) {
      constexpr std::size_t kLine = 8;
      for (std::size_t start = 0; start < stored.columns; start += kLine) {
        const std::size_t end = std::min(start + kLine, stored.columns);
        for (std::size_t next = end + kLine; next < std::min(end + 2 * kLine, stored.columns);
             ++next) {
          prefetch_bytes(panel.row(next).data(), panel.row(next).size_bytes());
        }
        for (std::size_t row = 0; row < out.rows; ++row) {
          for (std::size_t column = start; column < end; ++column) {
            out(row, column) = panel(column, row);
          }
        }
      }
    });
  }
  for (std::size_t row = 0; row < out.rows && matrix.has_intercept(); ++row) {
    out(row, stored.columns) = 1.0;
  }
}

Dense gather_rows(const DataMatrix& matrix, std::span<const Id> rows, Executor& executor) {
  Dense out(rows.size(), matrix.columns());
  executor.for_each(rows.size(), block_for(out.columns), [&](std::size_t index) {
    read_rows(matrix, rows[index], out.block().row_range(index, 1));
  });
  return out;
}

std::size_t rows_per_task(const DataMatrix& matrix) {
  const std::size_t entries = matrix.sparse() == nullptr
                                  ? matrix.columns()
                                  : 4 * (1 + matrix.stored().rows() / matrix.rows());
  return round_up(4 * block_for(entries + 4), 256);
}

Dense partial_sums(std::size_t count, std::size_t block, std::size_t size, Executor& executor,
                   const AddBlock& add) {
  const std::size_t stretch = stretch_of(count, block, size);
  Dense parts(divide_up(count, stretch), size + kApart);
  executor.for_blocks(count, stretch, [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = begin; first < end; first += block) {
      executor.poll();
      add(first, std::min(first + block, end), parts.row(begin / stretch).first(size));
    }
  });
  return parts;
}

std::vector<double> sum_blocks(std::size_t count, std::size_t block, std::size_t size,
                               Executor& executor, const AddBlock& add) {
  const Dense parts = partial_sums(count, block, size, executor, add);
  std::vector<double> total(size);
  for (std::size_t part = 0; part < parts.rows; ++part) {
    kernels::add_scaled(1.0, parts.row(part).first(size), total);
  }
  return total;
}

double sum_error(const DataMatrix& matrix, std::size_t size) {
  const std::size_t stretch = stretch_of(matrix.rows(), rows_per_task(matrix), size);
  return rounding(std::min(stretch, matrix.rows()) + divide_up(matrix.rows(), stretch));
}

void times(const DataMatrix& matrix, std::span<const double> x, std::span<double> out,
           Executor& executor) {
  const std::size_t panel = panel_rows(matrix);
  executor.for_blocks(matrix.rows(), rows_per_task(matrix), [&](auto begin, auto end) {
    for (std::size_t first = begin; first < end; first += panel) {
      panel_times(matrix, first, x, out.subspan(first, std::min(panel, end - first)));
    }
  });
}

std::vector<double> transposed_times(const DataMatrix& matrix, std::span<const double> y,
                                     Executor& executor) {
  const std::size_t panel = panel_rows(matrix);
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    for (std::size_t first = begin; first < end; first += panel) {
      add_panel_transposed(matrix, first, y.subspan(first, std::min(panel, end - first)), sums);
    }
  };
  return sum_blocks(matrix.rows(), rows_per_task(matrix), matrix.columns(), executor, add);
}

std::vector<double> round_trip(const DataMatrix& matrix, std::span<const double> x,
                               std::size_t totals, Executor& executor, const Reweigh& reweigh) {
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    Buffer<double> panel(panel_rows(matrix));
    for (std::size_t first = begin; first < end; first += panel.size()) {
      const std::span<double> values = panel.slice(0, std::min(panel.size(), end - first));
      panel_times(matrix, first, x, values);
      reweigh(first, values, sums.last(totals));
      add_panel_transposed(matrix, first, values, sums);
    }
  };
  return sum_blocks(matrix.rows(), rows_per_task(matrix), matrix.columns() + totals, executor, add);
}

}  // namespace lowdist::regress
