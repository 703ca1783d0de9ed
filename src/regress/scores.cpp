// Leverage scores and Lewis weights, and samples of rows by them.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "kernels/factorizations.h"
#include "lowdist/subspace.h"
#include "regress/factor.h"
#include "regress/oblivious.h"
#include "regress/panels.h"

namespace lowdist {
namespace regress {
namespace {

constexpr std::size_t kScoreColumns = 64;

/// A matrix W such that A W has nearly orthonormal columns that span those of A.
Dense whitening_of(const Basis& basis, Executor& executor) {
  const Dense inverse = kernels::upper_inverse(basis.upper, executor);
  Dense whitening(basis.norms.size(), basis.rank());
  for (std::size_t place = 0; place < basis.rank(); ++place) {
    std::ranges::copy(inverse.row(place), whitening.row(basis.independent[place]).begin());
  }
  return whitening;
}

/// Calls `visit(first, rows, sums)` for blocks of rows of A W, and returns the `size` sums.
std::vector<double> sum_mapped_rows(
    const DataMatrix& matrix, ConstBlock map, std::size_t size, Executor& executor,
    const std::function<void(std::size_t first, Block rows, std::span<double> sums)>& visit) {
  constexpr std::size_t kRows = 256;
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    Dense mapped(end - begin, map.columns);
    if (matrix.sparse() == nullptr) {
      Dense rows(end - begin, matrix.columns());
      read_rows(matrix, begin, rows);
      kernels::multiply(rows, kernels::Op::plain, map, kernels::Op::plain, mapped);
    }
    for (std::size_t row = begin; row < end && matrix.sparse() != nullptr; ++row) {
      matrix.for_entries(row, [&](std::size_t column, double value) {
        kernels::add_scaled(value, map.row(column), mapped.row(row - begin));
      });
    }
    visit(begin, mapped, sums);
  };
  return sum_blocks(matrix.rows(), kRows, size, executor, add);
}

std::vector<double> squared_row_norms(const DataMatrix& matrix, ConstBlock map,
                                      Executor& executor) {
  std::vector<double> squares(matrix.rows());
  sum_mapped_rows(matrix, map, 0, executor, [&](std::size_t first, Block rows, std::span<double>) {
    for (std::size_t row = 0; row < rows.rows; ++row) {
      squares[first + row] = kernels::inner(rows.row(row), rows.row(row));
    }
  });
  return squares;
}

/// One step of Cohen and Peng's iteration. It weighs each row of A W by its norm to the power
/// p - 2, makes the columns of the result orthonormal, and returns how far from that they were.
double reweigh(const DataMatrix& matrix, Block whitening, double p, Executor& executor) {
  const std::size_t rank = whitening.columns;
  const auto add = [&](std::size_t, Block rows, std::span<double> sums) {
    for (std::size_t row = 0; row < rows.rows && p != 2.0; ++row) {
      const double norm = kernels::length(rows.row(row));
      const double weight = norm > 0.0 ? std::pow(norm, p / 2 - 1) : 0.0;
      for (double& value : rows.row(row)) value *= weight;
    }
    kernels::add_gram(rows, {sums.data(), rank, rank, rank});
  };
  std::vector<double> sums = sum_mapped_rows(matrix, whitening, rank * rank, executor, add);
  const Block products{sums.data(), rank, rank, rank};
  // A common factor would take many steps to fade. It is known, since the weights sum to the rank.
  double mean = 0.0;
  for (std::size_t place = 0; place < rank; ++place)
    mean += products(place, place) / static_cast<double>(rank);
  if (!kernels::cholesky(products, executor))
    fail("the rows of A differ too much in size to be weighed");
  for (double& value : sums) value *= std::pow(mean, 1 / p - 0.5);
  kernels::divide_by_upper(whitening, products, executor);
  for (std::size_t place = 0; place < rank; ++place) products(place, place) -= 1.0;
  return kernels::length(sums);
}

/// Then every row has a score of 1. It is false too for rows that are nearly dependent.
bool has_independent_rows(const DataMatrix& matrix, Executor& executor) {
  if (matrix.rows() > matrix.stored_columns() || matrix.sparse() != nullptr) return false;
  Dense products = gram(transpose_of(matrix), {}, executor);
  double trace = 0.0;
  for (std::size_t row = 0; row < products.rows; ++row) trace += products(row, row);
  if (!(trace > 1e-200 && trace < 1e200)) return false;
  for (std::size_t row = 0; row < products.rows; ++row) products(row, row) -= 1e-9 * trace;
  return kernels::cholesky(products, executor);
}

std::vector<double> row_scores(const DataMatrix& matrix, double p, bool exact,
                               const RunOptions& run) {
  if (!(p >= 1.0 && p <= 3.5)) fail("p must be from 1 to 3.5, but it is {}", p);
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(run);
  check_factorable(matrix, executor);
  if (has_independent_rows(matrix, executor)) return std::vector<double>(matrix.rows(), 1.0);
  const Factor factor = factorize(matrix, {.run = run}, executor);
  const std::size_t rank = factor.basis.rank();
  if (rank == 0) return std::vector<double>(matrix.rows());
  Dense whitening = whitening_of(factor.basis, executor);
  executor.stage("weighing the rows");
  const bool projected = !exact && rank > kScoreColumns;
  if (projected) {
    const Dense columns = kernels::transposed(whitening);
    const auto draw = [&](std::size_t row, std::span<float> column) {
      sketch::gaussian_column(run.seed, row, column);
    };
    Dense narrow(whitening.rows, kScoreColumns);
    dense_sketch(PointsView(columns.values.data(), rank, whitening.rows), draw, 1.0, narrow,
                 executor);
    whitening = std::move(narrow);
  } else {
    // Each step shrinks the error by |1 - p / 2|, so 100 leave only rounding.
    for (int step = 0; step < 100; ++step) {
      if (reweigh(matrix, whitening, p, executor) < 2e-4 || p == 2.0) break;
    }
  }
  std::vector<double> scores = squared_row_norms(matrix, whitening, executor);
  const double scale =
      projected ? static_cast<double>(rank) / std::reduce(scores.begin(), scores.end()) : 1.0;
  executor.for_each(scores.size(), kLightBlock, [&](std::size_t row) {
    scores[row] = std::min(p == 2.0 ? scale * scores[row] : std::pow(scores[row], p / 2), 1.0);
  });
  return scores;
}

/// The factor for which the scores, times it and capped at 1, sum to `count`.
double sampling_factor(std::span<const double> scores, double count) {
  // Newton's method from the left ends exactly, since the sum is concave and piecewise linear.
  for (double factor = 0.0;;) {
    double capped = 0.0;
    double rest = 0.0;
    for (const double score : scores) {
      if (factor * score >= 1.0) {
        capped += 1.0;
      } else {
        rest += score;
      }
    }
    const double next = rest > 0.0 ? (count - capped) / rest : factor;
    if (!(next > factor)) return factor;
    factor = next;
  }
}

}  // namespace
}  // namespace regress

std::vector<double> leverage_scores(const DataMatrix& matrix, bool exact, const RunOptions& run) {
  return regress::row_scores(matrix, 2.0, exact, run);
}

std::vector<double> lewis_weights(const DataMatrix& matrix, double p, const RunOptions& run) {
  return regress::row_scores(matrix, p, true, run);
}

RowSample sample_rows(const DataMatrix& matrix, std::int64_t count, double p,
                      const RunOptions& run) {
  if (count < 1) fail("count must be at least 1, but it is {}", count);
  const std::vector<double> scores = regress::row_scores(matrix, p, p != 2.0, run);
  const double factor = regress::sampling_factor(scores, static_cast<double>(count));
  RowSample sample;
  Random random(run.seed, 3);
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const double probability = std::min(factor * scores[row], 1.0);
    if (!(random.uniform() < probability)) continue;
    sample.rows.push_back(static_cast<std::int64_t>(row));
    sample.weights.push_back(std::pow(probability, -1 / p));
  }
  return sample;
}

}  // namespace lowdist
