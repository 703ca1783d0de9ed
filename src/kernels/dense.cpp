#include "kernels/dense.h"

#include <cblas.h>

#include <cmath>
#include <vector>

// LAPACK's Fortran interface, which OpenBLAS carries. Strings pass their lengths last.
extern "C" {
void sgeqrf_(const int* m, const int* n, float* a, const int* lda, float* tau, float* work,
             const int* lwork, int* info);
void sorgqr_(const int* m, const int* n, const int* k, float* a, const int* lda, const float* tau,
             float* work, const int* lwork, int* info);
void ssyevd_(const char* jobz, const char* uplo, const int* n, float* a, const int* lda, float* w,
             float* work, const int* lwork, int* iwork, const int* liwork, int* info,
             std::size_t jobz_length, std::size_t uplo_length);
}

namespace lowdist::kernels {
namespace {

int as_int(Eigen::Index size) { return static_cast<int>(size); }

Matrix multiply(const MatrixView& left, const MatrixView& right, CBLAS_TRANSPOSE transpose) {
  Matrix out(left.rows(), transpose == CblasTrans ? right.rows() : right.cols());
  if (left.rows() == 1) {  // sgemm would first copy all of `right`.
    cblas_sgemv(CblasRowMajor, transpose == CblasTrans ? CblasNoTrans : CblasTrans,
                as_int(right.rows()), as_int(right.cols()), 1.0F, right.data(),
                as_int(right.outerStride()), left.data(), 1, 0.0F, out.setZero().data(), 1);
    return out;
  }
  cblas_sgemm(CblasRowMajor, CblasNoTrans, transpose, as_int(out.rows()), as_int(out.cols()),
              as_int(left.cols()), 1.0F, left.data(), as_int(left.outerStride()), right.data(),
              as_int(right.outerStride()), 0.0F, out.data(), as_int(out.cols()));
  return out;
}

}  // namespace

Matrix row_products(const MatrixView& left, const MatrixView& right) {
  return multiply(left, right, CblasTrans);
}

Matrix product(const MatrixView& left, const MatrixView& right) {
  return multiply(left, right, CblasNoTrans);
}

void orthonormalize(Matrix& rows) {
  // To column-major LAPACK, the rows are columns.
  const int length = as_int(rows.cols());
  const int count = as_int(rows.rows());
  const int work_size = 64 * count;
  std::vector<float> reflectors(count);
  std::vector<float> work(work_size);
  int info = 0;
  sgeqrf_(&length, &count, rows.data(), &length, reflectors.data(), work.data(), &work_size, &info);
  sorgqr_(&length, &count, &count, rows.data(), &length, reflectors.data(), work.data(), &work_size,
          &info);
}

double largest_stretch(const Matrix& rows) {
  const Eigen::MatrixXd columns = rows.transpose().cast<double>();
  const int count = as_int(columns.cols());
  const int length = as_int(columns.rows());
  Eigen::MatrixXd gram(count, count);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, count, count, length, 1.0, columns.data(),
              length, columns.data(), length, 0.0, gram.data(), count);
  // Gershgorin's bound on the largest eigenvalue, with room for rounding.
  return std::sqrt(gram.cwiseAbs().colwise().sum().maxCoeff<Eigen::PropagateNaN>()) * (1.0 + 1e-6);
}

Matrix eigenvectors(Matrix symmetric) {
  const int size = as_int(symmetric.rows());
  const int work_size = 1 + 6 * size + 2 * size * size;
  const int index_size = 3 + 5 * size;
  std::vector<float> values(size);
  std::vector<float> work(work_size);
  std::vector<int> indices(index_size);
  int info = 0;
  ssyevd_("V", "U", &size, symmetric.data(), &size, values.data(), work.data(), &work_size,
          indices.data(), &index_size, &info, 1, 1);
  if (info != 0) return Matrix::Identity(size, size);  // No convergence: any basis is still sound.
  return symmetric.colwise().reverse();
}

}  // namespace lowdist::kernels
