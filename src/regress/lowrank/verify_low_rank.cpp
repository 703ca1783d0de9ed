// It reads the input through the plain row reader, and none of the solver's operands.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/symmetric.h"
#include "lowdist/low_rank.h"
#include "regress/lowrank/factors.h"
#include "regress/passes.h"

namespace lowdist {
namespace lowrank {
namespace {

constexpr double kClaimTolerance = 1e-9;

/// Works in units in which the matrix's largest entry is near 1.
class LowRankChecker {
 public:
  LowRankChecker(const LowRank& result, const DataMatrix& matrix, Executor& executor)
      : result_(result),
        matrix_(matrix),
        executor_(executor),
        scale_(unit_scale(regress::check_matrix(matrix, "A", executor).largest)),
        rank_(result.values.size()),
        left_{result.left.data(), matrix.rows(), rank_, rank_},
        mean_(result.mean.empty() ? std::vector<double>(matrix.columns()) : result.mean) {
    if (rank_ == 0 || result.left.size() != matrix.rows() * rank_ ||
        result.right.size() != rank_ * matrix.columns() || mean_.size() != matrix.columns()) {
      fail("the factors do not have the shapes for a {} x {} matrix", matrix.rows(),
           matrix.columns());
    }
    right_ = kernels::transposed({result.right.data(), rank_, matrix.columns(), matrix.columns()});
    for (double& value : mean_) value *= scale_;
  }

  void check_factors() const {
    for (std::size_t index = 0; index < rank_; ++index) {
      const double next = index + 1 < rank_ ? result_.values[index + 1] : 0.0;
      if (!(result_.values[index] >= next))
        fail("s is negative or out of order at position {}", index);
    }
    check_orthonormal(left_, "the columns of U");
    check_orthonormal(right_, "the rows of Vt");
  }

  void check_mean() const {
    if (result_.mean.empty()) return;
    const std::vector<double> shares(matrix_.rows(), 1.0 / static_cast<double>(matrix_.rows()));
    const std::vector<double> means = regress::transposed_times(matrix_, shares, executor_);
    for (std::size_t column = 0; column < means.size(); ++column) {
      if (!(std::abs(mean_[column] - means[column] * scale_) <= kClaimTolerance)) {
        fail("mean is {} in column {}, but it comes to {}", result_.mean[column], column,
             means[column]);
      }
    }
  }

  void check_error(bool brute) const {
    const bool expands =
        brute || can_expand(matrix_.sparse() != nullptr, matrix_.rows(), matrix_.columns(), rank_);
    const auto [squares, left_over] = expands ? sums_by_entries() : sums_by_stored_entries();
    const double norm = std::sqrt(squares);
    const double offset = kernels::length(mean_) * std::sqrt(static_cast<double>(matrix_.rows()));
    const double floor = (expands ? 1e-13 : 1e-6) * (norm + offset);
    const auto compare = [&](const char* name, double claimed, double found) {
      if (!(std::abs(claimed * scale_ - found) <= kClaimTolerance * found + floor)) {
        fail("{} is {}, but it comes to {}", name, claimed, found / scale_);
      }
    };
    compare("norm", result_.norm, norm);
    compare("cost", result_.cost, std::sqrt(std::max(left_over, 0.0)));
  }

  void check_bound() const {
    if (!(result_.lower_bound >= 0.0 && result_.lower_bound <= result_.cost)) {
      fail("lower_bound is {}, which is not from 0 to the cost {}", result_.lower_bound,
           result_.cost);
    }
    const double ratio =
        result_.cost <= 1e-12 * result_.norm ? 1.0 : result_.cost / result_.lower_bound;
    if (result_.ratio != ratio) fail("ratio is {}, but it comes to {}", result_.ratio, ratio);
    if (result_.exact && ratio > 1.0 + 1e-6) fail("exact is claimed at a ratio of {}", ratio);
    if (result_.lower_bound == 0.0) return;
    const std::vector<double> ascending = kernels::eigenvalues(smaller_gram(), executor_);
    const double tail = std::accumulate(ascending.begin(),
                                        ascending.end() - static_cast<std::ptrdiff_t>(rank_), 0.0);
    const double least = std::sqrt(std::max(tail, 0.0));
    if (result_.lower_bound * scale_ > (1.0 + 1e-12) * least) {
      fail("lower_bound is {}, but the least error is {}", result_.lower_bound, least / scale_);
    }
  }

