#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/packing.h"
#include "regress/lowrank/operand.h"
#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

/// Rows are packed into strips a panel at a time, and the panel serves both halves of a round trip.
/// The tiles of every kernel set divide it.
constexpr std::size_t kPanel = 96;
constexpr std::size_t kTile = 24;

template <class T>
class Panel {
 public:
  explicit Panel(std::size_t columns)
      : columns_(columns), strips_(divide_up(columns, kStrip<T>) * kStride) {}

  /// One row more than is needed, so that a row's strips fall in different sets of the cache.
  static constexpr std::size_t kStride = (kPanel + 1) * kStrip<T>;

  [[nodiscard]] T* data() { return strips_.data(); }

  /// out = panel * vectors, which are laid out by `to_strips`.
  void times(const Buffer<T>& vectors, kernels::BlockOf<T> out) const {
    std::fill_n(out.data, out.rows * out.stride, T{0});
    for (std::size_t first = 0; first < columns_; first += kStrip<T>) {
      for (std::size_t vector = 0; vector < out.columns; vector += kStrip<T>) {
        kernels::add_products(
            kernels::StripProduct<T>{.factors = &strips_[first / kStrip<T> * kStride],
                                     .factor_stride = kStrip<T>,
                                     .rows = out.rows,
                                     .strips = &vectors[vector * columns_ + first * kStrip<T>],
                                     .count = std::min(kStrip<T>, columns_ - first),
                                     .sums = out.data + vector,
                                     .sum_stride = out.stride});
      }
    }
  }

  /// Adds weights * panel to `sums`, which has every row's first strip, then its second.
  void add_weighted(kernels::BlockOf<const T> weights, T* sums) const {
    for (std::size_t strip = 0; strip * kStrip<T> < columns_; ++strip) {
      kernels::add_products(
          kernels::StripProduct<T>{.factors = weights.data,
                                   .factor_stride = weights.stride,
                                   .rows = weights.rows,
                                   .strips = &strips_[strip * kStride],
                                   .count = weights.columns,
                                   .sums = sums + strip * weights.rows * kStrip<T>,
                                   .sum_stride = kStrip<T>});
    }
  }

 private:
  std::size_t columns_;
  Buffer<T> strips_;
};

DataMatrix transpose_of(const DataMatrix& matrix) {
  return matrix.layout() == DataMatrix::Layout::rows ? DataMatrix::by_columns(matrix.stored())
                                                     : DataMatrix(matrix.stored());
}

class DenseOperand final : public Operand {
 public:
  DenseOperand(const DataMatrix& input, bool transpose, std::vector<double> column_means,
               Executor& executor)
      : matrix_(transpose ? transpose_of(input) : input) {
    rows = matrix_.rows();
    columns = matrix_.columns();
    transposed = transpose;
    mean = std::move(column_means);
    // Ordinary data need no pass of their own to be checked and scaled.
    measure(1.0, executor);
    if (!(squares > 0x1p-20 && squares < 0x1p80)) {
      measure(unit_scale(regress::check_matrix(input, "A", executor).largest) * 0x1p10, executor);
    }
  }

