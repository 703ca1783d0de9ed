#include "regress/factor.h"

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/random.h"
#include "kernels/factorizations.h"
#include "regress/oblivious.h"

namespace lowdist::regress {
namespace {

using Method = LeastSquaresMethod;

/// A sketch with fewer rows for each column preconditions too poorly.
constexpr std::size_t kLeastOversampling = 4;
/// Below this many columns, a Gram matrix costs about as much as reading A.
constexpr std::size_t kFewColumns = 96;

void check_factor(ConstBlock columns, const DataMatrix& matrix, Executor& executor) {
  for (std::size_t column = 0; column < matrix.columns(); ++column) {
    const double norm = kernels::length(columns.row(column));
    if (norm == 0.0 || (norm > 1e-290 && norm < 1e290)) continue;
    check_matrix(matrix, "A", executor);
    fail("A, column {}: its norm is outside 1e-290 to 1e290. Rescale the column", column);
  }
}

/// In norm, once the columns are scaled to 1. It covers Cholesky's rounding too.
double cholesky_error(const DataMatrix& matrix) {
  const std::size_t size = matrix.columns();
  return static_cast<double>(size) * (gram_error(matrix) + rounding(size));
}

/// Spares the Gram matrix of all rows if that of a few is nearly singular.
bool looks_well_conditioned(const DataMatrix& matrix, std::uint64_t seed, Executor& executor) {
  const std::size_t size = matrix.columns();
  if (matrix.sparse() != nullptr || size < kFewColumns || matrix.rows() < 16 * size) return true;
  std::vector<Id> picks(size + size / 4);
  Random random(seed, 0);
  for (std::size_t index = 0; index < picks.size(); ++index) {
    picks[index] = static_cast<Id>(random.stratified(index, picks.size(), matrix.rows()));
  }
  const Dense rows = gather_rows(matrix, picks, executor);
  Dense products = gram(PointsView(rows.values.data(), rows.rows, size), {}, executor);
  for (std::size_t column = 0; column < size; ++column) {
    if (products(column, column) == 0.0) products(column, column) = 1.0;  // A rare dummy.
  }
  return is_above(std::move(products), cholesky_error(matrix) / 8, 0.0, executor);
}

std::optional<Factor> by_cholesky(const DataMatrix& matrix, std::size_t targets,
                                  Executor& executor) {
  const std::size_t size = matrix.columns();
  Basis basis;
  basis.upper = gram(matrix, {}, executor);
  for (std::size_t column = 0; column < size; ++column) {
    if (!is_safe_square(basis.upper(column, column))) return std::nullopt;
    basis.norms.push_back(std::sqrt(basis.upper(column, column) * (1 + gram_error(matrix))));
    basis.independent.push_back(static_cast<Id>(column));
  }
  // A^T A is then above 8 `error`, and within `error` of R^T R, so it is above 8/9 of that.
  const double error = cholesky_error(matrix);
  if (!is_above(basis.upper, 8.1 * error, error, executor)) return std::nullopt;
  if (!kernels::cholesky(basis.upper, executor)) return std::nullopt;
  basis.starts = Dense(targets, size);
  Floor floor{0.94, std::sqrt(8 * error), basis.norms};
  return Factor{Method::cholesky, std::move(basis), 0.07, std::move(floor), std::nullopt};
}

/// Balances the sketch's QR against the passes that more rows would save.
std::size_t balanced_sketch_rows(const DataMatrix& matrix, std::size_t memory) {
  constexpr double kFlopsPerEntry = 25.0;  // What fits in the time to read an entry of A.
  constexpr double kGain = 23.0;           // The logarithm of what the passes must gain.
  const std::size_t size = matrix.columns();
  const auto entries = static_cast<double>(matrix.sparse() != nullptr ? 4 * matrix.stored().rows()
                                                                      : matrix.rows() * size);
  const auto flops = [&](std::size_t rows) {
    const auto width = static_cast<double>(size);
    const auto height = static_cast<double>(rows);
    return 2 * height * width * (width + 200) +
           kFlopsPerEntry * entries * 2 * kGain / std::log(height / width);
  };
  std::size_t rows = kLeastOversampling * size + 64;
  const std::size_t most =
      std::min(memory / (2 * sizeof(double) * size), std::max<std::size_t>(16384, 32 * size));
  while (rows + rows / 4 <= most && flops(rows + rows / 4) < flops(rows)) rows += rows / 4;
  return rows;
}

/// Whether A itself takes a random combination of the basis's null vectors to nearly zero.
bool confirms_rank(const DataMatrix& matrix, const Basis& basis, std::uint64_t seed,
                   Executor& executor) {
  if (basis.dependent.empty()) return true;
  Random random(seed, 1);
  std::vector<double> vector(matrix.columns());
  for (std::size_t row = 0; row < basis.dependent.size(); ++row) {
    const double weight = random.normal() / basis.norms[basis.dependent[row]];
    vector[basis.dependent[row]] = weight;
    for (std::size_t place = 0; place < basis.rank(); ++place) {
      vector[basis.independent[place]] -= weight * basis.mixes(row, place);
    }
  }
  std::vector<double> image(matrix.rows());
  times(matrix, vector, image, executor);
  for (std::size_t column = 0; column < vector.size(); ++column)
    vector[column] *= basis.norms[column];
  return kernels::length(image) <= 4 * rank_tolerance(vector.size()) * kernels::length(vector);
}

std::optional<Factor> by_sketch(const DataMatrix& matrix, std::size_t rows,
                                const FactorRequest& request, Executor& executor) {
  const std::size_t size = matrix.columns();
  const ConstBlock targets = request.targets;
  const sketch::SparseSigns map(rows, request.sparsity, request.run.seed);
  Buffer<double> values((size + targets.rows) * rows);
  const Block columns{values.data(), size + targets.rows, rows, rows};
  sparse_sketch(matrix, map, columns.row_range(0, size), executor);
  check_factor(columns, matrix, executor);
  if (targets.rows > 0) {
    const PointsView stored(targets.data, targets.rows, targets.columns, targets.stride);
    sparse_sketch(DataMatrix::by_columns(stored), map, columns.row_range(size, targets.rows),
                  executor);
  }
  ProofRows proof_rows =
      fold_sketch(columns.row_range(0, size), fullest_output(map, matrix.rows(), executor));
  kernels::triangularize(columns, size, &executor);
  Basis basis = reveal_basis(Dense(columns.column_range(0, size)), size, executor);
  if (!confirms_rank(matrix, basis, request.run.seed, executor)) return std::nullopt;
  // Davidson and Szarek's bound for a Gaussian map, which sparse signs follow closely.
  const double distortion =
      (std::sqrt(static_cast<double>(size)) + 3.1) / std::sqrt(static_cast<double>(rows));
  return Factor{Method::sketch, std::move(basis), distortion, std::nullopt, std::move(proof_rows)};
}

}  // namespace

void check_factorable(const DataMatrix& matrix, Executor& executor) {
  check_structure(matrix, "A", executor);
  if (std::min(matrix.rows(), matrix.columns()) * matrix.columns() > kMaxFactorValues) {
    fail(
        "A is {} x {}, and its dense factor would pass the limit of {} values. Use an iterative "
        "solver, such as LSMR",
        matrix.rows(), matrix.columns(), kMaxFactorValues);
  }
}

Factor factorize(const DataMatrix& matrix, const FactorRequest& request, Executor& executor) {
  const std::size_t size = matrix.columns();
  const std::size_t rows = matrix.rows();
  executor.stage("factoring");
  const bool automatic = request.method == Method::automatic;
  if (rows >= size && (request.method == Method::cholesky ||
                       (automatic && looks_well_conditioned(matrix, request.run.seed, executor)))) {
    if (auto factor = by_cholesky(matrix, request.targets.rows, executor))
      return std::move(*factor);
  }
  const std::size_t sketch_rows = request.sketch_rows > 0
                                      ? request.sketch_rows
                                      : balanced_sketch_rows(matrix, request.run.memory);
  // Each target needs its own passes, and QR needs none.
  const bool pays = rows >= 3 * sketch_rows && size >= 16 * request.targets.rows;
  if (request.method == Method::sketch ? rows > size : request.method != Method::qr && pays) {
    if (auto factor = by_sketch(matrix, sketch_rows, request, executor)) return std::move(*factor);
  }
  Dense columns = householder_columns(matrix, request.targets, size, executor);
  check_factor(columns, matrix, executor);
  return {Method::qr, reveal_basis(std::move(columns), size, executor), 0.07, std::nullopt,
          std::nullopt};
}

}  // namespace lowdist::regress
