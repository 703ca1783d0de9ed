// Passes over a DataMatrix. All sum in double, in an order that does not depend on the thread
// count, and none copies more than a block of rows. Call kernels::choose_kernels() first, and keep
// a kernels::SerialBlas.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "kernels/distance.h"
#include "kernels/linear.h"
#include "lowdist/matrix.h"

namespace lowdist::regress {

using kernels::Block;
using kernels::ConstBlock;
using kernels::Dense;

/// Throws Error for no rows or columns, a shape past the limits, or a malformed sparse matrix. The
/// other passes need this much, and let values that are not finite show in their results.
void check_structure(const DataMatrix& matrix, std::string_view name, Executor& executor);

/// Also throws Error, naming the row and column, for a value that is not finite.
kernels::Magnitudes check_matrix(const DataMatrix& matrix, std::string_view name,
                                 Executor& executor);

/// Throws Error unless `target` has a finite value for each row of `matrix`.
void check_target(const DataMatrix& matrix, std::span<const double> target, std::string_view name,
                  Executor& executor);

/// Writes `out.rows` rows, from `first` on, to the first `matrix.columns()` columns of `out`.
void read_rows(const DataMatrix& matrix, std::size_t first, Block out);

/// The listed rows.
Dense gather_rows(const DataMatrix& matrix, std::span<const Id> rows, Executor& executor);

/// Rows per task, for a pass that does a few operations with each entry.
std::size_t rows_per_task(const DataMatrix& matrix);

using AddBlock = std::function<void(std::size_t begin, std::size_t end, std::span<double> sums)>;

/// Calls `add` on consecutive blocks of [0, count), and returns the total of the `size` sums. Each
/// call may find its sums partly filled.
std::vector<double> sum_blocks(std::size_t count, std::size_t block, std::size_t size,
                               Executor& executor, const AddBlock& add);

/// The same before the last step: each row starts with one part of the total.
Dense partial_sums(std::size_t count, std::size_t block, std::size_t size, Executor& executor,
                   const AddBlock& add);

/// Bounds the relative error of `steps` roundings, with room for a few more.
constexpr double rounding(std::size_t steps) {
  return 1.01 * static_cast<double>(steps + 4) * 0x1p-53;
}

/// Bounds the error in each of `size` sums over the rows, relative to its terms' total magnitude.
double sum_error(const DataMatrix& matrix, std::size_t size);

/// out = A x.
void times(const DataMatrix& matrix, std::span<const double> x, std::span<double> out,
           Executor& executor);

/// A^T y.
std::vector<double> transposed_times(const DataMatrix& matrix, std::span<const double> y,
                                     Executor& executor);

/// Turns the entries of A x from row `first` on into those of y, in place. It may add to `totals`.
using Reweigh =
    std::function<void(std::size_t first, std::span<double> values, std::span<double> totals)>;

/// A^T y, where y is a function of A x, in one pass over A. `totals` more sums follow it.
std::vector<double> round_trip(const DataMatrix& matrix, std::span<const double> x,
                               std::size_t totals, Executor& executor, const Reweigh& reweigh);

/// A^T diag(weights) A, with both triangles. No weight is negative, and none at all means ones.
Dense gram(const DataMatrix& matrix, std::span<const double> weights, Executor& executor);

/// Bounds the error in each entry of `gram` without weights, relative to its two columns' norms.
double gram_error(const DataMatrix& matrix);

}  // namespace lowdist::regress