  [[nodiscard]] Tall times(ConstBlock vectors, Executor& executor) const override {
    const Buffer<double> strips = to_strips<double>(vectors, executor);
    Tall out(rows, vectors.columns);
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      for_panels<double>(begin, end, executor, [&](const auto& panel, auto first, auto count) {
        panel.times(strips, out.block().row_range(first, count));
      });
    });
    return out;
  }

  [[nodiscard]] Tall transposed_times(ConstBlock vectors, Executor& executor) const override {
    return add_up<double>(vectors.columns, executor, [&](const auto&, auto first, Block weights) {
      for (std::size_t row = 0; row < weights.rows; ++row) {
        std::ranges::copy(vectors.row(first + row), weights.row(row).begin());
      }
    });
  }

  [[nodiscard]] Tall round_trip(ConstBlock vectors, Precision precision,
                                Executor& executor) const override {
    return precision == Precision::single ? round_trip_in<float>(vectors, executor)
                                          : round_trip_in<double>(vectors, executor);
  }

  void read(std::size_t first, Block out) const override {
    pack_rows(first, out.rows, out.data, out.stride, kStrip<double>, nullptr);
  }

 private:
  void measure(double factor, Executor& executor) {
    scale = factor;
    centre_.assign(columns, 0.0);
    offsets_.assign(transposed ? mean.size() : 0, 0.0);
    std::ranges::transform(mean, (transposed ? offsets_ : centre_).begin(),
                           [&](double value) { return value * scale; });
    row_squares.resize(rows);
    executor.for_blocks(rows, round_up(block_for(columns), kTile), [&](auto begin, auto end) {
      Tall unused(1, columns);
      pack_rows(begin, end - begin, unused.block().data, 0, kStrip<double>, &row_squares[begin]);
    });
    squares = static_cast<double>(std::accumulate(row_squares.begin(), row_squares.end(), 0.0L));
  }

  template <class T>
  void pack_rows(std::size_t first, std::size_t count, T* out, std::size_t row_stride,
                 std::size_t strip_stride, double* sums) const {
    const auto pack_row = [&]<class Source>(std::size_t row, const Source* values) {
      const double sum = kernels::pack(kernels::Packing<Source, T>{
          values, columns, scale, centre_.data(), offsets_.empty() ? 0.0 : offsets_[first + row],
          out + row * row_stride, strip_stride});
      if (sums != nullptr) sums[row] = sum;
    };
    if (matrix_.layout() == DataMatrix::Layout::rows) {
      const PointsView stored = matrix_.stored();
      stored.visit([&](const auto* data) {
        for (std::size_t row = 0; row < count; ++row)
          pack_row(row, data + (first + row) * stored.stride());
      });
      return;
    }
    Tall copy(std::min(count, 2 * kTile), columns);
    for (std::size_t done = 0; done < count; done += 2 * kTile) {
      const Block some = copy.block().row_range(0, std::min(2 * kTile, count - done));
      regress::read_rows(matrix_, first + done, some);
      for (std::size_t row = 0; row < some.rows; ++row) pack_row(done + row, &some(row, 0));
    }
  }

  /// Rows per task. A task's sums are as large as `width` rows, so it needs many more than that.
  [[nodiscard]] std::size_t stretch() const {
    return round_up(std::max(divide_up(rows, 32), std::min(divide_up(rows, 2), 12 * kPanel)),
                    kPanel);
  }

  template <class T, class Function>
  void for_panels(std::size_t begin, std::size_t end, Executor& executor,
                  const Function& function) const {
    Panel<T> panel(columns);
    for (std::size_t first = begin; first < end; first += kPanel) {
      executor.poll();
      const std::size_t count = std::min(kPanel, end - first);
      pack_rows(first, count, panel.data(), kStrip<T>, Panel<T>::kStride, nullptr);
      function(panel, first, count);
    }
  }

  /// M^T W, where `weigh(panel, first, out)` writes the rows of W that go with a panel.
  template <class T, class Weigh>
  Tall add_up(std::size_t width, Executor& executor, const Weigh& weigh) const {
    const std::size_t size = round_up(columns, kStrip<T>) * width;
    const std::size_t stride = round_up(width, kStrip<T>);
    std::vector<Buffer<T>> parts(divide_up(rows, stretch()));
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      Buffer<T>& sums = parts[begin / stretch()] = Buffer<T>(size, T{0});
      Buffer<T> by_row(kPanel * stride);
      Buffer<T> by_vector(width * kPanel);
      for_panels<T>(begin, end, executor, [&](const auto& panel, auto first, std::size_t count) {
        weigh(panel, first, kernels::BlockOf<T>{by_row.data(), count, width, stride});
        for (std::size_t vector = 0; vector < width; ++vector) {
          for (std::size_t row = 0; row < count; ++row) {
            by_vector[vector * kPanel + row] = by_row[row * stride + vector];
          }
        }
        panel.add_weighted({by_vector.data(), width, count, kPanel}, sums.data());
      });
    });
    Tall out(columns, width);
    executor.for_blocks(columns, kStrip<T>, [&](std::size_t begin, std::size_t end) {
      std::vector<double> total(width * kStrip<T>);
      for (const Buffer<T>& part : parts) {
        std::ranges::transform(total, part.slice(begin * width, total.size()), total.begin(),
                               std::plus());
      }
      kernels::transpose({total.data(), width, end - begin, kStrip<T>},
                         out.block().row_range(begin, end - begin));
    });
    return out;
  }

  template <class T>
  Tall round_trip_in(ConstBlock vectors, Executor& executor) const {
    const Buffer<T> strips = to_strips<T>(vectors, executor);
    return add_up<T>(vectors.columns, executor,
                     [&](const auto& panel, auto, auto out) { panel.times(strips, out); });
  }

  DataMatrix matrix_;
  std::vector<double> centre_;   ///< What each column of M loses.
  std::vector<double> offsets_;  ///< What each row of M loses, if anything.
};

}  // namespace

double unit_scale(double size) {
  return size > 0.0 ? std::ldexp(1.0, -std::max(std::ilogb(size), -1000)) : 1.0;
}

std::unique_ptr<Operand> dense_operand(const DataMatrix& matrix, bool transposed,
                                       std::vector<double> mean, Executor& executor) {
  return std::make_unique<DenseOperand>(matrix, transposed, std::move(mean), executor);
}

}  // namespace lowdist::lowrank
