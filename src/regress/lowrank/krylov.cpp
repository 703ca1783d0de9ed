#include "regress/lowrank/krylov.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "regress/lowrank/sampling.h"

namespace lowdist::lowrank {
namespace {

constexpr std::size_t kMostPasses = 200;
constexpr std::size_t kMostBlocks = 6;
/// The start comes from this many passes over a sample of one row in `kThinning`.
constexpr std::size_t kSampleBlocks = 3;
constexpr std::size_t kThinning = 12;

/// Sums of squared singular values, over the wanted vectors.
struct Progress {
  double total = 0.0;   ///< What they will capture once `advance` has been called.
  double gain = 0.0;    ///< The part of it that `advance` adds.
  double nearby = 0.0;  ///< An estimate of what another pass would add.
  double gap = 1.0;     ///< The ratio of the block's last value to the last that is wanted.
};

/// An orthonormal basis of V, C V, C^2 V and so on, for C = M^T M, and C's best vectors in it.
class KrylovSpace {
 public:
  KrylovSpace(const Operand& operand, Tall start, Random& random, Executor& executor)
      : operand_(operand), random_(random), executor_(executor), width_(start.block().columns) {
    restart(std::move(start));
  }

  void restart(Tall start) {
    blocks_.clear();
    blocks_.push_back(std::move(start));
    projected_ = {};
  }

  [[nodiscard]] std::size_t blocks() const { return blocks_.size(); }

  /// One pass over the matrix.
  void extend(Precision precision) {
    if (projected_.rows > 0) {
      orthonormalize(remainder_, blocks_, random_, executor_);
      blocks_.push_back(std::move(remainder_));
    }
    remainder_ = operand_.round_trip(blocks_.back(), precision, executor_);
    const std::size_t old = projected_.rows;
    Dense grown(old + width_, old + width_);
    for (std::size_t row = 0; row < old; ++row) {
      std::ranges::copy(projected_.row(row), grown.row(row).begin());
    }
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const Dense along = cross(blocks_[block], remainder_, executor_);
      combine(blocks_[block], along, remainder_, executor_, -1.0, 1.0);
      for (std::size_t row = 0; row < width_; ++row) {
        std::ranges::copy(along.row(row), &grown(block * width_ + row, old));
      }
    }
    // The vectors' rounding errs along the leading directions, and only the mean keeps it there.
    for (std::size_t row = old; row < grown.rows; ++row) {
      for (std::size_t column = row + 1; column < grown.rows; ++column) {
        grown(row, column) = 0.5 * (grown(row, column) + grown(column, row));
      }
    }
    projected_ = std::move(grown);
  }

  /// Finds the best vectors, which what follows needs.
  void solve() {
    ritz_ = kernels::eigenpairs(projected_);
    weights_ = kernels::transposed(ritz_.vectors.block().row_range(0, width_));
    residuals_ = Tall(operand_.columns, width_);
    combine(remainder_, weights_.block().row_range(weights_.rows - width_, width_), residuals_,
            executor_);
  }

  [[nodiscard]] double value(std::size_t index) const { return std::max(ritz_.values[index], 0.0); }

  [[nodiscard]] Progress progress(std::size_t rank) const {
    // The residuals lie about as deep in the spectrum as the last block, which held the last ones.
    double depth = 0.0;
    for (std::size_t row = projected_.rows - width_; row < projected_.rows; ++row) {
      depth += projected_(row, row) / static_cast<double>(width_);
    }
    const Dense squares = cross(residuals_, residuals_, executor_);
    Progress found;
    for (std::size_t index = 0; index < rank && value(index) > 0.0; ++index) {
      const double gain = squares(index, index) / value(index);
      const double half_gap = 0.5 * std::max(value(index) - depth, 0.0);
      found.total += value(index) + gain;
      found.gain += gain;
      found.nearby += std::sqrt(half_gap * half_gap + squares(index, index)) - half_gap - gain;
    }
    if (value(rank - 1) > 0.0) found.gap = value(width_ - 1) / value(rank - 1);
    return found;
  }

  /// An orthonormal basis of C times the best vectors, which takes no pass.
  Tall advance() {
    for (std::size_t index = 0; index < weights_.values.size(); ++index) {
      weights_.values[index] *= value(index % width_);
    }
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      combine(blocks_[block], weights_.block().row_range(block * width_, width_), residuals_,
              executor_, 1.0, 1.0);
    }
    orthonormalize(residuals_, {}, random_, executor_);
    return std::move(residuals_);
  }

 private:
  const Operand& operand_;
  Random& random_;
  Executor& executor_;
  std::size_t width_;
  std::vector<Tall> blocks_;
  Dense projected_;  ///< The upper triangle of C in the basis.
  Tall remainder_;   ///< What C times the last block has outside the basis.
  kernels::Eigenpairs ritz_;
  Dense weights_;
  Tall residuals_;
};

Tall random_start(const Operand& operand, const Goal& goal, Random& random, Executor& executor) {
  Tall start = random_vectors(operand.columns, goal.width, random);
  orthonormalize(start, {}, random, executor);
  return start;
}

