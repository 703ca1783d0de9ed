#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/arguments.h"
#include "core/fail.h"
#include "kernels/dispatch.h"
#include "lowdist/low_rank.h"
#include "regress/lowrank/operand.h"
#include "regress/lowrank/sampling.h"
#include "regress/passes.h"

namespace lowdist {
namespace lowrank {
namespace {

constexpr std::size_t kErrorProbes = 16;
/// Up to here, a row's whole outer product costs less than deciding whether to draw it.
constexpr std::size_t kFewProductEntries = 2048;
constexpr std::size_t kMostProductEntries = std::size_t{1} << 28;

/// The lengths of the rows, over the Frobenius norm.
std::vector<double> row_shares(const DataMatrix& matrix, std::string_view name,
                               Executor& executor) {
  std::vector<double> lengths = row_lengths(matrix, executor);
  const double norm = kernels::length(lengths);
  if (!std::isfinite(norm)) {
    regress::check_matrix(matrix, name, executor);
    fail("{} has a norm beyond the range of float64. Scale it down", name);
  }
  for (double& length : lengths) length = norm > 0.0 ? length / norm : 0.0;
  return lengths;
}

void add_outer_products(const DataMatrix& left, const DataMatrix& right, std::span<const Id> rows,
                        std::span<const double> factors, Block sums) {
  if (left.sparse() != nullptr || right.sparse() != nullptr) {
    for (std::size_t index = 0; index < rows.size(); ++index) {
      left.for_entries(rows[index], [&](std::size_t row, double first) {
        right.for_entries(rows[index],
                          [&, weighted = first * factors[index]](auto column, double second) {
                            sums(row, column) += weighted * second;
                          });
      });
    }
    return;
  }
  Tall first(rows.size(), left.columns());
  Tall second(rows.size(), right.columns());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    regress::read_rows(left, rows[index], first.block().row_range(index, 1));
    regress::read_rows(right, rows[index], second.block().row_range(index, 1));
    for (double& value : first.block().row(index)) value *= factors[index];
  }
  kernels::multiply(first, Op::transposed, second, Op::plain, sums, 1.0, 1.0);
}

bool is_same(const DataMatrix& left, const DataMatrix& right) {
  if (left.sparse() != nullptr || right.sparse() != nullptr) return false;
  const auto place = [](const DataMatrix& matrix) {
    const Rows stored(matrix.stored());
    return std::tuple(stored.data, stored.stride, stored.type, matrix.columns(), matrix.layout());
  };
  return place(left) == place(right);
}

/// The rows to draw, unless all would be as quick.
std::optional<RowSample> sample_for(const DataMatrix& left, const DataMatrix& right, double eps,
                                    double confidence, Random& random, Executor& executor) {
  std::vector<double> weights = row_shares(left, "A", executor);
  const bool is_square = is_same(left, right);
  std::ranges::transform(weights, is_square ? weights : row_shares(right, "B", executor),
                         weights.begin(), std::multiplies());
  // Each of c draws adds a term of norm `total` / c. The mean error is under `total` / sqrt(c), and
  // McDiarmid's inequality bounds how far above that it may lie.
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double spread = 1.0 + std::sqrt(-2.0 * std::log1p(-confidence));
  const double draws = std::floor(std::pow(spread * total / eps, 2)) + 1.0;
  // A whole square is symmetric, so it takes half the work for each row.
  if (!(draws * (is_square ? 2.0 : 1.0) < static_cast<double>(left.rows()))) return std::nullopt;
  return sample_by_weight(weights, static_cast<std::size_t>(draws), random);
}

/// Some rows of a dense matrix in double precision, in place if they lie so, or else in `copy`.
ConstBlock dense_rows(const DataMatrix& matrix, std::size_t first, std::size_t count, Tall& copy) {
  const PointsView stored = matrix.stored();
  if (matrix.layout() == DataMatrix::Layout::rows && !matrix.is_float()) {
    return {Rows(stored).row<double>(first), count, stored.columns(), stored.stride()};
  }
  copy = Tall(count, matrix.columns());
  regress::read_rows(matrix, first, copy);
  return copy;
}

std::vector<double> sampled_product(const DataMatrix& left, const DataMatrix& right,
                                    const RowSample& sample, Executor& executor) {
  const std::size_t width = right.columns();
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    add_outer_products(left, right, std::span(sample.rows).subspan(begin, end - begin),
                       std::span(sample.factors).subspan(begin, end - begin),
                       {sums.data(), left.columns(), width, width});
  };
  return regress::sum_blocks(sample.rows.size(), 256, left.columns() * width, executor, add);
}

std::vector<double> whole_product(const DataMatrix& left, const DataMatrix& right,
                                  Executor& executor) {
  if (left.sparse() != nullptr || right.sparse() != nullptr) {
    // A value would otherwise go unseen beside a row without entries.
    regress::check_matrix(left, "A", executor);
    regress::check_matrix(right, "B", executor);
    RowSample all{std::vector<Id>(left.rows()), std::vector<double>(left.rows(), 1.0)};
    std::iota(all.rows.begin(), all.rows.end(), Id{0});
    return sampled_product(left, right, all, executor);
  }
  if (is_same(left, right)) return regress::gram(left, {}, executor).values;
  const std::size_t width = right.columns();
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    std::array<Tall, 2> copies;
    kernels::multiply(dense_rows(left, begin, end - begin, copies[0]), Op::transposed,
                      dense_rows(right, begin, end - begin, copies[1]), Op::plain,
                      {sums.data(), left.columns(), width, width}, 1.0, 1.0);
  };
  return regress::sum_blocks(left.rows(), 256, left.columns() * width, executor, add);
}

