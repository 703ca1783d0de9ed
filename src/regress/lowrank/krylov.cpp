#include "regress/lowrank/krylov.h"

#include <algorithm>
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

  /// The sum of the leading values, and what another product with M would add to it.
  [[nodiscard]] std::pair<double, double> captured(std::size_t rank) const {
    const Dense squares = cross(residuals_, residuals_, executor_);
    double sum = 0.0;
    double gain = 0.0;
    for (std::size_t index = 0; index < rank && value(index) > 0.0; ++index) {
      sum += value(index);
      gain += squares(index, index) / value(index);
    }
    return {sum, gain};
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

/// The leading directions of rows drawn in proportion to their squares, if those can be trusted.
std::optional<Tall> sampled_start(const Operand& operand, const Goal& goal, Random& random,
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
      dense_operand(PointsView(values.data(), sample.rows.size(), columns), false, {}, executor);
  KrylovSpace space(*part, random_start(operand, goal, random, executor), random, executor);
  while (space.blocks() < std::min(kSampleBlocks, columns / goal.width))
    space.extend(Precision::single);
  space.solve();
  // A direction whose rows the sample missed could be orthogonal to the start, and never be found.
  const double expected_draws =
      static_cast<double>(draws) * space.value(goal.rank - 1) / part->squares;
  if (!(expected_draws >= 2.0)) return std::nullopt;
  return space.advance();
}

/// Extrapolates what further passes would capture.
class Forecast {
 public:
  double remaining(double captured, double gain) {
    const double rate = std::min(gain / gain_, 0.95);
    const double rest =
        gain_ > 0.0 ? (captured + gain - total_) * rate / (1.0 - rate) : 20.0 * gain;
    total_ = captured + gain;
    gain_ = gain;
    return std::max(rest, 0.5 * gain);
  }

 private:
  double total_ = 0.0;
  double gain_ = 0.0;
};

}  // namespace

Directions krylov_directions(const Operand& operand, const Goal& goal, Random& random,
                             Executor& executor) {
  const std::size_t fitting = goal.memory / (sizeof(double) * operand.columns * goal.width);
  const std::size_t most_blocks =
      std::min(std::clamp(fitting, std::size_t{2}, kMostBlocks), operand.columns / goal.width);
  std::optional<Tall> start = sampled_start(operand, goal, random, executor);
  KrylovSpace space(operand,
                    start ? std::move(*start) : random_start(operand, goal, random, executor),
                    random, executor);
  Precision precision = operand.sparse ? Precision::full : Precision::single;
  Forecast forecast;
  for (std::size_t pass = 1;; ++pass) {
    executor.stage("finding the leading directions", 1.0 - 1.0 / static_cast<double>(pass));
    space.extend(precision);
    space.solve();
    const auto [captured, gain] = space.captured(goal.rank);
    const double allowed = 2.0 * goal.eps * (operand.squares - captured - gain);
    const double remaining = forecast.remaining(captured, gain);
    const bool resolved =
        allowed > (precision == Precision::single ? 1e-6 : 1e-14) * space.value(0);
    if (!resolved && precision == Precision::single) {
      precision = Precision::full;
      forecast = {};
      space.restart(space.advance());
    } else if (!resolved || (remaining <= allowed && space.blocks() > 1) || pass >= kMostPasses) {
      return {space.advance(), resolved};
    } else if (space.blocks() == most_blocks) {
      space.restart(space.advance());
    }
  }
}

}  // namespace lowdist::lowrank
