// Shares no logic with the solver: plain loops in extended precision, and LAPACK's QR.
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "lowdist/least_squares.h"
#include "regress/certificate.h"
#include "regress/passes.h"
#include "regress/relations.h"

namespace lowdist {
namespace regress {
namespace {

using Wide = long double;

/// Random combinations of the dependent columns stand in for all of them.
constexpr std::size_t kCombinations = 3;
/// What QR's rounding may amount to, relative to a column's norm.
constexpr double kQrNoise = 0x1p-46;

/// Sums what `add(row, sums)` adds for each row.
template <class Add>
std::vector<Wide> wide_sums(const DataMatrix& matrix, std::size_t size, Executor& executor,
                            const Add& add) {
  const std::size_t block = std::max<std::size_t>(divide_up(matrix.rows(), 32), 1024);
  std::vector<std::vector<Wide>> parts(divide_up(matrix.rows(), block), std::vector<Wide>(size));
  executor.for_each(matrix.rows(), block, [&](std::size_t row) {
    if (row % 256 == 0) executor.poll();
    add(row, parts[row / block]);
  });
  for (std::size_t part = 1; part < parts.size(); ++part) {
    for (std::size_t index = 0; index < size; ++index) parts[0][index] += parts[part][index];
  }
  return parts[0];
}

class FitChecker {
 public:
  FitChecker(const LeastSquares& fit, const DataMatrix& matrix, const DataMatrix& targets,
             Executor& executor)
      : fit_(fit),
        matrix_(matrix),
        targets_(targets),
        executor_(executor),
        rank_(fit.independent.size()) {}

  void run(std::uint64_t seed) {
    check_shapes();
    measure_columns();
    draw_combinations(seed);
    factor();
    check_rank();
    for (std::size_t target = 0; target < targets_.columns(); ++target) check_target_fit(target);
    check_bounds();
  }

 private:
  [[nodiscard]] double coefficient(std::size_t column, std::size_t target) const {
    return fit_.x[column * targets_.columns() + target];
  }
  [[nodiscard]] std::size_t column_at(std::size_t place) const {
    return static_cast<std::size_t>(fit_.independent[place]);
  }
  [[nodiscard]] double rank_noise() const {
    return kQrNoise * std::sqrt(static_cast<double>(matrix_.columns() + 16));
  }

  void check_shapes() const {
    if (fit_.x.size() != matrix_.columns() * targets_.columns() ||
        fit_.costs.size() != targets_.columns()) {
      fail("x has {} values and costs has {}, but A has {} columns and b has {}", fit_.x.size(),
           fit_.costs.size(), matrix_.columns(), targets_.columns());
    }
    for (std::size_t place = 0; place < rank_; ++place) {
      if (column_at(place) >= matrix_.columns() ||
          (place > 0 && column_at(place) <= column_at(place - 1))) {
        fail("the independent columns must ascend, and stay below {}", matrix_.columns());
      }
    }
    if (rank_ > matrix_.rows()) fail("the rank is {}, but A has {} rows", rank_, matrix_.rows());
  }

  void measure_columns() {
    const auto add = [&](std::size_t row, std::vector<Wide>& sums) {
      matrix_.for_entries(row,
                          [&](std::size_t column, Wide value) { sums[column] += value * value; });
    };
    for (const Wide square : wide_sums(matrix_, matrix_.columns(), executor_, add)) {
      norms_.push_back(square > 0 ? static_cast<double>(std::sqrt(square)) : 1.0);
    }
  }

  void draw_combinations(std::uint64_t seed) {
    Random random(seed, 2);
    combinations_ = Dense(rank_ < matrix_.columns() ? kCombinations : 0, matrix_.columns());
    for (std::size_t index = 0; index < combinations_.rows; ++index) {
      for (std::size_t column = 0; column < norms_.size(); ++column) {
        combinations_(index, column) = random.normal() / norms_[column];
      }
      for (std::size_t place = 0; place < rank_; ++place)
        combinations_(index, column_at(place)) = 0.0;
    }
  }

