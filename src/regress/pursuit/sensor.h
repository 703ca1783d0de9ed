#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/executor.h"
#include "lowdist/basis_pursuit.h"

namespace lowdist::pursuit {

using Vector = std::vector<double>;

/// The real matrix A of a `Sensing`, which it borrows, as it does the executor.
class Sensor {
 public:
  virtual ~Sensor() = default;

  /// out = A x.
  virtual void apply(std::span<const double> x, std::span<double> out) = 0;
  /// out = A^T y.
  virtual void adjoint(std::span<const double> y, std::span<double> out) = 0;
  virtual void column(std::size_t index, std::span<double> out);
  /// Bounds the rounding error in each entry of A^T y.
  [[nodiscard]] virtual double rounding(std::span<const double> y) const = 0;

  std::size_t rows = 0;
  std::size_t columns = 0;
  bool dense = false;
  /// Dividing each row by its own leaves A better conditioned. Zero for a row of zeros.
  Vector row_sizes;
  double longest_row = 1.0;
};

/// Throws Error for a malformed matrix, or unless `y` has a finite value for each row.
std::unique_ptr<Sensor> make_sensor(const Sensing& sensing, std::span<const double> y,
                                    Executor& executor);

std::unique_ptr<Sensor> fourier_sensor(const PartialFourier& sensing, Executor& executor);

/// Throws Error unless `values` are `count` finite numbers.
void check_vector(std::span<const double> values, std::size_t count, std::string_view name,
                  Executor& executor);

}  // namespace lowdist::pursuit
