#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "kernels/packing.h"
#include "regress/lowrank/operand.h"
#include "regress/lowrank/panel.h"
#include "regress/panels.h"
#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

/// out = rows * the vectors in `strips`, while `upcoming` is prefetched. Unlike a Panel's, these
/// sums stay in registers for many terms.
void multiply_rows(ConstBlock rows, const Buffer<double>& strips, Block out,
                   std::span<const std::byte> upcoming) {
  constexpr std::size_t kWidth = kStrip<double>;
  constexpr std::size_t kDepth = 1024;  // So many terms of both factors stay in the cache.
  std::fill_n(out.data, out.rows * out.stride, 0.0);
  const std::size_t each = upcoming.size() / (rows.columns * divide_up(out.columns, kWidth));
  for (std::size_t first = 0; first < rows.columns; first += kDepth) {
    const std::size_t count = std::min(kDepth, rows.columns - first);
    for (std::size_t vector = 0; vector < out.columns; vector += kWidth) {
      kernels::add_products(
          kernels::StripProduct<double>{.factors = rows.data + first,
                                        .factor_stride = rows.stride,
                                        .rows = rows.rows,
                                        .strips = &strips[vector * rows.columns + first * kWidth],
                                        .count = count,
                                        .sums = out.data + vector,
                                        .sum_stride = out.stride,
                                        .width = std::min(kWidth, out.columns - vector),
                                        .upcoming = upcoming.first(each * count)});
      upcoming = upcoming.subspan(each * count);
    }
  }
}

/// Hands a finished task's panel to the next, since fresh pages cost as much as filling them.
template <Precision P>
class PanelPool {
 public:
  Panel<P> take(std::size_t columns) {
    if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
      Panel<P> panel = std::move(spare_.back());
      spare_.pop_back();
      return panel;
    }
    return Panel<P>(columns);
  }

  void give_back(Panel<P> panel) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(std::move(panel));
  }

 private:
  std::mutex mutex_;
  std::vector<Panel<P>> spare_;
};

class DenseOperand final : public Operand {
 public:
  DenseOperand(const DataMatrix& input, bool transpose, bool center, Executor& executor)
      : matrix_(transpose ? regress::transpose_of(input) : input) {
    rows = matrix_.rows();
    columns = matrix_.columns();
    transposed = transpose;
    coarsest = kernels::has_fast_pairs() ? Precision::half : Precision::single;
    // Ordinary data need no pass of their own to be centred, checked and scaled.
    if (center && !transposed && measure_with_mean(executor)) return;
    if (center) mean = column_means(input, executor);
    measure(1.0, executor);
    if (!is_in_range()) {
      measure(unit_scale(regress::check_matrix(input, "A", executor).largest) * 0x1p10, executor);
    }
  }