/// The error times random signs has, on average, the error's own sum of squares.
double estimate_error(const DataMatrix& left, const DataMatrix& right, ConstBlock product,
                      Random& random, Executor& executor) {
  Dense probes(right.columns(), kErrorProbes);
  for (double& sign : probes.values) sign = (random.bits() & 1) == 0 ? 1.0 : -1.0;
  const auto operand_of = [&](const DataMatrix& matrix) {
    return (matrix.sparse() != nullptr ? sparse_operand : dense_operand)(matrix, false, false,
                                                                         executor);
  };
  const auto first = operand_of(left);
  const auto second = operand_of(right);
  const Tall truth = first->transposed_times(second->times(probes, executor), executor);
  Dense errors(product.rows, kErrorProbes);
  combine(product, probes, errors, executor);
  for (std::size_t row = 0; row < errors.rows; ++row) {
    for (std::size_t probe = 0; probe < kErrorProbes; ++probe) {
      errors(row, probe) -= truth.block()(row, probe) / first->scale / second->scale;
    }
  }
  return kernels::length(errors.values) / std::sqrt(double{kErrorProbes});
}

}  // namespace
}  // namespace lowrank

SketchedProduct sketch_product(const DataMatrix& left, const DataMatrix& right, double eps,
                               const ProductOptions& options) {
  check_eps(eps);
  check_fraction("confidence", options.confidence);
  if (left.rows() != right.rows()) {
    fail("the product is A.T @ B, so both need the same rows, but A is {} x {} and B is {} x {}{}",
         left.rows(), left.columns(), right.rows(), right.columns(),
         left.columns() == right.rows() ? ". For A @ B, pass A.T" : "");
  }
  if (left.has_intercept() || right.has_intercept()) fail("sketch_product takes no intercept");
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  regress::check_structure(left, "A", executor);
  regress::check_structure(right, "B", executor);
  const std::size_t height = left.columns();
  const std::size_t width = right.columns();
  if (height * width > lowrank::kMostProductEntries) {
    fail("the product would be {} x {}, but the limit is {} entries", height, width,
         lowrank::kMostProductEntries);
  }

  Random random(options.run.seed, 0);
  const std::optional<lowrank::RowSample> sample =
      height * width <= lowrank::kFewProductEntries
          ? std::nullopt
          : lowrank::sample_for(left, right, eps, options.confidence, random, executor);
  executor.stage("multiplying");
  SketchedProduct product;
  product.values = sample ? lowrank::sampled_product(left, right, *sample, executor)
                          : lowrank::whole_product(left, right, executor);
  product.rows_used = sample ? sample->rows.size() : left.rows();
  if (!std::ranges::all_of(product.values, [](double value) { return std::isfinite(value); })) {
    regress::check_matrix(left, "A", executor);
    regress::check_matrix(right, "B", executor);
    fail("the product is beyond the range of float64. Scale A or B down");
  }
  if (options.estimate_error) {
    executor.stage("estimating the error");
    product.error =
        sample ? lowrank::estimate_error(left, right, {product.values.data(), height, width, width},
                                         random, executor)
               : 0.0;
  }
  return product;
}

}  // namespace lowdist
