#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/packing.h"
#include "regress/lowrank/operand.h"
#include "regress/lowrank/panel.h"
#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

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
    coarsest = kernels::has_fast_pairs() ? Precision::half : Precision::single;
    mean = std::move(column_means);
    // Ordinary data need no pass of their own to be checked and scaled.
    measure(1.0, executor);
    if (!(squares > 0x1p-20 && squares < 0x1p80)) {
      measure(unit_scale(regress::check_matrix(input, "A", executor).largest) * 0x1p10, executor);
    }
  }

  [[nodiscard]] Tall times(ConstBlock vectors, Executor& executor) const override {
    const Buffer<double> strips = Panel<Precision::full>::prepare(vectors, executor);
    Tall out(rows, vectors.columns);
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      for_panels<Precision::full>(begin, end, executor, [&](auto& panel, auto first, auto count) {
        panel.times(strips, out.block().row_range(first, count));
      });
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
    executor.for_blocks(rows, round_up(block_for(columns), kPanelRows), [&](auto begin, auto end) {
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
  void for_panels(std::size_t begin, std::size_t end, Executor& executor,
                  const Function& function) const {
    Panel<P> panel(columns);
    for (std::size_t first = begin; first < end; first += kPanelRows) {
      executor.poll();
      const std::size_t count = std::min(kPanelRows, end - first);
      pack_rows(first, count, panel.data(), Panel<P>::kWidth, Panel<P>::kStride, nullptr);
      function(panel, first, count);
    }
  }

  /// M^T W, where `weigh(panel, first, out)` writes the rows of W that go with a panel.
  template <Precision P, class Weigh>
  Tall add_up(std::size_t width, Executor& executor, const Weigh& weigh) const {
    using T = typename Panel<P>::Value;
    const std::size_t size = round_up(columns, kStrip<T>) * width;
    const std::size_t stride = round_up(width, kStrip<T>);
    std::vector<Buffer<T>> parts(divide_up(rows, stretch()));
    executor.for_blocks(rows, stretch(), [&](std::size_t begin, std::size_t end) {
      Buffer<T>& sums = parts[begin / stretch()] = Buffer<T>(size, T{0});
      Buffer<T> values(kPanelRows * stride);
      for_panels<P>(begin, end, executor, [&](auto& panel, auto first, std::size_t count) {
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

double unit_scale(double size) {
  return size > 0.0 ? std::ldexp(1.0, -std::max(std::ilogb(size), -1000)) : 1.0;
}

std::unique_ptr<Operand> dense_operand(const DataMatrix& matrix, bool transposed,
                                       std::vector<double> mean, Executor& executor) {
  return std::make_unique<DenseOperand>(matrix, transposed, std::move(mean), executor);
}

}  // namespace lowdist::lowrank
