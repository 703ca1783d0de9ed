#include "lowdist/low_rank.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/arguments.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "kernels/dispatch.h"
#include "kernels/symmetric.h"
#include "regress/lowrank/factors.h"
#include "regress/passes.h"

namespace lowdist {
namespace lowrank {
namespace {

constexpr std::array<std::string_view, 4> kMethodNames = {"auto", "gram", "krylov", "subspace"};
constexpr std::size_t kOversampling = 10;
constexpr std::size_t kGramPanel = 256;
/// Past this size, LAPACK's eigenvectors would keep Ctrl-C waiting.
constexpr std::size_t kQuickEigenSide = 1400;
/// The `eps` of the iterations when the least error is wanted.
constexpr double kFinestEps = 1e-9;

std::unique_ptr<Operand> make_operand(const DataMatrix& matrix, bool center, Executor& executor) {
  const auto make = matrix.sparse() != nullptr ? sparse_operand : dense_operand;
  return make(matrix, matrix.rows() < matrix.columns(), center, executor);
}

Dense gram_of(const Operand& operand, Executor& executor) {
  executor.stage("forming the Gram matrix");
  Dense gram(operand.columns, operand.columns);
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    Tall rows(end - begin, gram.rows);
    operand.read(begin, rows);
    kernels::add_gram(rows, {sums.data(), gram.rows, gram.rows, gram.rows});
  };
  gram.values = regress::sum_blocks(operand.rows, kGramPanel, gram.values.size(), executor, add);
  return gram;
}

/// No `rank` terms leave a smaller sum of squares. The eigenvalues are in descending order.
double least_squared_error(const Operand& operand, std::span<const double> eigenvalues,
                           std::size_t rank) {
  // The Gram matrix's sums are at most this deep. Its error moves the sum of `rank` eigenvalues by
  // sqrt(rank) times its Frobenius norm, and LAPACK's error moves each of them.
  const auto depth =
      static_cast<double>(2 * kGramPanel + divide_up(operand.rows, kGramPanel) + operand.columns);
  const auto count = static_cast<double>(rank);
  const double rounding = 0x1p-52 * (depth * (1.0 + std::sqrt(count)) * operand.squares +
                                     count * static_cast<double>(operand.columns) * eigenvalues[0]);
  const double leading = std::accumulate(eigenvalues.data(), eigenvalues.data() + rank, 0.0);
  return std::max(operand.squares - leading - rounding, 0.0);
}

std::vector<double> descending_eigenvalues(Dense gram, Executor& executor) {
  executor.stage("proving the lower bound");
  kernels::mirror(gram);
  std::vector<double> values = kernels::eigenvalues(std::move(gram), executor);
  std::ranges::reverse(values);
  return values;
}

LowRankMethod choose_method(const Operand& operand, const Goal& goal,
                            const LowRankOptions& options) {
  if (options.method == LowRankMethod::subspace || options.method == LowRankMethod::gram)
    return options.method;
  if (operand.columns < 3 * goal.width) return LowRankMethod::gram;  // No room for a Krylov space.
  if (options.method == LowRankMethod::krylov) return options.method;
  const auto side = static_cast<double>(operand.columns);
  const bool cheap = side * side * (static_cast<double>(operand.rows) + 10.0 * side) <= 2e9 ||
                     (!operand.sparse && operand.columns <= 5 * goal.width);
  const bool needed = options.eps == 0.0 && operand.columns <= kQuickEigenSide;
  return cheap || needed ? LowRankMethod::gram : LowRankMethod::krylov;
}

struct Found {
  Tall directions;
  double least_squared_error = 0.0;
  LowRankMethod method;
};

Found find_directions(const Operand& operand, std::size_t rank, const LowRankOptions& options,
                      Random& random, Executor& executor) {
  const Goal goal{rank, round_up(rank + kOversampling, kStrip<float>),
                  std::max(options.eps, kFinestEps), options.run.memory};
  const std::size_t width =
      std::min(round_up(rank + kOversampling, kStrip<double>), operand.columns);
  Found found{.directions = {}, .method = choose_method(operand, goal, options)};
  if ((found.method == LowRankMethod::gram || options.eps == 0.0) &&
      operand.columns > kMaxGramSide) {
    fail(
        "this needs a Gram matrix of {} rows, but the limit is {}. Pass a positive eps, or a "
        "smaller k",
        operand.columns, kMaxGramSide);
  }
  bool settled = false;
  if (found.method == LowRankMethod::gram) {
    const kernels::Eigenpairs pairs = kernels::eigenpairs(gram_of(operand, executor));
    found.least_squared_error = least_squared_error(operand, pairs.values, rank);
    settled =
        goal.eps * found.least_squared_error > 1e-15 * operand.squares || width == operand.columns;
    found.directions = Tall(operand.columns, width);
    kernels::transpose(pairs.vectors.block().row_range(0, width), found.directions);
  } else {
    if (options.eps == 0.0) {
      found.least_squared_error = least_squared_error(
          operand, descending_eigenvalues(gram_of(operand, executor), executor), rank);
    }
    if (found.method == LowRankMethod::krylov) {
      const Directions leading = krylov_directions(operand, goal, random, executor);
      settled = leading.settled;
      // The last pass is the dearest, and gains little from the trailing vectors.
      const std::size_t kept = settled ? round_up(rank + 4, kStrip<double> / 2) : width;
      found.directions = copy_of(leading.vectors.block().column_range(0, kept), executor);
    } else {
      found.directions = random_vectors(operand.columns, width, random);
      orthonormalize(found.directions, {}, random, executor);
    }
  }
  if (!settled) {
    found.method = LowRankMethod::subspace;
    found.directions =
        subspace_directions(operand, std::move(found.directions), goal, random, executor);
  }
  return found;
}

/// Makes the largest entry of each right vector positive.
void fix_signs(Factors& factors, Executor& executor) {
  const std::size_t rank = factors.values.size();
  std::vector<double> largest(rank);
  for (std::size_t row = 0; row < factors.right.rows; ++row) {
    for (std::size_t index = 0; index < rank; ++index) {
      if (std::abs(factors.right(row, index)) > std::abs(largest[index]))
        largest[index] = factors.right(row, index);
    }
  }
  for (double& value : largest) value = std::copysign(1.0, value);
  for (Dense* side : {&factors.left, &factors.right}) {
    executor.for_each(side->rows, block_for(rank), [&](std::size_t row) {
      std::ranges::transform(side->row(row), largest, side->row(row).begin(), std::multiplies());
    });
  }
}

}  // namespace
}  // namespace lowrank