/// Whether passes in this precision show the error that is left, and a share `eps` of it.
bool resolves(Precision precision, double captured, double squares, double eps) {
  constexpr std::array kLeastError = {2e-2, 1e-4, 1e-12};
  constexpr std::array kLeastChange = {2e-6, 1e-8, 1e-14};
  const auto level = static_cast<std::size_t>(precision);
  const double error = squares - captured;
  return error > kLeastError[level] * captured && eps * error > kLeastChange[level] * captured;
}

/// The coarsest precision from `precision` on that resolves the error, or else the finest.
Precision needed(Precision precision, double captured, double squares, double eps) {
  while (precision != Precision::full && !resolves(precision, captured, squares, eps)) {
    precision = precision == Precision::half ? Precision::single : Precision::full;
  }
  return precision;
}

struct Start {
  Tall vectors;
  Precision precision;
};

/// The leading directions of rows drawn in proportion to their squares, if those can be trusted.
std::optional<Start> sampled_start(const Operand& operand, const Goal& goal, Random& random,
                                   Executor& executor) {
  const std::size_t columns = operand.columns;
  const std::size_t draws =
      std::min(operand.rows / kThinning, goal.memory / 2 / sizeof(float) / columns);
  if (operand.row_squares.empty() || draws < 16 * goal.width) return std::nullopt;
  const RowSample sample = sample_by_weight(operand.row_squares, draws, random);
  if (sample.rows.size() < goal.width) return std::nullopt;
  Buffer<float> values(sample.rows.size() * columns);
  executor.for_blocks(sample.rows.size(), block_for(columns), [&](auto begin, auto end) {
    Tall row(1, columns);
    for (std::size_t index = begin; index < end; ++index) {
      operand.read(sample.rows[index], row);
      std::ranges::transform(row.block().row(0), &values[index * columns],
                             [factor = std::sqrt(sample.factors[index])](double value) {
                               return static_cast<float>(value * factor);
                             });
    }
  });
  const auto part =
      dense_operand(PointsView(values.data(), sample.rows.size(), columns), false, false, executor);
  for (Precision rough = operand.coarsest;; rough = Precision::single) {
    KrylovSpace space(*part, random_start(operand, goal, random, executor), random, executor);
    while (space.blocks() < std::min(kSampleBlocks, columns / goal.width)) space.extend(rough);
    space.solve();
    const Precision precision =
        needed(operand.coarsest, space.progress(goal.rank).total, part->squares, goal.eps);
    if (rough == Precision::half && precision != rough) continue;
    // A direction whose rows the sample missed could be orthogonal to the start, and never be
    // found.
    const double expected_draws =
        static_cast<double>(draws) * space.value(goal.rank - 1) / part->squares;
    if (!(expected_draws >= 2.0)) return std::nullopt;
    return Start{space.advance(), precision};
  }
}

/// Estimates what all further passes would capture.
double remaining(const Progress& now, const Progress& last) {
  // A pass shrinks what lies beyond the block by its share of the wanted values, which the gap
  // understates.
  const double share = std::min(4.0 * now.gap, 0.95);
  const double by_gap = now.gain * share * share / (1.0 - share);
  if (last.gain == 0.0) return by_gap;
  const double rate = std::min(now.gain / last.gain, 0.95);
  const double by_trend = (now.total - last.total) * rate / (1.0 - rate);
  return std::min(by_gap, std::max(by_trend, 2.0 * now.nearby));
}

}  // namespace

Directions krylov_directions(const Operand& operand, const Goal& goal, Random& random,
                             Executor& executor) {
  const std::size_t fitting = goal.memory / (sizeof(double) * operand.columns * goal.width);
  const std::size_t most_blocks =
      std::min(std::clamp(fitting, std::size_t{2}, kMostBlocks), operand.columns / goal.width);
  std::optional<Start> start = sampled_start(operand, goal, random, executor);
  const bool sampled = start.has_value();
  if (!start) start = {random_start(operand, goal, random, executor), operand.coarsest};
  KrylovSpace space(operand, std::move(start->vectors), random, executor);
  Precision precision = start->precision;
  Progress last;
  for (std::size_t pass = 1;; ++pass) {
    executor.stage("finding the leading directions", 1.0 - 1.0 / static_cast<double>(pass));
    space.extend(precision);
    space.solve();
    const Progress now = space.progress(goal.rank);
    const bool done = remaining(now, last) <= 2.0 * goal.eps * (operand.squares - now.total);
    // One block says little, unless it started near the answer and far from the rest.
    const bool trusted = space.blocks() > 1 || (sampled && pass == 1 && now.gap < 0.1);
    const bool resolved = resolves(precision, now.total, operand.squares, goal.eps);
    last = now;
    if (!resolved && precision != Precision::full) {
      precision = needed(precision, now.total, operand.squares, goal.eps);
      last = {};
      space.restart(space.advance());
    } else if (!resolved || (done && trusted) || pass >= kMostPasses) {
      return {space.advance(), resolved};
    } else if (space.blocks() == most_blocks) {
      space.restart(space.advance());
    }
  }
}

}  // namespace lowdist::lowrank
