#include <algorithm>
#include <numeric>
#include <utility>

#include "regress/lowrank/operand.h"
#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

/// Compressed rows. Row i stands for its entries less `shifts[i]` times the other side's shifts.
struct Side {
  [[nodiscard]] std::size_t rows() const { return shifts.size(); }

  std::vector<std::size_t> offsets;
  Buffer<Id> indices;
  Buffer<double> values;
  std::vector<double> shifts;
  bool centred = false;
};

Side compress(const DataMatrix& matrix, bool by_columns, double scale, Executor& executor) {
  Side side;
  side.shifts.resize(by_columns ? matrix.columns() : matrix.rows());
  const auto for_entries = [&](const auto& function) {
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      if (row % 1024 == 0) executor.poll();
      matrix.for_entries(row, [&](std::size_t column, double value) {
        function(by_columns ? column : row, by_columns ? row : column, value);
      });
    }
  };
  // Each line's count goes two places on, so that filling it leaves its end one place on.
  side.offsets.resize(side.rows() + 2);
  for_entries([&](std::size_t line, std::size_t, double) { ++side.offsets[line + 2]; });
  std::partial_sum(side.offsets.begin(), side.offsets.end(), side.offsets.begin());
  side.indices = Buffer<Id>(side.offsets.back());
  side.values = Buffer<double>(side.offsets.back());
  for_entries([&](std::size_t line, std::size_t index, double value) {
    const std::size_t entry = side.offsets[line + 1]++;
    side.indices[entry] = static_cast<Id>(index);
    side.values[entry] = value * scale;
  });
  return side;
}

/// out = side * in, for one strip of vectors whose rows in `in` are adjacent.
void strip_times(const Side& side, const Side& other, ConstBlock in, Block out,
                 Executor& executor) {
  const Dense shifted = side.centred
                            ? cross({other.shifts.data(), other.rows(), 1, 1}, in, executor)
                            : Dense(1, in.columns);
  const std::size_t block = block_for(4 + side.values.size() / side.rows());
  executor.for_each(side.rows(), std::min<std::size_t>(block, 2048), [&](std::size_t row) {
    std::ranges::transform(shifted.values, &out(row, 0),
                           [shift = side.shifts[row]](double sum) { return -shift * sum; });
    const std::size_t first = side.offsets[row];
    if (first == side.offsets[row + 1]) return;
    kernels::add_products(kernels::StripProduct<double>{.factors = &side.values[first],
                                                        .factor_stride = 0,
                                                        .rows = 1,
                                                        .strips = in.data,
                                                        .count = side.offsets[row + 1] - first,
                                                        .sums = &out(row, 0),
                                                        .sum_stride = 0,
                                                        .picks = &side.indices[first]});
  });
}

/// Calls `function(in, out)` for each strip of the vectors and of a result with so many rows.
template <class Function>
Tall by_strips(ConstBlock vectors, std::size_t rows, Executor& executor, const Function& function) {
  constexpr std::size_t kWidth = kStrip<double>;
  Tall out(rows, vectors.columns);
  for (std::size_t first = 0; first < vectors.columns; first += kWidth) {
    const ConstBlock some = vectors.column_range(first, std::min(kWidth, vectors.columns - first));
    const Buffer<double> strip = to_strips<double>(some, some.rows, executor);
    function(ConstBlock{strip.data(), some.rows, kWidth, kWidth},
             out.block().column_range(first, kWidth));
  }
  return out;
}

/// Keeps the entries both by rows and by columns, so that each product writes a row from one task.
class SparseOperand final : public Operand {
 public:
  SparseOperand(const DataMatrix& input, bool transpose, bool center, Executor& executor) {
    if (center) mean = column_means(input, executor);
    scale = unit_scale(regress::check_matrix(input, "A", executor).largest);
    executor.for_each(2, 1, [&](std::size_t index) {
      (index == 0 ? rows_ : columns_) = compress(input, index == 1, scale, executor);
    });
    rows_.centred = columns_.centred = !mean.empty();
    std::ranges::fill(rows_.shifts, 1.0);
    std::ranges::transform(mean, columns_.shifts.begin(),
                           [&](double value) { return value * scale; });
    if (center) centre_full_columns();
    long double total = 0.0;
    for (std::size_t column = 0; column < columns_.rows(); ++column) {
      const double shift = columns_.shifts[column];
      const std::size_t count = columns_.offsets[column + 1] - columns_.offsets[column];
      total += static_cast<double>(rows_.rows() - count) * shift * shift;
      for (const double value : columns_.values.slice(columns_.offsets[column], count)) {
        total += (value - shift) * (value - shift);
      }
    }
    squares = static_cast<double>(total);
    sparse = true;
    transposed = transpose;
    if (transposed) std::swap(rows_, columns_);
    rows = rows_.rows();
    columns = columns_.rows();
  }

  [[nodiscard]] Tall times(ConstBlock vectors, Executor& executor) const override {
    return by_strips(vectors, rows, executor, [&](ConstBlock in, Block out) {
      strip_times(rows_, columns_, in, out, executor);
    });
  }

  [[nodiscard]] Tall transposed_times(ConstBlock vectors, Executor& executor) const override {
    return by_strips(vectors, columns, executor, [&](ConstBlock in, Block out) {
      strip_times(columns_, rows_, in, out, executor);
    });
  }

  [[nodiscard]] Tall round_trip(ConstBlock vectors, Precision, Executor& executor) const override {
    Tall between(rows, kStrip<double>);
    return by_strips(vectors, columns, executor, [&](ConstBlock in, Block out) {
      strip_times(rows_, columns_, in, between, executor);
      strip_times(columns_, rows_, between, out, executor);
    });
  }

  void read(std::size_t first, Block out) const override {
    for (std::size_t row = first; row < first + out.rows; ++row) {
      const std::span<double> values = out.row(row - first);
      std::ranges::transform(columns_.shifts, values.begin(),
                             [&](double shift) { return -shift * rows_.shifts[row]; });
      for (std::size_t entry = rows_.offsets[row]; entry < rows_.offsets[row + 1]; ++entry) {
        values[rows_.indices[entry]] += rows_.values[entry];
      }
    }
  }

 private:
  /// A column without a zero may lie far from 0 for its spread, and then its products would cancel.
  void centre_full_columns() {
    const auto is_full = [&](std::size_t column) {
      return columns_.offsets[column + 1] - columns_.offsets[column] == rows_.rows();
    };
    for (std::size_t entry = 0; entry < rows_.values.size(); ++entry) {
      const Id column = rows_.indices[entry];
      if (is_full(column)) rows_.values[entry] -= columns_.shifts[column];
    }
    for (std::size_t column = 0; column < columns_.rows(); ++column) {
      if (!is_full(column)) continue;
      const double shift = std::exchange(columns_.shifts[column], 0.0);
      for (double& value : columns_.values.slice(columns_.offsets[column], rows_.rows()))
        value -= shift;
    }
  }

  Side rows_;
  Side columns_;
};

}  // namespace

std::unique_ptr<Operand> sparse_operand(const DataMatrix& matrix, bool transposed, bool center,
                                        Executor& executor) {
  return std::make_unique<SparseOperand>(matrix, transposed, center, executor);
}

}  // namespace lowdist::lowrank
