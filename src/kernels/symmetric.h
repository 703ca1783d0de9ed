// Symmetric matrices in double precision, with both triangles stored.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/rows.h"
#include "kernels/linear.h"

namespace lowdist::kernels {

/// The squared distances among some rows. It stays on the calling thread.
Dense key_matrix(const Rows& rows, std::span<const Id> ids, Executor& executor);

/// Multiplies a row-major matrix that has as many rows.
std::vector<double> multiply(const Dense& matrix, std::span<const double> columns);

/// In ascending order. Each is within rows * 2^-52 times the matrix's norm of the true one.
std::vector<double> eigenvalues(Dense matrix, Executor& executor);

/// True only if the matrix is positive definite in exact arithmetic. It is never false for one
/// that stays so when its diagonal shrinks by rows^2 * 2^-48 of itself.
bool is_positive_definite(Dense matrix);

}  // namespace lowdist::kernels