LowRankMethod parse_low_rank_method(std::string_view name) {
  const auto* found = std::ranges::find(lowrank::kMethodNames, name);
  if (found == lowrank::kMethodNames.end()) {
    fail(R"(method must be "auto", "gram", "krylov" or "subspace", but it is "{}")", name);
  }
  return static_cast<LowRankMethod>(found - lowrank::kMethodNames.begin());
}

std::string_view low_rank_method_name(LowRankMethod method) {
  return lowrank::kMethodNames.at(static_cast<std::size_t>(method));
}

LowRank low_rank(const DataMatrix& matrix, std::int64_t rank, const LowRankOptions& options) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  regress::check_structure(matrix, "A", executor);
  if (matrix.has_intercept())
    fail("A has an intercept, which low_rank does not take. Centre it instead");
  const auto terms = static_cast<std::size_t>(rank);
  if (const std::size_t most = std::min(matrix.rows(), matrix.columns());
      rank < 1 || terms > most) {
    fail("k must be from 1 to {}, since A is {} x {}, but it is {}", most, matrix.rows(),
         matrix.columns(), rank);
  }
  check_eps(options.eps);

  const auto operand = lowrank::make_operand(matrix, options.center, executor);
  LowRank result;
  result.norm = std::sqrt(operand->squares) / operand->scale;
  if (result.norm == kInfinity) fail("A has a norm beyond the range of float64. Scale it down");
  Random random(options.run.seed, 0);
  const lowrank::Found found = lowrank::find_directions(*operand, terms, options, random, executor);
  executor.stage("measuring the error");
  lowrank::Factors factors =
      lowrank::best_factors(*operand, found.directions, terms, random, executor);
  result.cost = std::sqrt(lowrank::squared_error(*operand, factors, executor)) / operand->scale;
  result.lower_bound = std::min(std::sqrt(found.least_squared_error) / operand->scale, result.cost);
  result.ratio =
      result.cost <= 1e-12 * result.norm ? 1.0 : ratio_of(result.cost, result.lower_bound);
  result.exact = result.ratio <= 1.0 + 1e-6;
  result.method = found.method;

  if (operand->transposed) std::swap(factors.left, factors.right);
  lowrank::fix_signs(factors, executor);
  for (const double value : factors.values) result.values.push_back(value / operand->scale);
  result.left = std::move(factors.left.values);
  result.right = kernels::transposed(factors.right).values;
  result.mean = std::move(operand->mean);
  return result;
}

}  // namespace lowdist
