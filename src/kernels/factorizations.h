// Factorizations in blocks, which share the threads and can be cancelled. Their bits do not depend
// on the thread count.
#pragma once

#include <cstddef>

#include "core/executor.h"
#include "kernels/linear.h"

namespace lowdist::kernels {

/// As in linear.h.
[[nodiscard]] bool cholesky(Block symmetric, Executor& executor);
void divide_by_upper(Block rows, ConstBlock upper, Executor& executor);

/// The inverse of an upper triangular matrix. Each row comes from a backward stable solve.
Dense upper_inverse(ConstBlock upper, Executor& executor);

/// Householder's QR of a matrix that has one column in each row of `columns`. It reflects the first
/// `count` columns onto a triangle, with zeros below it, and the others with them. Without an
/// executor it stays on the calling thread.
void triangularize(Block columns, std::size_t count, Executor* executor);

}  // namespace lowdist::kernels
