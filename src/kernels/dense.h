// Linear algebra in single precision, on BLAS and LAPACK.
#pragma once

#include <Eigen/Core>

#include "kernels/serial_blas.h"

namespace lowdist::kernels {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Ref<const Matrix>;

/// left * right^T: the dot products of all pairs of rows.
Matrix row_products(const MatrixView& left, const MatrixView& right);

/// left * right.
Matrix product(const MatrixView& left, const MatrixView& right);

/// Replaces the rows, of which there are no more than columns, by orthonormal ones that span them.
void orthonormalize(Matrix& rows);

/// A proved upper bound on the factor by which multiplying by `rows` can lengthen a vector.
double largest_stretch(const Matrix& rows);

/// The eigenvectors of a symmetric matrix as rows, the largest eigenvalue's first.
Matrix eigenvectors(Matrix symmetric);

}  // namespace lowdist::kernels
