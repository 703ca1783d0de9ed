#include "kernels/linear.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/fail.h"

// LAPACK's Fortran interface, to which a row-major matrix is its transpose. Strings pass their
// lengths last.
extern "C" {
void dsyevd_(const char* jobz, const char* uplo, const int* n, double* a, const int* lda, double* w,
             double* work, const int* lwork, int* iwork, const int* liwork, int* info,
             std::size_t jobz_length, std::size_t uplo_length);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info,
             std::size_t uplo_length);
void dtrtri_(const char* uplo, const char* diag, const int* n, double* a, const int* lda, int* info,
             std::size_t uplo_length, std::size_t diag_length);
void dtplqt_(const int* m, const int* n, const int* l, const int* mb, double* a, const int* lda,
             double* b, const int* ldb, double* t, const int* ldt, double* work, int* info);
void dgesdd_(const char* jobz, const int* m, const int* n, double* a, const int* lda, double* s,
             double* u, const int* ldu, double* vt, const int* ldvt, double* work, const int* lwork,
             int* iwork, int* info, std::size_t jobz_length);
}

namespace lowdist::kernels {
namespace {

int blas_size(std::size_t size) { return static_cast<int>(size); }

/// BLAS refuses a stride of 0, even for an empty matrix.
int blas_stride(ConstBlock block) { return std::max(blas_size(block.stride), 1); }

CBLAS_TRANSPOSE blas_op(Op op) { return op == Op::plain ? CblasNoTrans : CblasTrans; }

}  // namespace

Dense::Dense(ConstBlock source) : Dense(source.rows, source.columns) {
  for (std::size_t index = 0; index < rows; ++index) {
    std::ranges::copy(source.row(index), row(index).begin());
  }
}

double inner(std::span<const double> left, std::span<const double> right) {
  return cblas_ddot(blas_size(left.size()), left.data(), 1, right.data(), 1);
}

double length(std::span<const double> vector) {
  const double square = inner(vector, vector);
  if (square > 0x1p-900 && square < 0x1p900) return std::sqrt(square);
  return cblas_dnrm2(blas_size(vector.size()), vector.data(), 1);
}

void add_scaled(double factor, std::span<const double> source, std::span<double> target) {
  cblas_daxpy(blas_size(source.size()), factor, source.data(), 1, target.data(), 1);
}

void transpose(ConstBlock matrix, Block out) {
  if (matrix.rows == 0 || matrix.columns == 0) return;
  cblas_domatcopy(CblasRowMajor, CblasTrans, blas_size(matrix.rows), blas_size(matrix.columns), 1.0,
                  matrix.data, blas_stride(matrix), out.data, blas_stride(out));
}

Dense transposed(ConstBlock matrix) {
  Dense out(matrix.columns, matrix.rows);
  transpose(matrix, out);
  return out;
}

void multiply(ConstBlock left, Op left_op, ConstBlock right, Op right_op, Block out, double factor,
              double kept) {
  cblas_dgemm(CblasRowMajor, blas_op(left_op), blas_op(right_op), blas_size(out.rows),
              blas_size(out.columns), blas_size(left_op == Op::plain ? left.columns : left.rows),
              factor, left.data, blas_stride(left), right.data, blas_stride(right), kept, out.data,
              blas_stride(out));
}

void add_gram(ConstBlock rows, Block gram) {
  cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, blas_size(rows.columns), blas_size(rows.rows),
              1.0, rows.data, blas_stride(rows), 1.0, gram.data, blas_stride(gram));
}

void mirror(Block symmetric) {
  for (std::size_t row = 0; row < symmetric.rows; ++row) {
    for (std::size_t column = 0; column < row; ++column) {
      symmetric(row, column) = symmetric(column, row);
    }
  }
}

