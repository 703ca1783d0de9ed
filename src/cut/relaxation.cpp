#include "cut/relaxation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/matvec.h"

namespace lowdist::cut {
namespace {

using kernels::Dense;

constexpr std::size_t kBatchRows = 1024;
constexpr int kSteps = 18;
constexpr double kMomentum = 0.7;
constexpr std::size_t kLanczosSteps = 40;

/// Above the relative error of a sum of distances, here and in any check.
double sum_rounding(const Rows& rows) {
  return static_cast<double>(rows.count + rows.dims) * 0x1p-46;
}

double length_of(const double* vector) {
  // Squares of summed distances could leave the range of a double.
  const double largest = std::abs(*std::max_element(
      vector, vector + kRank, [](double x, double y) { return std::abs(x) < std::abs(y); }));
  if (largest == 0.0) return 0.0;
  double square = 0.0;
  for (std::size_t dim = 0; dim < kRank; ++dim) square += std::pow(vector[dim] / largest, 2);
  return largest * std::sqrt(square);
}

/// At most the largest eigenvalue, and as a rule very near it (Lanczos 1950).
double top_ritz_value(const Dense& matrix, Random& random, Executor& executor) {
  const std::size_t steps = std::min(kLanczosSteps, matrix.rows);
  Dense tridiagonal(steps, steps);
  std::vector<double> previous(matrix.rows);
  std::vector<double> current(matrix.rows);
  for (double& value : current) value = random.normal();
  for (std::size_t step = 0; step < steps; ++step) {
    const double length = kernels::length(current);
    if (length < 1e-9) break;
    for (double& value : current) value /= length;
    if (step > 0) tridiagonal(step, step - 1) = tridiagonal(step - 1, step) = length;
    for (double& value : previous) value *= -length;
    kernels::add_product(matrix.block(), current.data(), previous.data());
    tridiagonal(step, step) = kernels::inner(current, previous);
    kernels::add_scaled(-tridiagonal(step, step), current, previous);
    std::swap(previous, current);
    executor.poll();
  }
  return kernels::eigenvalues(std::move(tridiagonal), executor).back();
}

bool has_eigenvalues_below(Dense matrix, double limit) {
  for (double& value : matrix.values) value = -value;
  for (std::size_t row = 0; row < matrix.rows; ++row) matrix(row, row) += limit;
  return kernels::is_positive_definite(std::move(matrix));
}

/// A diagonal that exceeds the matrix, with nearly the least sum.
std::vector<double> dominating_diagonal(const Dense& matrix, Random random, Executor& executor) {
  // At the relaxation's optimum, the pull on each vector is the optimal dual value of its row.
  const std::vector<double> pulls = kernels::multiply(matrix, relax(matrix, random, executor));
  std::vector<double> diagonal(matrix.rows);
  std::vector<double> scales(matrix.rows);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    diagonal[row] = std::max(length_of(&pulls[row * kRank]), matrix(row, row));
    scales[row] = 1.0 / std::sqrt(diagonal[row]);
  }
  Dense scaled = matrix;
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t other = 0; other < matrix.rows; ++other) {
      scaled(row, other) *= scales[row] * scales[other];
    }
  }
  double factor = top_ritz_value(scaled, random, executor) * (1.0 + 1e-4);
  if (!has_eigenvalues_below(scaled, factor))
    factor = kernels::eigenvalues(std::move(scaled), executor).back();
  // The margin is far above the eigenvalue's error, and above what a Cholesky test asks for.
  factor *= 1.0 + 1e-7;
  for (double& value : diagonal) value *= factor;
  return diagonal;
}

}  // namespace

Dense distance_matrix(const Rows& rows, std::span<const Id> ids, Executor& executor) {
  Dense matrix = kernels::key_matrix(rows, ids, executor);
  for (double& value : matrix.values) value = std::sqrt(value);
  return matrix;
}

Dense centred(Dense distances, std::span<const double> sums, double total) {
  for (std::size_t row = 0; row < distances.rows; ++row) {
    const double share = sums[row] / total;
    for (std::size_t other = 0; other < distances.rows; ++other) {
      distances(row, other) = share * sums[other] - distances(row, other);
    }
  }
  return distances;
}

std::vector<double> relax(const Dense& matrix, Random& random, Executor& executor) {
  std::vector<double> vectors(matrix.rows * kRank);
  for (double& value : vectors) value = random.normal();
  // As the matrix is positive semidefinite, no plain step lowers the sum. Momentum saves half.
  std::vector<double> ahead = vectors;
  for (int step = 0; step < kSteps; ++step) {
    const std::vector<double> before = std::exchange(vectors, kernels::multiply(matrix, ahead));
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      double* vector = &vectors[row * kRank];
      const double length = length_of(vector);
      for (std::size_t dim = 0; length > 0.0 && dim < kRank; ++dim) vector[dim] /= length;
    }
    const double momentum = step < 2 || step + 3 >= kSteps ? 0.0 : kMomentum;
    for (std::size_t cell = 0; cell < ahead.size(); ++cell) {
      ahead[cell] = vectors[cell] + momentum * (vectors[cell] - before[cell]);
    }
    executor.poll();
  }
  return vectors;
}

Bound bound_cuts(const Rows& rows, const Sums& sums, std::uint64_t seed, Executor& executor) {
  const double total = std::accumulate(sums.distances.begin(), sums.distances.end(), 0.0);
  const double rounding = sum_rounding(rows);

  // The bound loses least if every batch looks like the whole.
  std::vector<Id> order(rows.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Id row) { return sums.field[row]; });
  std::vector<double> roots(divide_up(rows.count, kBatchRows));
  Bound bound{0.0, std::vector<std::int64_t>(rows.count), std::vector<double>(rows.count)};

  executor.stage("proving the bound");
  executor.for_tracked_blocks(roots.size(), 1, 1.0, [&](std::size_t batch, std::size_t) {
    std::vector<Id> members;
    std::vector<double> own_sums;
    for (std::size_t rank = batch; rank < rows.count; rank += roots.size()) {
      members.push_back(order[rank]);
      own_sums.push_back(sums.distances[order[rank]]);
    }
    const double share = std::accumulate(own_sums.begin(), own_sums.end(), 0.0) / total;
    Dense matrix = centred(distance_matrix(rows, members, executor), own_sums, total);
    // A row's errors together are less than this, so it covers them from the diagonal.
    for (std::size_t index = 0; index < members.size(); ++index) {
      matrix(index, index) += rounding * (1.0 + share) * own_sums[index];
    }
    const std::vector<double> diagonal = dominating_diagonal(matrix, {seed, batch}, executor);
    for (std::size_t index = 0; const Id row : members) {
      bound.batches[row] = static_cast<std::int64_t>(batch);
      bound.diagonal[row] = diagonal[index++];
    }
    roots[batch] = std::sqrt(std::accumulate(diagonal.begin(), diagonal.end(), 0.0));
  });
  const double root = std::accumulate(roots.begin(), roots.end(), 0.0);
  bound.value = (total + root * root) / 4.0 * (1.0 + rounding);
  return bound;
}

Bound bound_by_all_pairs(const Rows& rows, const Sums& sums) {
  const double total = std::accumulate(sums.distances.begin(), sums.distances.end(), 0.0);
  return {total / 2.0 * (1.0 + sum_rounding(rows)), {}, {}};
}

}  // namespace lowdist::cut
