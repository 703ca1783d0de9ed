#include "kernels/symmetric.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/fail.h"
#include "kernels/key_table.h"

// LAPACK's Fortran interface. Strings pass their lengths last.
extern "C" {
void dlatrd_(const char* uplo, const int* n, const int* nb, double* a, const int* lda, double* e,
             double* tau, double* w, const int* ldw, std::size_t uplo_length);
void dsterf_(const int* n, double* d, double* e, int* info);
}

namespace lowdist::kernels {

Dense key_matrix(const Rows& rows, std::span<const Id> ids, Executor& executor) {
  const Buffer<double> copy = rows.gather(ids);
  const Rows points(PointsView(copy.data(), ids.size(), rows.dims));
  Dense matrix(ids.size(), ids.size());
  Buffer<Line> columns(rows.dims);
  Buffer<Line> keys(ids.size());
  for_table_rows(0, ids.size(), [&](std::size_t first, std::size_t count) {
    load_columns(rows, ids.subspan(first, count), columns.data());
    key_table(columns.data(), points, 0, keys.slice(0, first + count));
    for (std::size_t line = 0; line < first + count; ++line) {
      std::copy_n(keys[line].begin(), count, &matrix(line, first));
    }
    for (std::size_t lane = 0; lane < count; ++lane) {
      for (std::size_t line = 0; line < first; ++line)
        matrix(first + lane, line) = keys[line][lane];
    }
    executor.poll();
  });
  return matrix;
}

std::vector<double> multiply(const Dense& matrix, std::span<const double> columns) {
  const std::size_t width = columns.size() / matrix.rows;
  Dense product(matrix.rows, width);
  multiply(matrix, Op::plain, {columns.data(), matrix.rows, width, width}, Op::plain, product);
  return std::move(product.values);
}

std::vector<double> eigenvalues(Dense matrix, Executor& executor) {
  // LAPACK's reduction to a tridiagonal matrix, a panel at a time so that it can be cancelled.
  constexpr int kWidth = 32;
  const auto size = static_cast<int>(matrix.rows);
  std::vector<double> values(matrix.rows);
  std::vector<double> beside(matrix.rows);
  std::vector<double> reflectors(matrix.rows);
  std::vector<double> update(matrix.rows * kWidth);
  for (int first = 0; first < size; first += kWidth) {
    const int rest = size - first;
    const int width = std::min(kWidth, rest);
    double* corner = &matrix(first, first);
    dlatrd_("L", &rest, &width, corner, &size, &beside[first], &reflectors[first], update.data(),
            &size, 1);
    if (rest == width) break;
    cblas_dsyr2k(CblasColMajor, CblasLower, CblasNoTrans, rest - width, width, -1.0, corner + width,
                 size, &update[width], size, 1.0, &matrix(first + width, first + width), size);
    executor.poll();
  }
  for (std::size_t row = 0; row < matrix.rows; ++row) values[row] = matrix(row, row);
  int info = 0;
  dsterf_(&size, values.data(), beside.data(), &info);
  if (info != 0) fail("LAPACK found no eigenvalues for a matrix of {} rows (code {})", size, info);
  return values;
}

bool is_positive_definite(Dense matrix) {
  // Cholesky's rounding acts as a change of (rows + 1) 2^-53 sqrt(a_ii a_jj) in each entry, which
  // this much of the diagonal outweighs.
  const auto rows = static_cast<double>(matrix.rows);
  const double kept = 1.0 - (rows + 1.0) * (rows + 1.0) * 0x1p-52;
  for (std::size_t row = 0; row < matrix.rows; ++row) matrix(row, row) *= kept;
  return cholesky(matrix);
}

}  // namespace lowdist::kernels
