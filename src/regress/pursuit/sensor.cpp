#include "regress/pursuit/sensor.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/values.h"
#include "regress/lowrank/sampling.h"
#include "regress/passes.h"

namespace lowdist::pursuit {
namespace {

class MatrixSensor final : public Sensor {
 public:
  MatrixSensor(const DataMatrix& matrix, Executor& executor)
      : matrix_(matrix),
        executor_(executor),
        largest_(regress::check_matrix(matrix, "A", executor).largest) {
    rows = matrix.rows();
    columns = matrix.columns();
    dense = matrix.sparse() == nullptr;
    row_sizes = lowrank::row_lengths(matrix, executor);
    longest_row = std::ranges::max(row_sizes);
  }

  void apply(std::span<const double> x, std::span<double> out) override {
    regress::times(matrix_, x, out, executor_);
  }

  void adjoint(std::span<const double> y, std::span<double> out) override {
    std::ranges::copy(regress::transposed_times(matrix_, y, executor_), out.begin());
  }

  void column(std::size_t index, std::span<double> out) override {
    if (!dense || index == matrix_.stored_columns()) return Sensor::column(index, out);
    executor_.poll();
    const bool by_rows = matrix_.layout() == DataMatrix::Layout::rows;
    for (std::size_t row = 0; row < rows; ++row) {
      out[row] = by_rows ? matrix_.stored()(row, index) : matrix_.stored()(index, row);
    }
  }

  [[nodiscard]] double rounding(std::span<const double> y) const override {
    double sum = 0.0;
    for (std::size_t row = 0; row < rows; ++row)
      sum += std::abs(y[row]) * std::min(row_sizes[row], largest_);
    return static_cast<double>(rows + 2) * 0x1p-53 * sum;
  }

 private:
  DataMatrix matrix_;
  Executor& executor_;
  double largest_;
};

}  // namespace

void Sensor::column(std::size_t index, std::span<double> out) {
  Vector unit(columns);
  unit[index] = 1.0;
  apply(unit, out);
}

void check_vector(std::span<const double> values, std::size_t count, std::string_view name,
                  Executor& executor) {
  if (values.size() != count) fail("{} has {} values, but it needs {}", name, values.size(), count);
  kernels::check_values(PointsView(values.data(), count, 1), name, executor);
}

std::unique_ptr<Sensor> make_sensor(const Sensing& sensing, std::span<const double> y,
                                    Executor& executor) {
  if (const auto* matrix = std::get_if<DataMatrix>(&sensing)) {
    auto sensor = std::make_unique<MatrixSensor>(*matrix, executor);
    regress::check_target(*matrix, y, "y", executor);
    return sensor;
  }
  auto sensor = fourier_sensor(std::get<PartialFourier>(sensing), executor);
  if (y.size() != sensor->rows) {
    fail("y has {} complex values, but A has {} frequencies", static_cast<double>(y.size()) / 2.0,
         sensor->rows / 2);
  }
  kernels::check_values(PointsView(y.data(), y.size() / 2, 2), "y", executor);
  return sensor;
}

}  // namespace lowdist::pursuit