bool cholesky(Block symmetric) {
  const int size = blas_size(symmetric.rows);
  const int stride = blas_stride(symmetric);
  int info = 0;
  dpotrf_("L", &size, symmetric.data, &stride, &info, 1);
  bool finite = true;  // OpenBLAS lets a NaN through.
  for (std::size_t row = 0; row < symmetric.rows; ++row) {
    std::fill_n(&symmetric(row, 0), row, 0.0);
    finite = finite && std::isfinite(symmetric(row, row));
  }
  return info == 0 && finite;
}

void solve_upper(ConstBlock upper, Op op, std::span<double> vector) {
  cblas_dtrsv(CblasRowMajor, CblasUpper, blas_op(op), CblasNonUnit, blas_size(upper.rows),
              upper.data, blas_stride(upper), vector.data(), 1);
}

void divide_by_upper(Block rows, ConstBlock upper, Op op) {
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasUpper, blas_op(op), CblasNonUnit,
              blas_size(rows.rows), blas_size(rows.columns), 1.0, upper.data, blas_stride(upper),
              rows.data, blas_stride(rows));
}

void invert_upper(Block upper) {
  const int size = blas_size(upper.rows);
  const int stride = blas_stride(upper);
  int info = 0;
  dtrtri_("L", "N", &size, upper.data, &stride, &info, 1, 1);
}

void fold_rows(Block upper, ConstBlock rows) {
  if (rows.rows == 0 || rows.columns == 0) return;
  Dense reflectors(rows);
  const int size = blas_size(rows.columns);
  const int count = blas_size(rows.rows);
  const int stride = blas_stride(upper);
  const int panel = std::min(size, 16);
  const int triangular = 0;
  Buffer<double> factors(rows.columns * static_cast<std::size_t>(panel));
  Buffer<double> work(factors.size());
  int info = 0;
  dtplqt_(&size, &count, &triangular, &panel, upper.data, &stride, reflectors.values.data(), &size,
          factors.data(), &panel, work.data(), &info);
}

SingularValues singular_values(Dense matrix) {
  const std::size_t least = std::min(matrix.rows, matrix.columns);
  SingularValues found{Dense(matrix.rows, least), std::vector<double>(least),
                       Dense(least, matrix.columns)};
  if (least == 0) return found;
  const int height = blas_size(matrix.columns);
  const int width = blas_size(matrix.rows);
  const int count = blas_size(least);
  std::vector<int> indices(8 * least);
  int info = 0;
  const auto call = [&](double* work, int work_size) {
    dgesdd_("S", &height, &width, matrix.values.data(), &height, found.values.data(),
            found.right.values.data(), &height, found.left.values.data(), &count, work, &work_size,
            indices.data(), &info, 1);
  };
  double wanted = 0.0;
  call(&wanted, -1);
  Buffer<double> work(static_cast<std::size_t>(wanted));
  call(work.data(), blas_size(work.size()));
  if (info != 0) {
    fail("LAPACK found no singular values for a {} x {} matrix (code {})", width, height, info);
  }
  return found;
}

Eigenpairs eigenpairs(Dense symmetric) {
  const std::size_t count = symmetric.rows;
  Eigenpairs found{std::vector<double>(count), std::move(symmetric)};
  Buffer<double> work(1 + 64 * count + 2 * count * count);
  std::vector<int> indices(3 + 5 * count);
  const int size = blas_size(count);
  const int work_size = blas_size(work.size());
  const int index_size = blas_size(indices.size());
  int info = 0;
  dsyevd_("V", "L", &size, found.vectors.values.data(), &size, found.values.data(), work.data(),
          &work_size, indices.data(), &index_size, &info, 1, 1);
  if (info != 0) fail("LAPACK found no eigenvectors for a matrix of {} rows (code {})", size, info);
  std::ranges::reverse(found.values);
  for (std::size_t row = 0; row < count / 2; ++row) {
    std::ranges::swap_ranges(found.vectors.row(row), found.vectors.row(count - 1 - row));
  }
  return found;
}

}  // namespace lowdist::kernels