  [[nodiscard]] Tall times(ConstBlock vectors, Executor& executor) const override {
    constexpr std::size_t kRows = 24;
    const Buffer<double> strips = to_strips<double>(vectors, columns, executor);
    Tall out(rows, vectors.columns);
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      Tall some(kRows, columns);
      for (std::size_t first = begin; first < end; first += kRows) {
        executor.poll();
        const std::size_t count = std::min(kRows, end - first);
        read(first, some.block().row_range(0, count));
        multiply_rows(some.block().row_range(0, count), strips, out.block().row_range(first, count),
                      bytes_of(first + count, std::min(kRows, end - first - count)));
      }
    });
    return out;
  }

  [[nodiscard]] Tall transposed_times(ConstBlock vectors, Executor& executor) const override {
    return add_up<Precision::full>(
        vectors.columns, executor, [&](const auto&, auto first, Block weights) {
          for (std::size_t row = 0; row < weights.rows; ++row) {
            std::ranges::copy(vectors.row(first + row), weights.row(row).begin());
          }
        });
  }

  [[nodiscard]] Tall round_trip(ConstBlock vectors, Precision precision,
                                Executor& executor) const override {
    if (precision == Precision::half) return round_trip_in<Precision::half>(vectors, executor);
    if (precision == Precision::single) return round_trip_in<Precision::single>(vectors, executor);
    return round_trip_in<Precision::full>(vectors, executor);
  }

  void read(std::size_t first, Block out) const override {
    pack_rows(first, out.rows, out.data, out.stride, kStrip<double>, [](auto...) {});
  }

 private:
  [[nodiscard]] bool is_in_range() const { return squares > 0x1p-20 && squares < 0x1p80; }

  /// Measures about the mean of a few rows, and then moves to the true one. Returns false if that
  /// cancels too much, or the values need scaling.
  bool measure_with_mean(Executor& executor) {
    std::vector<Id> few(std::min(rows, std::size_t{256}));
    for (std::size_t index = 0; index < few.size(); ++index) {
      few[index] = static_cast<Id>(index * rows / few.size());
    }
    const Dense sample = regress::gather_rows(matrix_, few, executor);
    mean = column_means(PointsView(sample.values.data(), sample.rows, columns), executor);
    const std::vector<double> sums = measure(1.0, executor, columns);
    const auto count = static_cast<double>(rows);
    double excess = 0.0;
    for (std::size_t column = 0; column < columns; ++column) {
      mean[column] += sums[column] / count;
      const double shift = mean[column] - centre_[column];
      excess += shift * (2.0 * sums[column] - count * shift);
    }
    centre_ = mean;
    squares -= excess;
    return is_in_range() && 16.0 * excess <= squares;
  }

  /// Sets the scale, the centre and the squares. Returns the sums of M's first `summed` columns.
  std::vector<double> measure(double factor, Executor& executor, std::size_t summed = 0) {
    scale = factor;
    centre_.assign(columns, 0.0);
    offsets_.assign(transposed ? mean.size() : 0, 0.0);
    std::ranges::transform(mean, (transposed ? offsets_ : centre_).begin(),
                           [&](double value) { return value * scale; });
    row_squares.resize(rows);
    const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
      Tall last(1, columns);
      pack_rows(begin, end - begin, last.block().data, 0, kStrip<double>,
                [&](std::size_t row, double sum) {
                  row_squares[row] = sum;
                  if (summed > 0) kernels::add_scaled(1.0, last.block().row(0).first(summed), sums);
                });
    };
    auto sums = regress::sum_blocks(rows, 2 * kPanelRows, summed, executor, add);
    squares = static_cast<double>(std::accumulate(row_squares.begin(), row_squares.end(), 0.0L));
    return sums;
  }

  /// The memory of some rows, if they lie side by side.
  [[nodiscard]] std::span<const std::byte> bytes_of(std::size_t first, std::size_t count) const {
    const PointsView stored = matrix_.stored();
    if (matrix_.layout() != DataMatrix::Layout::rows || stored.stride() != columns) return {};
    return stored.visit([&](const auto* data) {
      return std::as_bytes(std::span(data + first * columns, count * columns));
    });
  }

  /// Calls `packed(row, squares)` after each row.
  template <class T, class Packed>
  void pack_rows(std::size_t first, std::size_t count, T* out, std::size_t row_stride,
                 std::size_t strip_stride, const Packed& packed) const {
    const auto pack_row = [&]<class Source>(std::size_t row, const Source* values) {
      const double sum = kernels::pack(kernels::Packing<Source, T>{
          values, columns, scale, centre_.data(), offsets_.empty() ? 0.0 : offsets_[first + row],
          out + row * row_stride, strip_stride});
      packed(first + row, sum);
    };
    if (matrix_.layout() == DataMatrix::Layout::rows) {
      const PointsView stored = matrix_.stored();
      stored.visit([&](const auto* data) {
        for (std::size_t row = 0; row < count; ++row)
          pack_row(row, data + (first + row) * stored.stride());
      });
      return;
    }
    Tall copy(std::min(count, kPanelRows), columns);
    for (std::size_t done = 0; done < count; done += kPanelRows) {
      const Block some = copy.block().row_range(0, std::min(kPanelRows, count - done));
      regress::read_rows(matrix_, first + done, some);
      for (std::size_t row = 0; row < some.rows; ++row) pack_row(done + row, &some(row, 0));
    }
  }

  /// Rows per task. A task's sums are as large as `width` rows, so it needs many more than that.
  [[nodiscard]] std::size_t stretch() const {
    return round_up(std::max(divide_up(rows, 32), std::min(divide_up(rows, 2), 12 * kPanelRows)),
                    kPanelRows);
  }

  template <Precision P, class Function>
  void for_panels(PanelPool<P>& pool, std::size_t begin, std::size_t end, Executor& executor,
                  const Function& function) const {
    Panel<P> panel = pool.take(columns);
    for (std::size_t first = begin; first < end; first += kPanelRows) {
      executor.poll();
      const std::size_t count = std::min(kPanelRows, end - first);
      pack_rows(first, count, panel.data(), Panel<P>::kWidth, Panel<P>::kStride, [](auto...) {});
      panel.expect(bytes_of(first + count, std::min(kPanelRows, end - first - count)));
      function(panel, first, count);
    }
    pool.give_back(std::move(panel));
  }

  /// M^T W, where `weigh(panel, first, out)` writes the rows of W that go with a panel.
  template <Precision P, class Weigh>
  Tall add_up(std::size_t width, Executor& executor, const Weigh& weigh) const {
    using T = typename Panel<P>::Value;
    const std::size_t size = round_up(columns, kStrip<T>) * width;
    const std::size_t stride = round_up(width, kStrip<T>);
    PanelPool<P> pool;
    std::vector<Buffer<T>> parts(divide_up(rows, stretch()));
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      Buffer<T>& sums = parts[begin / stretch()] = Buffer<T>(size, T{0});
      Buffer<T> values(kPanelRows * stride);
      for_panels(pool, begin, end, executor, [&](auto& panel, auto first, std::size_t count) {
        const kernels::BlockOf<T> weights{values.data(), count, width, stride};
        weigh(panel, first, weights);
        panel.add_weighted(weights, sums.data());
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

  template <Precision P>
  Tall round_trip_in(ConstBlock vectors, Executor& executor) const {
    const auto strips = Panel<P>::prepare(vectors, executor);
    return add_up<P>(vectors.columns, executor,
                     [&](auto& panel, auto, auto out) { panel.times(strips, out); });
  }

  DataMatrix matrix_;
  std::vector<double> centre_;   ///< What each column of M loses.
  std::vector<double> offsets_;  ///< What each row of M loses, if anything.
};

}  // namespace

std::vector<double> column_means(const DataMatrix& matrix, Executor& executor) {
  const std::vector<double> shares(matrix.rows(), 1.0 / static_cast<double>(matrix.rows()));
  return regress::transposed_times(matrix, shares, executor);
}

double unit_scale(double size) {
  return size > 0.0 ? std::ldexp(1.0, -std::max(std::ilogb(size), -1000)) : 1.0;
}

std::unique_ptr<Operand> dense_operand(const DataMatrix& matrix, bool transposed, bool center,
                                       Executor& executor) {
  return std::make_unique<DenseOperand>(matrix, transposed, center, executor);
}

}  // namespace lowdist::lowrank
