// Row-major linear algebra in double precision, on BLAS and LAPACK. Every function stays on the
// calling thread, provided that a SerialBlas exists.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/serial_blas.h"

namespace lowdist::kernels {

/// A borrowed part of a row-major matrix.
template <class T>
struct BlockOf {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  T& operator()(std::size_t row, std::size_t column) const { return data[row * stride + column]; }
  [[nodiscard]] std::span<T> row(std::size_t index) const {
    return {data + index * stride, columns};
  }
  [[nodiscard]] BlockOf row_range(std::size_t first, std::size_t count) const {
    return {data + first * stride, count, columns, stride};
  }
  [[nodiscard]] BlockOf column_range(std::size_t first, std::size_t count) const {
    return {data + first, rows, count, stride};
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator BlockOf<const T>() const { return {data, rows, columns, stride}; }
};

using Block = BlockOf<double>;
using ConstBlock = BlockOf<const double>;

/// A row-major matrix that starts as zeros.
struct Dense {
  Dense() = default;
  Dense(std::size_t height, std::size_t width)
      : rows(height), columns(width), values(height * width) {}
  explicit Dense(ConstBlock source);

  double& operator()(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return values[row * columns + column];
  }
  [[nodiscard]] Block block() { return {values.data(), rows, columns, columns}; }
  [[nodiscard]] ConstBlock block() const { return {values.data(), rows, columns, columns}; }
  [[nodiscard]] std::span<double> row(std::size_t index) { return block().row(index); }
  [[nodiscard]] std::span<const double> row(std::size_t index) const { return block().row(index); }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Block() { return block(); }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator ConstBlock() const { return block(); }

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;
};

/// A vector as a matrix of one row.
inline Block as_row(std::span<double> vector) {
  return {vector.data(), 1, vector.size(), vector.size()};
}

enum class Op { plain, transposed };

double inner(std::span<const double> left, std::span<const double> right);

/// The Euclidean norm, without overflow or underflow.
double length(std::span<const double> vector);

/// target += factor * source.
void add_scaled(double factor, std::span<const double> source, std::span<double> target);

/// `out` has the shape of the transpose.
void transpose(ConstBlock matrix, Block out);
Dense transposed(ConstBlock matrix);

/// out = factor * op(left) op(right) + kept * out. With `kept` 0, `out` may be uninitialised.
void multiply(ConstBlock left, Op left_op, ConstBlock right, Op right_op, Block out,
              double factor = 1.0, double kept = 0.0);

/// Adds rows^T rows to the upper triangle of `gram`.
void add_gram(ConstBlock rows, Block gram);

/// Copies the upper triangle to the lower.
void mirror(Block symmetric);

/// Replaces a symmetric matrix, of which it reads the upper triangle, by the upper triangular R
/// with R^T R equal to it. Returns false, and leaves garbage, if it is not positive definite.
[[nodiscard]] bool cholesky(Block symmetric);

/// Replaces `vector` by op(upper)^-1 vector.
void solve_upper(ConstBlock upper, Op op, std::span<double> vector);

/// Replaces `rows` by rows op(upper)^-1.
void divide_by_upper(Block rows, ConstBlock upper, Op op = Op::plain);

/// Replaces an upper triangular matrix without a zero on its diagonal by its inverse.
void invert_upper(Block upper);

/// Replaces the square `upper` by the R of Householder's QR of `upper` stacked on `rows`. Starting
/// from zeros, this factors a tall matrix a block at a time. R's diagonal may be negative.
void fold_rows(Block upper, ConstBlock rows);

/// matrix = left diag(values) right, with min(rows, columns) values in descending order.
struct SingularValues {
  Dense left;
  std::vector<double> values;
  Dense right;  ///< The right singular vectors, as rows.
};

SingularValues singular_values(Dense matrix);

struct Eigenpairs {
  std::vector<double> values;  ///< In descending order.
  Dense vectors;               ///< As rows.
};

/// Of a symmetric matrix, of which it reads the upper triangle.
Eigenpairs eigenpairs(Dense symmetric);

}  // namespace lowdist::kernels
