// Proves that A shortens no vector much more than its factor does, whatever that factor's errors.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/factorizations.h"
#include "regress/factor.h"
#include "regress/oblivious.h"
#include "regress/panels.h"

namespace lowdist::regress {
namespace {

std::size_t proof_height(std::size_t columns) { return 3 * columns + 48; }

/// Upper bounds on the columns' norms. `guesses` keep the squares within range.
std::vector<double> norm_ceilings(const DataMatrix& matrix, std::span<const double> guesses,
                                  Executor& executor) {
  const std::size_t size = matrix.columns();
  std::vector<double> scales(size);
  std::ranges::transform(guesses, scales.begin(), [](double guess) { return 1.0 / guess; });
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    const auto add_square = [&](std::size_t, std::size_t column, double value) {
      sums[column] += (value * scales[column]) * (value * scales[column]);
    };
    if (matrix.sparse() != nullptr)
      return visit_entries(*matrix.sparse(), begin, end - begin, add_square);
    visit_panel(matrix, begin, end - begin, [&](auto panel) {
      for (std::size_t line = 0; line < panel.rows; ++line) {
        if (by_rows(matrix)) {
          for (std::size_t at = 0; at < panel.columns; ++at) add_square(line, at, panel(line, at));
        } else {
          const auto values = panel.row(line);
          sums[line] += std::transform_reduce(
              values.begin(), values.end(), 0.0, std::plus(),
              [scale = scales[line]](double value) { return (value * scale) * (value * scale); });
        }
      }
    });
  };
  std::vector<double> norms = sum_blocks(matrix.rows(), rows_per_task(matrix), size, executor, add);
  for (std::size_t column = 0; column < size; ++column) {
    norms[column] = guesses[column] * std::sqrt(norms[column] + 1e-290);
  }
  if (matrix.has_intercept()) norms.back() = std::sqrt(static_cast<double>(matrix.rows()));
  for (double& norm : norms) norm *= 1 + sum_error(matrix, size);
  return norms;
}

ProofRows draw_proof_rows(const DataMatrix& matrix, std::uint64_t seed, Executor& executor) {
  const std::size_t size = matrix.columns();
  if (matrix.rows() <= 2 * proof_height(size)) {
    Dense rows(matrix.rows(), size);
    read_rows(matrix, 0, rows);
    return {kernels::transposed(rows), 1.0, 0.0};
  }
  const std::size_t height =
      std::max(proof_height(size), std::min<std::size_t>(matrix.rows() / 64, 4096));
  const sketch::SparseSigns map(height, kSafeSparsity, seed);
  Dense columns(size, height);
  sparse_sketch(matrix, map, columns, executor);
  return fold_sketch(columns, fullest_output(map, matrix.rows(), executor));
}

/// A lower bound on the least singular value of a matrix that should be nearly orthonormal.
double least_singular_value(const Dense& rows, Executor& executor) {
  const DataMatrix matrix = PointsView(rows.values.data(), rows.rows, rows.columns);
  const Dense products = gram(matrix, {}, executor);
  double shortest = kInfinity;
  for (std::size_t column = 0; column < rows.columns; ++column) {
    shortest = std::min(shortest, products(column, column));
  }
  const double error =
      static_cast<double>(rows.columns) * (gram_error(matrix) + rounding(rows.columns));
  for (const double floor : {0.3, 0.03}) {
    if (is_above(products, floor * floor, error, executor)) return floor * std::sqrt(shortest);
  }
  return 0.0;
}

}  // namespace

bool is_above(Dense symmetric, double floor, double error, Executor& executor) {
  for (std::size_t row = 0; row < symmetric.rows; ++row) symmetric(row, row) *= 1 - floor - error;
  return kernels::cholesky(symmetric, executor);
}

ProofRows fold_sketch(ConstBlock sketch_columns, std::size_t fullest_output) {
  const std::size_t outputs = sketch_columns.columns;
  const std::size_t height = std::min(outputs, proof_height(sketch_columns.rows));
  Dense folded(sketch_columns.rows, height);
  for (std::size_t column = 0; column < folded.rows; ++column) {
    for (std::size_t first = 0; first < outputs; first += height) {
      const auto part =
          sketch_columns.row(column).subspan(first, std::min(height, outputs - first));
      kernels::add_scaled(1.0, part, folded.row(column));
    }
  }
  // The largest row sum of |S| times its largest column sum bounds the squared norm of S and |S|.
  const std::size_t folds = divide_up(outputs, height);
  const double stretch = 1.001 * std::sqrt(static_cast<double>(fullest_output * folds));
  return {std::move(folded), stretch, stretch * rounding(fullest_output + folds)};
}

Floor prove_floor(const DataMatrix& matrix, const Factor& factor, std::uint64_t seed,
                  Executor& executor) {
  if (factor.floor) return *factor.floor;
  const Basis& basis = factor.basis;
  const std::size_t rank = basis.rank();
  const auto root = std::sqrt(static_cast<double>(rank));
  // A triangular solve changes R by this much, relative to the least that R shortens a vector.
  const double slip = rounding(rank) * root * basis.inverse_norm;
  if (rank == 0 || !(slip * root < 0.3)) return {};

  Floor floor{.norms = norm_ceilings(matrix, basis.norms, executor)};
  double understated = 0.0;
  for (const Id column : basis.independent) {
    understated = std::max(understated, floor.norms[column] / basis.norms[column]);
  }
  // |R v| >= least |N v| for the factor's own norms.
  const double least = (1 - slip) / (1.001 * basis.inverse_norm);
  const auto proved_by = [&](const ProofRows& proof) {
    Dense white =
        kernels::transposed(leading_parts(proof.columns, basis.independent, proof.columns.columns));
    kernels::divide_by_upper(white, basis.upper, executor);
    // `white` R is Y but for a change of this norm.
    const double lost =
        rounding(rank) * root * kernels::length(white.values) + proof.error * root * understated;
    if (!(lost < least)) return 0.0;
    return 0.999 * (least_singular_value(white, executor) - lost / least) / proof.stretch;
  };
  if (factor.proof_rows) floor.of_factor = proved_by(*factor.proof_rows);
  if (!(floor.of_factor > 0.0))
    floor.of_factor = proved_by(draw_proof_rows(matrix, ~seed, executor));
  if (!(floor.of_factor > 0.0)) return {};
  floor.of_vector = floor.of_factor * least / understated;
  return floor;
}

}  // namespace lowdist::regress
