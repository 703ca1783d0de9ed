#include "kernels/values.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "kernels/sort.h"

namespace lowdist::kernels {
namespace {

constexpr Magnitudes kNoValues{0.0, kInfinity, true};

void check_shape(std::string_view name, std::size_t rows, std::size_t columns, std::size_t widest) {
  if (rows > kMaxRows) fail("{} has {} rows, but the limit is {}", name, rows, kMaxRows);
  if (columns == 0 || columns > widest) {
    fail("{} has {} columns, but it needs from 1 to {}", name, columns, widest);
  }
}

}  // namespace

void check_value(std::string_view name, std::size_t row, std::size_t column, double value) {
  if (std::isfinite(value)) return;
  fail("{}, row {}, column {}: {} is not a finite number. Fill it in or remove the row", name, row,
       column, std::isnan(value) ? "NaN" : fmt::format("{}", value));
}

Magnitudes merged(const Magnitudes& first, const Magnitudes& second) {
  return {std::max(first.largest, second.largest), std::min(first.least, second.least),
          first.finite && second.finite};
}

Magnitudes magnitudes(PointsView input, std::size_t begin, std::size_t end) {
  const std::size_t run = input.stride() == input.columns() ? end - begin : 1;
  Magnitudes all = kNoValues;
  for (std::size_t row = begin; row < end; row += run) {
    all = merged(all, input.visit([&](const auto* data) {
      return magnitudes(data + row * input.stride(), run * input.columns());
    }));
  }
  return all;
}

Magnitudes check_values(PointsView input, std::string_view name, Executor& executor) {
  check_shape(name, input.rows(), input.columns(), kMaxColumns);
  const std::size_t block = block_for(input.columns());
  std::vector<Magnitudes> blocks(divide_up(input.rows(), block));
  executor.for_blocks(input.rows(), block, [&](std::size_t begin, std::size_t end) {
    blocks[begin / block] = magnitudes(input, begin, end);
  });
  Magnitudes all = kNoValues;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    all = merged(all, blocks[index]);
    for (std::size_t cell = index * block * input.columns(); !all.finite; ++cell) {
      const std::size_t row = cell / input.columns();
      check_value(name, row, cell % input.columns(), input(row, cell % input.columns()));
    }
  }
  return all;
}

Magnitudes check_values(const SparseView& input, std::string_view name, Executor& executor) {
  check_shape(name, input.rows(), input.columns(), kMaxSparseColumns);
  const PointsView values = input.values();
  const Magnitudes all = magnitudes(values, 0, values.rows());
  for (std::size_t row = 0; row < input.rows(); ++row) {
    if (row % 1024 == 0) executor.poll();
    if (input.begin(row) > input.end(row) || input.end(row) > values.rows()) {
      fail("{}, row {}: its offsets are out of order, or past the {} stored values", name, row,
           values.rows());
    }
    for (std::size_t entry = input.begin(row), next = 0; entry < input.end(row); ++entry) {
      const std::size_t column = input.column(entry);
      if (column < next || column >= input.columns()) {
        fail("{}, row {}: its column numbers must ascend, and stay below {}", name, row,
             input.columns());
      }
      if (!all.finite) check_value(name, row, column, values(entry, 0));
      next = column + 1;
    }
  }
  return all;
}

std::vector<std::uint64_t> used_columns(const SparseView& input) {
  std::vector<std::uint64_t> columns;
  for (std::size_t row = 0; row < input.rows(); ++row) {
    for (std::size_t entry = input.begin(row); entry < input.end(row); ++entry) {
      columns.push_back(input.column(entry));
    }
  }
  sort(columns);
  return {columns.begin(), std::unique(columns.begin(), columns.end())};
}

}  // namespace lowdist::kernels