  /// The QR of the independent columns, scaled to 1, beside the combinations.
  void factor() {
    const std::size_t size = rank_ + combinations_.rows;
    const std::size_t batch = std::clamp<std::size_t>((1U << 29) / (size * size), 16, 256);
    const std::size_t stretch = std::max(divide_up(matrix_.rows(), 4), 4 * size);
    std::vector<Dense> parts(divide_up(matrix_.rows(), stretch), Dense(size, size));
    executor_.for_blocks(matrix_.rows(), stretch, [&](std::size_t begin, std::size_t end) {
      Dense row(1, matrix_.columns());
      for (std::size_t first = begin; first < end; first += batch) {
        executor_.poll();
        Dense rows(std::min(batch, end - first), size);
        for (std::size_t index = 0; index < rows.rows; ++index) {
          read_rows(matrix_, first + index, row);
          for (std::size_t place = 0; place < size; ++place) {
            rows(index, place) = place < rank_
                                     ? row.values[column_at(place)] / norms_[column_at(place)]
                                     : kernels::inner(row.values, combinations_.row(place - rank_));
          }
        }
        kernels::fold_rows(parts[begin / stretch], rows);
      }
    });
    upper_ = Dense(size, size);
    for (const Dense& part : parts) fold_in(upper_, part);
  }

  void fold_in(Block upper, ConstBlock rows) const {
    for (std::size_t first = 0; first < rows.rows; first += 32) {
      executor_.poll();
      kernels::fold_rows(upper,
                         rows.row_range(first, std::min<std::size_t>(32, rows.rows - first)));
    }
  }

  [[nodiscard]] ConstBlock triangle() const {
    return upper_.block().row_range(0, rank_).column_range(0, rank_);
  }

  void check_rank() {
    for (std::size_t place = 0; place < rank_; ++place) {
      // The inverse of this row's norm is the column's distance from the span of the others.
      std::vector<double> row(rank_);
      row[place] = 1.0;
      kernels::solve_upper(triangle(), kernels::Op::transposed, row);
      if (!(kernels::length(row) < 0x1p50)) {
        fail("column {} depends on the others, so the rank is below {}", column_at(place), rank_);
      }
      inverse_norm_ = std::hypot(inverse_norm_, kernels::length(row));
      executor_.poll();
    }
    for (std::size_t index = 0; index < combinations_.rows; ++index) {
      std::vector<double> column(upper_.rows);
      for (std::size_t row = 0; row < upper_.rows; ++row) column[row] = upper_(row, rank_ + index);
      const std::span<double> mix = std::span(column).first(rank_);
      kernels::solve_upper(triangle(), kernels::Op::plain, mix);
      const double size =
          kernels::length(mix) + std::sqrt(static_cast<double>(norms_.size() - rank_));
      if (!(kernels::length(std::span(column).subspan(rank_)) <= 16 * rank_noise() * size)) {
        fail("the rank is above {}: a column lies outside the span of the independent ones", rank_);
      }
      for (std::size_t place = 0; place < rank_; ++place) {
        combinations_(index, column_at(place)) = -mix[place] / norms_[column_at(place)];
      }
      null_noise_ = std::max(null_noise_, rank_noise() * inverse_norm_ * size);
    }
  }

  /// The combinations are null vectors by now, and the shortest solution is orthogonal to them.
  void check_shortest(std::size_t target) const {
    for (std::size_t index = 0; index < combinations_.rows; ++index) {
      Wide product = 0;
      Wide allowed = 0;
      for (std::size_t column = 0; column < norms_.size(); ++column) {
        const Wide value = coefficient(column, target);
        product += value * combinations_(index, column);
        allowed += std::abs(value) *
                   (1e-6 * std::abs(combinations_(index, column)) + null_noise_ / norms_[column]);
      }
      if (!(std::abs(product) <= allowed))
        fail("a shorter x gives the same fit to column {} of b", target);
    }
  }

  /// Karlson and Walden's estimate, which is within a factor of sqrt(2) below the true error.
  [[nodiscard]] double backward_error(std::vector<double> slopes, double cost,
                                      double length) const {
    if (!(length > 1e-100 * cost)) return kernels::length(slopes);
    Dense damped(triangle());
    Dense damping(rank_, rank_);
    for (std::size_t place = 0; place < rank_; ++place) damping(place, place) = cost / length;
    fold_in(damped, damping);
    kernels::solve_upper(damped, kernels::Op::transposed, slopes);
    return kernels::length(slopes) * cost / length;
  }

