#include "lowdist/subspace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/arguments.h"
#include "core/buffer.h"
#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "lowdist/least_squares.h"
#include "regress/oblivious.h"

namespace lowdist {
namespace {

constexpr std::array<std::string_view, 6> kSubspaceNames = {
    "sparse", "countsketch", "gaussian", "hadamard", "cauchy", "exponential"};

/// In (0, 1), from a stream that no other map of this seed uses.
class OpenUniform {
 public:
  OpenUniform(std::uint64_t seed, std::uint64_t row) : random_(mix_bits(~seed), row) {}
  double operator()() { return (static_cast<double>(random_.bits() >> 12) + 0.5) * 0x1p-52; }

 private:
  Random random_;
};

void cauchy_column(std::uint64_t seed, std::uint64_t row, std::span<float> column) {
  OpenUniform uniform(seed, row);
  for (float& value : column)
    value = static_cast<float>(std::tan(std::numbers::pi * (uniform() - 0.5)));
}

}  // namespace

SubspaceMethod parse_subspace_method(std::string_view name) {
  const auto* found = std::ranges::find(kSubspaceNames, name);
  if (found == kSubspaceNames.end()) {
    fail(R"(method must be "sparse", "countsketch", "gaussian", "hadamard", "cauchy" or )"
         R"("exponential", but it is "{}")",
         name);
  }
  return static_cast<SubspaceMethod>(found - kSubspaceNames.begin());
}

SubspaceEmbedding::SubspaceEmbedding(std::int64_t rows, SubspaceMethod method, std::uint64_t seed,
                                     std::optional<std::int64_t> sparsity)
    : rows_(static_cast<std::size_t>(rows)), method_(method), seed_(seed) {
  if (rows < 1 || rows_ > kMaxRows) fail("rows must be from 1 to {}, but it is {}", kMaxRows, rows);
  if (method == SubspaceMethod::sparse) {
    const std::int64_t each = sparsity.value_or(std::min<std::int64_t>(8, rows));
    if (each < 1 || each > std::min<std::int64_t>(rows, 1024)) {
      fail("sparsity must be from 1 to {}, but it is {}", std::min<std::int64_t>(rows, 1024), each);
    }
    sparsity_ = static_cast<std::size_t>(each);
  } else if (sparsity) {
    fail("sparsity is for the sparse method, but the method is {}",
         kSubspaceNames.at(static_cast<std::size_t>(method)));
  }
}

std::vector<double> SubspaceEmbedding::apply(const DataMatrix& matrix, std::uint64_t first_row,
                                             const RunOptions& run) const {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(run);
  regress::check_structure(matrix, "A", executor);
  if (rows_ * matrix.columns() > kMaxFactorValues) {
    fail("a sketch of {} x {} would pass the limit of {} values", rows_, matrix.columns(),
         kMaxFactorValues);
  }
  executor.stage("sketching");
  std::vector<double> values = result_vector<double>(rows_ * matrix.columns());
  const kernels::Block out{values.data(), matrix.columns(), rows_, rows_};
  if (method_ == SubspaceMethod::hadamard) {
    if (first_row != 0) fail("the hadamard method mixes all rows, so first_row must be 0");
    if (rows_ > matrix.rows())
      fail("the hadamard method cannot make {} rows of A's {}", rows_, matrix.rows());
    regress::hadamard_sketch(matrix, seed_, out, executor);
  } else if (method_ == SubspaceMethod::gaussian || method_ == SubspaceMethod::cauchy) {
    const bool gaussian = method_ == SubspaceMethod::gaussian;
    const auto draw = [&](std::size_t row, std::span<float> column) {
      (gaussian ? sketch::gaussian_column : cauchy_column)(seed_, first_row + row, column);
    };
    regress::dense_sketch(matrix, draw, std::pow(rows_, gaussian ? -0.5 : -1.0), out, executor);
  } else {
    std::vector<double> weights(method_ == SubspaceMethod::exponential ? matrix.rows() : 0);
    executor.for_each(weights.size(), kLightBlock, [&](std::size_t row) {
      weights[row] = -1.0 / std::log(OpenUniform(seed_, first_row + row)());
    });
    regress::sparse_sketch(matrix, {rows_, sparsity_, seed_}, out, executor, first_row, weights);
  }
  // Every value of A reaches the sketch, so this spares a pass.
  if (!kernels::magnitudes(values.data(), values.size()).finite) {
    regress::check_matrix(matrix, "A", executor);
    fail("the values of A are too large to sketch in float64. Scale them down");
  }
  return values;
}

std::int64_t embedding_rows(std::int64_t columns, double eps, double confidence) {
  if (columns < 1) fail("columns must be at least 1, but it is {}", columns);
  check_fraction("eps", eps);
  check_fraction("confidence", confidence);
  // Davidson and Szarek (2001): each extreme singular value passes this with half the risk.
  const double spread =
      std::sqrt(static_cast<double>(columns)) + std::sqrt(2 * std::log(2 / (1 - confidence)));
  const double rows = std::ceil(std::pow(spread / eps, 2));
  if (rows > kMaxRows) fail("eps {} needs more than the limit of {} rows", eps, kMaxRows);
  return static_cast<std::int64_t>(rows);
}

}  // namespace lowdist
