// Least squares from parts of the rows, by the tall and skinny QR of Demmel and others (2012).
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/factorizations.h"
#include "regress/certificate.h"
#include "regress/factor.h"

namespace lowdist {
namespace regress {
namespace {

/// The parts of a summary. The target is the last of `size` columns.
template <class T>
struct SummaryParts {
  explicit SummaryParts(std::span<T> values)
      : size(static_cast<std::size_t>(std::sqrt(static_cast<double>(values.size()) / 2))),
        columns{values.data(), size, size, size},
        products{values.data() + size * size, size, size, size},
        error(values.data() + 2 * size * size) {
    if (size < 2 || values.size() != 2 * size * size + 1) fail("this is not a summary of rows");
  }

  std::size_t size;
  kernels::BlockOf<T> columns;   ///< The transpose of R.
  kernels::BlockOf<T> products;  ///< The lower triangle of the Gram matrix.
  T* error;                      ///< In each product, relative to its columns' norms.
};

/// If A^T A exceeds L L^T, then no fit costs less than L's last diagonal entry.
double summary_bound(const SummaryParts<const double>& parts, std::vector<std::int64_t> used,
                     Executor& executor) {
  used.push_back(static_cast<std::int64_t>(parts.size) - 1);
  const double error = static_cast<double>(used.size()) * (*parts.error + rounding(used.size()));
  Dense products(used.size(), used.size());
  for (std::size_t row = 0; row < used.size(); ++row) {
    for (std::size_t column = row; column < used.size(); ++column) {
      products(row, column) = parts.products(static_cast<std::size_t>(used[column]),
                                             static_cast<std::size_t>(used[row]));
    }
    if (!is_safe_square(products(row, row))) return 0.0;
    products(row, row) *= 1 - 1.01 * error;
  }
  return kernels::cholesky(products, executor) ? products.values.back() : 0.0;
}

}  // namespace
}  // namespace regress

RowSummary summarize_rows(const DataMatrix& matrix, const DataMatrix& target,
                          const RunOptions& run) {
  using namespace regress;
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(run);
  check_matrix(matrix, "A", executor);
  check_targets(matrix, target, executor);
  const std::size_t size = matrix.columns() + 1;
  if (target.columns() != 1) fail("b has {} columns, but a summary takes one", target.columns());
  if (2 * size * size > kMaxFactorValues) fail("A has {} columns, too many to summarize", size - 1);
  Dense values(matrix.rows(), 1);
  read_rows(target, 0, values);

  RowSummary summary{std::vector<double>(2 * size * size + 1)};
  const SummaryParts<double> parts(summary.values);
  const Dense columns = householder_columns(matrix, kernels::as_row(values.values), size, executor);
  const Dense products = gram(matrix, {}, executor);
  const std::vector<double> crossed = transposed_times(matrix, values.values, executor);
  for (std::size_t column = 0; column < size; ++column) {
    std::ranges::copy(columns.row(column), parts.columns.row(column).begin());
    std::ranges::copy(column + 1 < size ? products.row(column) : crossed,
                      parts.products.row(column).begin());
  }
  parts.products(size - 1, size - 1) = kernels::inner(values.values, values.values);
  *parts.error = rounding(matrix.rows());
  return summary;
}

RowSummary merge(const RowSummary& first, const RowSummary& second, const RunOptions& run) {
  using namespace regress;
  const kernels::SerialBlas serial;
  Executor executor(run);
  RowSummary merged = first;
  const SummaryParts<double> ours(merged.values);
  const SummaryParts<const double> theirs(second.values);
  const std::size_t size = ours.size;
  if (theirs.size != size)
    fail("some rows have {} columns, and others {}", size - 1, theirs.size - 1);
  Dense stacked(size, 2 * size);
  for (std::size_t column = 0; column < size; ++column) {
    std::ranges::copy(ours.columns.row(column), &stacked(column, 0));
    std::ranges::copy(theirs.columns.row(column), &stacked(column, size));
    kernels::add_scaled(1.0, theirs.products.row(column), ours.products.row(column));
  }
  kernels::triangularize(stacked, size, &executor);
  for (std::size_t column = 0; column < size; ++column) {
    std::copy_n(&stacked(column, 0), size, &ours.columns(column, 0));
  }
  *ours.error = std::max(*ours.error, *theirs.error) + rounding(0);
  return merged;
}

LeastSquares least_squares(const RowSummary& summary, const RunOptions& run) {
  using namespace regress;
  const SummaryParts<const double> parts(summary.values);
  const std::size_t last = parts.size - 1;
  LeastSquares fit = least_squares(DataMatrix::by_columns({parts.columns.data, last, parts.size}),
                                   PointsView(&parts.columns(last, 0), parts.size, 1),
                                   {.method = LeastSquaresMethod::qr, .run = run});
  const kernels::SerialBlas serial;
  Executor executor(run);
  double magnitude = kernels::length(parts.columns.row(last));
  std::size_t nonzero = 0;
  for (std::size_t column = 0; column < last; ++column) {
    const double norm = kernels::length(parts.columns.row(column));
    magnitude += std::abs(fit.x[column]) * norm;
    nonzero += norm > 0.0 ? 1 : 0;
  }
  Certificate certificate;
  certificate.add(std::min(summary_bound(parts, fit.independent, executor), fit.cost), magnitude);
  certificate.complete(fit, nonzero == fit.independent.size());
  // The rows are gone, so what their QR changed can only be estimated.
  fit.backward_error += 4 * rounding(last);
  fit.probable_bound =
      std::max(fit.lower_bound, fit.probable_bound - 4 * rounding(last) * magnitude);
  fit.passes = 0;
  return fit;
}

}  // namespace lowdist