 private:
  void check_orthonormal(ConstBlock vectors, std::string_view name) const {
    const Dense gram = cross(vectors, vectors, executor_);
    for (std::size_t row = 0; row < rank_; ++row) {
      for (std::size_t column = 0; column < rank_; ++column) {
        if (!(std::abs(gram(row, column) - (row == column ? 1.0 : 0.0)) <= kClaimTolerance)) {
          fail("{} are not orthonormal: {} and {} have the product {}", name, row, column,
               gram(row, column));
        }
      }
    }
  }

  [[nodiscard]] Dense centred_rows(std::size_t begin, std::size_t end) const {
    Dense rows(end - begin, matrix_.columns());
    regress::read_rows(matrix_, begin, rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      std::ranges::transform(rows.row(row), mean_, rows.row(row).begin(),
                             [&](double value, double mean) { return value * scale_ - mean; });
    }
    return rows;
  }

  [[nodiscard]] Dense scaled_right() const {
    Dense scaled = right_;
    for (std::size_t index = 0; index < scaled.values.size(); ++index) {
      scaled.values[index] *= result_.values[index % rank_] * scale_;
    }
    return scaled;
  }

  /// The sums of the squares of the centred matrix, and of what the factors leave of it.
  [[nodiscard]] std::pair<double, double> sums_by_entries() const {
    const Dense scaled = scaled_right();
    const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
      Dense rows = centred_rows(begin, end);
      sums[0] += kernels::inner(rows.values, rows.values);
      kernels::multiply(left_.row_range(begin, end - begin), Op::plain, scaled, Op::transposed,
                        rows, -1.0, 1.0);
      sums[1] += kernels::inner(rows.values, rows.values);
    };
    const auto sums = regress::sum_blocks(matrix_.rows(), 64, 2, executor_, add);
    return {sums[0], sums[1]};
  }

  /// The same through |A - B|^2 = |A|^2 - 2 A.B + |B|^2, which needs only the stored entries.
  [[nodiscard]] std::pair<double, double> sums_by_stored_entries() const {
    const Dense scaled = scaled_right();
    const Dense of_mean = cross({mean_.data(), mean_.size(), 1, 1}, scaled, executor_);
    const double mean_squares = kernels::inner(mean_, mean_);
    const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
      for (std::size_t row = begin; row < end; ++row) {
        sums[0] += mean_squares;
        sums[1] -= kernels::inner(left_.row(row), of_mean.values);
        matrix_.for_entries(row, [&](std::size_t column, double value) {
          sums[0] += value * scale_ * (value * scale_ - 2.0 * mean_[column]);
          sums[1] += value * scale_ * kernels::inner(left_.row(row), scaled.row(column));
        });
      }
    };
    const auto sums = regress::sum_blocks(matrix_.rows(), 256, 2, executor_, add);
    const double kept = kernels::length(result_.values) * scale_;
    return {sums[0], sums[0] - 2.0 * sums[1] + kept * kept};
  }

  [[nodiscard]] Dense smaller_gram() const {
    constexpr std::size_t kRows = 256;
    const std::size_t side = std::min(matrix_.rows(), matrix_.columns());
    if (side > kMaxGramSide)
      fail("lower_bound is {}, but A is too large to have one", result_.lower_bound);
    Dense gram(side, side);
    const Block sums = gram;
    for (std::size_t first = 0; first < matrix_.rows(); first += kRows) {
      const Dense rows = centred_rows(first, std::min(first + kRows, matrix_.rows()));
      if (side == matrix_.columns()) kernels::add_gram(rows, sums);
      for (std::size_t other = first; other < side && side < matrix_.columns(); other += kRows) {
        const Dense others = centred_rows(other, std::min(other + kRows, side));
        kernels::multiply(rows, Op::plain, others, Op::transposed,
                          sums.row_range(first, rows.rows).column_range(other, others.rows));
        executor_.poll();
      }
      executor_.poll();
    }
    kernels::mirror(sums);
    return gram;
  }

  const LowRank& result_;
  const DataMatrix& matrix_;
  Executor& executor_;
  double scale_;
  std::size_t rank_;
  ConstBlock left_;
  Dense right_;  ///< With the vectors as columns.
  std::vector<double> mean_;
};

}  // namespace
}  // namespace lowrank

void verify(const LowRank& result, const DataMatrix& matrix, const VerifyOptions& options) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(options.run);
  const lowrank::LowRankChecker checker(result, matrix, executor);
  checker.check_factors();
  checker.check_mean();
  checker.check_error(options.brute);
  checker.check_bound();
}

}  // namespace lowdist