  void check_target_fit(std::size_t target) {
    const std::size_t size = matrix_.columns();
    const auto add = [&](std::size_t row, std::vector<Wide>& sums) {
      Wide residual = 0;
      targets_.for_entries(row, [&](auto column, double value) {
        if (column == target) residual = value;
      });
      sums[size + 1] += residual * residual;
      matrix_.for_entries(
          row, [&](auto column, Wide value) { residual -= value * coefficient(column, target); });
      matrix_.for_entries(row, [&](auto column, Wide value) { sums[column] += value * residual; });
      sums[size] += residual * residual;
    };
    const std::vector<Wide> sums = wide_sums(matrix_, size + 2, executor_, add);
    const auto cost = static_cast<double>(std::sqrt(sums[size]));
    auto magnitude = static_cast<double>(std::sqrt(sums[size + 1]));
    double length = 0.0;
    for (std::size_t column = 0; column < size; ++column) {
      magnitude += std::abs(coefficient(column, target)) * norms_[column];
      length = std::hypot(length, coefficient(column, target) * norms_[column]);
    }
    const double noise = static_cast<double>(size + 4) * 0x1p-52 * magnitude;
    if (!(std::abs(fit_.costs[target] - cost) <= 1e-9 * cost + noise && noise < kInfinity)) {
      fail("the residual of column {} of b has norm {}, not {}", target, cost, fit_.costs[target]);
    }
    check_shortest(target);
    noise_ = std::hypot(noise_, noise);
    if (cost == 0.0) return;

    std::vector<double> slopes(rank_);  // The gradient, for columns and a residual of norm 1.
    for (std::size_t place = 0; place < rank_; ++place) {
      slopes[place] = static_cast<double>(sums[column_at(place)] / norms_[column_at(place)] / cost);
    }
    std::vector<double> white = slopes;
    kernels::solve_upper(triangle(), kernels::Op::transposed, white);
    const double sine = std::min(kernels::length(white), 1.0);
    optimum_ = std::hypot(optimum_, cost * std::sqrt(1 - sine * sine));
    const double allowed =
        (4 * fit_.backward_error + 0x1p-50) * std::sqrt(static_cast<double>(rank_));
    if (!(sine * cost <= allowed * length || backward_error(slopes, cost, length) <= allowed)) {
      fail("the backward error for column {} of b is above {}", target, fit_.backward_error);
    }
  }

  void check_bounds() const {
    const double cost = kernels::length(fit_.costs);
    if (!(std::abs(fit_.cost - cost) <= 1e-12 * cost))
      fail("the cost is {}, not {}", cost, fit_.cost);
    for (const double claim : {fit_.lower_bound, fit_.independent_bound}) {
      if (!(claim <= optimum_ * (1 + 1e-10) + noise_)) {
        fail("the lower bound is {}, but the optimum is {}", claim, optimum_);
      }
    }
    if (fit_.lower_bound > 0.0) {
      const std::vector<std::size_t> columns(fit_.independent.begin(), fit_.independent.end());
      check_exact_rank(matrix_, columns, executor_);
    }
    if (fit_.exact && !(cost - fit_.lower_bound <= 2e-9 * cost + 2 * noise_)) {
      fail("the fit is not exact: its cost is {} and its bound is {}", cost, fit_.lower_bound);
    }
    const bool unbounded = !fit_.exact && fit_.lower_bound == 0.0;
    const double ratio = fit_.exact || unbounded ? 1.0 : cost / fit_.lower_bound;
    if (unbounded ? fit_.ratio != kInfinity : !(std::abs(fit_.ratio - ratio) <= 1e-12 * ratio)) {
      fail("the ratio {} is not the cost {} over the bound {}", fit_.ratio, cost, fit_.lower_bound);
    }
  }

  const LeastSquares& fit_;
  const DataMatrix& matrix_;
  const DataMatrix& targets_;
  Executor& executor_;
  std::size_t rank_;
  std::vector<double> norms_;
  Dense combinations_;
  Dense upper_;
  double inverse_norm_ = 0.0;
  double null_noise_ =
      0.0;  ///< How far each entry of a null vector may err, for columns of norm 1.
  double optimum_ = 0.0;
  double noise_ = 0.0;  ///< How far the residuals' norm may err in double.
};

}  // namespace
}  // namespace regress

void verify(const LeastSquares& fit, const DataMatrix& matrix, const DataMatrix& targets,
            const RunOptions& run) {
  kernels::choose_kernels();
  const kernels::SerialBlas serial;
  Executor executor(run);
  regress::check_matrix(matrix, "A", executor);
  regress::check_targets(matrix, targets, executor);
  executor.stage("verifying");
  regress::FitChecker(fit, matrix, targets, executor).run(run.seed);
}

}  // namespace lowdist
