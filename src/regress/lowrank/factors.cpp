#include "regress/lowrank/factors.h"

#include <algorithm>
#include <cmath>

#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

constexpr int kMostSubspaceSteps = 60;

/// vectors * weights, in memory that is fit for a result.
Dense combined(ConstBlock vectors, ConstBlock weights, Executor& executor) {
  Dense out;
  out.rows = vectors.rows;
  out.columns = weights.columns;
  out.values = result_vector<double>(out.rows * out.columns);
  combine(vectors, weights, out, executor);
  return out;
}

/// vectors = basis * small.left * diag(small.values) * small.right.
struct TallSvd {
  Tall basis;
  kernels::SingularValues small;
};

TallSvd tall_svd(ConstBlock vectors, Random& random, Executor& executor) {
  Tall basis = copy_of(vectors, executor);
  orthonormalize(basis, {}, random, executor);
  kernels::SingularValues small = kernels::singular_values(cross(basis, vectors, executor));
  return {std::move(basis), std::move(small)};
}

}  // namespace

Factors best_factors(const Operand& operand, ConstBlock directions, std::size_t rank,
                     Random& random, Executor& executor) {
  const Tall images = operand.times(directions, executor);
  const auto [data, rows, columns, stride] = images.block();
  const kernels::Eigenpairs gram =
      kernels::eigenpairs(regress::gram(PointsView(data, rows, columns, stride), {}, executor));
  Factors factors;
  Dense rotation;
  if (gram.values[rank - 1] > 1e-4 * gram.values[0]) {  // Else the left vectors would lose digits.
    rotation = kernels::transposed(gram.vectors.block().row_range(0, rank));
    for (std::size_t index = 0; index < rank; ++index)
      factors.values.push_back(std::sqrt(gram.values[index]));
    Dense scaled = rotation;
    for (std::size_t index = 0; index < scaled.values.size(); ++index) {
      scaled.values[index] /= factors.values[index % rank];
    }
    factors.left = combined(images, scaled, executor);
  } else {
    const auto [basis, small] = tall_svd(images, random, executor);
    rotation = kernels::transposed(small.right.block().row_range(0, rank));
    factors.values.assign(small.values.data(), small.values.data() + rank);
    factors.left = combined(basis, small.left.block().column_range(0, rank), executor);
  }
  factors.right = combined(directions, rotation, executor);
  return factors;
}

Tall subspace_directions(const Operand& operand, Tall start, const Goal& goal, Random& random,
                         Executor& executor) {
  Tall directions = std::move(start);
  const std::size_t width = directions.block().columns;
  for (int step = 1; step <= kMostSubspaceSteps && width < operand.columns; ++step) {
    executor.stage("refining the leading directions", 1.0 - 1.0 / step);
    const auto [basis, small] = tall_svd(operand.times(directions, executor), random, executor);
    Tall next(operand.columns, width);
    combine(operand.transposed_times(basis, executor), small.left, next, executor);

    // What the leading vectors' images have outside the directions is what this step gains.
    Tall outside = copy_of(next.block().column_range(0, goal.rank), executor);
    combine(directions, cross(directions, outside, executor), outside, executor, -1.0, 1.0);
    const Dense squares = cross(outside, outside, executor);
    double gain = 0.0;
    for (std::size_t index = 0; index < goal.rank; ++index) gain += squares(index, index);
    const std::span<const double> values = small.values;
    const double error = std::max(
        std::pow(kernels::length(values.subspan(goal.rank)), 2),
        (1.0 - 1e-13) * operand.squares - std::pow(kernels::length(values.first(goal.rank)), 2));

    orthonormalize(next, {}, random, executor);
    directions = std::move(next);
    if (gain * step <= goal.eps * error || gain <= 1e-29 * operand.squares) break;
  }
  return directions;
}

bool can_expand(bool sparse, std::size_t rows, std::size_t columns, std::size_t rank) {
  return !sparse || static_cast<double>(rows * columns) * static_cast<double>(rank + 32) <= 1e10;
}

double squared_error(const Operand& operand, const Factors& factors, Executor& executor) {
  const std::size_t rank = factors.values.size();
  const double difference = operand.squares - kernels::inner(factors.values, factors.values);
  if (difference > 1e-4 * operand.squares ||
      !can_expand(operand.sparse, operand.rows, operand.columns, rank)) {
    return std::max(difference, 1e-15 * operand.squares);  // Less is lost in rounding.
  }
  Dense scaled = factors.right;
  for (std::size_t index = 0; index < scaled.values.size(); ++index) {
    scaled.values[index] *= factors.values[index % rank];
  }
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sum) {
    Tall rows(end - begin, operand.columns);
    operand.read(begin, rows);
    kernels::multiply(factors.left.block().row_range(begin, end - begin), Op::plain, scaled,
                      Op::transposed, rows, -1.0, 1.0);
    for (std::size_t row = 0; row < end - begin; ++row) {
      sum[0] += kernels::inner(rows.block().row(row), rows.block().row(row));
    }
  };
  const std::size_t block = std::max<std::size_t>(block_for(operand.columns), 32);
  return regress::sum_blocks(operand.rows, block, 1, executor, add)[0];
}

}  // namespace lowdist::lowrank
