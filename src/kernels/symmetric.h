#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::kernels {

/// A symmetric matrix in double precision, with both triangles stored.
struct Symmetric {
  explicit Symmetric(std::size_t rows) : size(rows), values(rows * rows) {}

  double& operator()(std::size_t row, std::size_t column) { return values[row * size + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return values[row * size + column];
  }
  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return {&values[index * size], size};
  }

  std::size_t size;
  std::vector<double> values;
};

/// The squared distances among some rows. It stays on the calling thread.
Symmetric key_matrix(const Rows& rows, std::span<const Id> ids, Executor& executor);

/// Multiplies a row-major matrix that has `matrix.size` rows.
std::vector<double> multiply(const Symmetric& matrix, std::span<const double> columns);

/// In ascending order. Each is within size * 2^-52 times the matrix's norm of the true one.
std::vector<double> eigenvalues(Symmetric matrix, Executor& executor);

/// True only if the matrix is positive definite in exact arithmetic. It is never false for one
/// that stays so when its diagonal shrinks by size^2 * 2^-48 of itself.
bool is_positive_definite(Symmetric matrix);

}  // namespace lowdist::kernels
