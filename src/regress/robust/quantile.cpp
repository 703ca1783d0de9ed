// Solves on a sample, and then on the band of rows near that fit, with the rows on each side summed
// into one (Portnoy and Koenker 1997). The band widens until no row outside it changes sides.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/random.h"
#include "regress/robust/band.h"
#include "regress/robust/basis.h"
#include "regress/robust/solvers.h"

namespace lowdist::robust {
namespace {

/// The band reaches this many standard errors of the sample's fit to each side.
constexpr double kBandReach = 4.0;
constexpr double kSampleGrowth = 8.0;
/// Once the band holds all rows, further rounds only polish what rounding has left.
constexpr int kMostWholeRounds = 6;

class QuantileSolver {
 public:
  QuantileSolver(const Frame& frame, double q, const RobustOptions& options)
      : frame_(frame),
        executor_(frame.executor()),
        q_(q),
        seed_(options.run.seed),
        memory_(options.run.memory),
        budget_(options.max_iterations),
        solution_(frame),
        sample_step_(frame.rank()) {
    const double rank = static_cast<double>(frame.rank());
    const double balanced = std::cbrt(rank * std::pow(kBandReach * frame.rows(), 2));
    least_sample_ = std::max(4.0 * rank / std::min(q, 1.0 - q), 300.0);
    size_ = std::max(balanced, least_sample_);
  }

  Solution solve() && {
    const std::size_t allowed = budget_;
    check_room(is_whole() ? frame_.rows() : static_cast<std::size_t>(size_));
    if (frame_.rank() > 0) fit_sample(is_whole() ? frame_.rows() / kSampleGrowth : size_);
    executor_.stage("solving near the fit");
    frame_.evaluate(solution_.x, solution_.residuals);
    if (frame_.rank() == 0) take_sides(0.0);
    for (int whole_rounds = 0; frame_.rank() > 0 && whole_rounds < kMostWholeRounds;) {
      whole_rounds += is_whole() ? 1 : 0;
      if (round(whole_rounds == kMostWholeRounds) || budget_ == 0) break;
    }
    if (solution_.basis.empty()) {
      const auto imbalance = frame_.evaluate(solution_.x, solution_.residuals, solution_.dual);
      Basis(frame_, spanning_rows(frame_, seed_)).balance(imbalance, solution_);
    }
    solution_.iterations = allowed - budget_;
    return std::move(solution_);
  }

 private:
  [[nodiscard]] bool is_whole() const { return size_ > 0.4 * static_cast<double>(frame_.rows()); }

  [[nodiscard]] double noise() const {
    return frame_.rounding(solution_.x) / static_cast<double>(frame_.rows());
  }

  /// A band is dense, so it can be far larger than a sparse matrix.
  void check_room(std::size_t rows) const {
    const DataMatrix& matrix = frame_.matrix();
    if (matrix.sparse() == nullptr) return;
    const std::size_t linear = sizeof(double) * (matrix.stored().rows() + matrix.rows());
    const std::size_t bytes = sizeof(double) * rows * frame_.rank();
    if (bytes <= linear || bytes - linear <= memory_) return;
    fail(
        "A is sparse, and a dense copy of its {} rows near the fit takes {} bytes, but memory is "
        "{}. Raise it, or use Huber's loss with a threshold",
        rows, bytes, memory_);
  }

  template <class Test>
  std::vector<Id> rows_where(const Test& test) const {
    Buffer<Id> found(frame_.rows());
    const std::size_t count = executor_.select(
        frame_.rows(), test, [&](auto row, auto place) { found[place] = static_cast<Id>(row); });
    check_room(count);
    return {found.data(), found.data() + count};
  }

  /// Starts from the fit to a smaller sample. Half of each goes by the rows' lengths, which finds
  /// those of rare columns.
  void fit_sample(double size) {
    if (size < least_sample_) return;
    fit_sample(size / kSampleGrowth);
    executor_.stage("solving on a sample");
    const double rows = static_cast<double>(frame_.rows());
    const double per_length =
        0.5 * size / std::reduce(frame_.lengths().begin(), frame_.lengths().end());
    const auto chance = [&, even = 0.5 * size / rows](std::size_t row) {
      return std::min(even + per_length * frame_.lengths()[row], 1.0);
    };
    const auto is_drawn = [&, key = mix_bits(seed_)](std::size_t row) {
      return Random(key, row).uniform() < chance(row);
    };
    Band band(frame_, rows_where(is_drawn));
    for (std::size_t slot = 0; slot < band.rows.size(); ++slot) {
      band.residuals[slot] = frame_.target()[band.rows[slot]];
    }
    band.take(sample_step_);
    executor_.for_each(band.rows.size(), 4 * kPanelRows, [&](std::size_t slot) {
      const double weight = size / rows / chance(band.rows[slot]);
      band.residuals[slot] *= weight;
      for (std::size_t k = 0; k < band.rank; ++k) band.at(slot, k) *= weight;
    });
    const double variance = q_ * (1.0 - q_);
    std::size_t budget = budget_;
    const PathEnd end = follow_central_path(band, q_, is_near_, 0.004 * variance, budget);
    kernels::add_scaled(1.0, end.step, sample_step_);
    frame_.move(solution_.x, end.step);
    blur_ = 5.0 * end.smoothing / variance + 8.0 * noise();
    is_near_ = true;
  }

  /// How far a row's fitted value is likely to move, up to a factor.
  [[nodiscard]] double play(std::size_t row) const {
    return frame_.lengths()[row] + (drifts_.empty() ? 0.0 : drifts_[row]) + 1e-300;
  }

  /// Lengths foretell the moves only if all rows are about equally noisy. A fit that leaves its
  /// band shows a direction in which it is less sure.
  void allow_for(std::span<const double> step) {
    Vector shift(frame_.rank());
    frame_.move(shift, step);
    Vector changes(frame_.padded_rows());
    frame_.respond(shift, changes);
    const double factor =
        typical_size(frame_.rows(), [&](auto row) { return frame_.lengths()[row]; }) /
        typical_size(frame_.rows(), [&](auto row) { return changes[row]; });
    if (!std::isfinite(factor)) return;
    drifts_.resize(frame_.rows());
    for (std::size_t row = 0; row < drifts_.size(); ++row)
      drifts_[row] += factor * std::abs(changes[row]);
  }

  /// The rows whose residuals are least for their play.
  [[nodiscard]] Band nearest_rows() const {
    constexpr std::size_t kLooks = 4096;
    const auto key = [&](std::size_t row) {
      return std::abs(solution_.residuals[row]) / play(row);
    };
    double limit = kInfinity;
    if (!is_whole()) {
      Vector keys(std::min(kLooks, frame_.rows()));
      Random random(seed_, frame_.rows());
      for (std::size_t i = 0; i < keys.size(); ++i) {
        keys[i] = key(random.stratified(i, keys.size(), frame_.rows()));
      }
      const auto edge =
          keys.begin() + static_cast<std::ptrdiff_t>(size_ * keys.size() / frame_.rows());
      std::ranges::nth_element(keys, edge);
      limit = *edge;
    }
    Band band(frame_, rows_where([&](std::size_t row) {
                return std::abs(solution_.residuals[row]) <= std::max(limit * play(row), blur_);
              }));
    for (std::size_t slot = 0; slot < band.rows.size(); ++slot) {
      band.residuals[slot] = solution_.residuals[band.rows[slot]];
      band.dual[slot] = solution_.dual[band.rows[slot]];
    }
    return band;
  }

  /// Gives each row the dual value of its side, unless it ties. Returns how many had another.
  double take_sides(double tie) {
    double changed = 0.0;
    for (std::size_t row = 0; row < frame_.rows(); ++row) {
      if (std::abs(solution_.residuals[row]) <= tie) continue;
      const double own = q_ - static_cast<double>(solution_.residuals[row] < 0.0);
      changed += static_cast<double>(own != std::exchange(solution_.dual[row], own));
    }
    return changed;
  }

  /// By how much the rows that are on another side than their dual values say raise the cost.
  [[nodiscard]] double disagreement() const {
    return sum_panels(frame_.rows(), 0, 1, executor_, [&](auto first, std::span<double> total) {
      alignas(64) double misses[kPanelRows];
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        const double own = solution_.residuals[first + i] < 0.0 ? q_ - 1.0 : q_;
        misses[i] = own - solution_.dual[first + i];
      }
      add_products(&solution_.residuals[first], misses, total);
    })[0];
  }

  /// Fills the band's last two slots with the sums of the other rows above and below the fit.
  void sum_sides(Band& band) const {
    const std::size_t rank = band.rank;
    const Vector sums = frame_.pass(2 * rank + 2, [&](auto first, double* panel, auto totals) {
      alignas(64) double sides[2][kPanelRows];
      const double* residuals = &solution_.residuals[first];
      for (std::size_t i = 0; i < kPanelRows; ++i) {
        sides[0][i] = static_cast<double>(residuals[i] > 0.0);
        sides[1][i] = static_cast<double>(residuals[i] < 0.0);
      }
      auto member = std::ranges::lower_bound(band.rows, first);
      for (; member != band.rows.end() && *member < first + kPanelRows; ++member) {
        sides[0][*member - first] = sides[1][*member - first] = 0.0;
      }
      for (std::size_t side = 0; side < 2; ++side) {
        add_products(panel, sides[side], totals.subspan(side * rank, rank));
        add_products(residuals, sides[side], totals.subspan(2 * rank + side, 1));
      }
    });
    for (std::size_t side = 0; side < 2; ++side) {
      const Vector row = frame_.converted(std::span(sums).subspan(side * rank, rank));
      for (std::size_t k = 0; k < rank; ++k) band.at(band.rows.size() + side, k) = row[k];
      band.residuals[band.rows.size() + side] = sums[2 * rank + side];
    }
  }

  void store_dual(const Band& band) {
    for (std::size_t slot = 0; slot < band.rows.size(); ++slot) {
      solution_.dual[band.rows[slot]] = band.dual[slot];
    }
  }

  /// Runs the central path on the band. Returns false if that shows the band to be too narrow.
  bool approach(Band& band) {
    if (band.rows.size() < frame_.rows()) sum_sides(band);
    const std::size_t count = band.rows.size();
    const double tolerance = 0.01 / static_cast<double>(count);
    const PathEnd end = follow_central_path(band, q_, is_near_, tolerance, budget_);
    if (end.too_narrow) {
      allow_for(end.step);
      return false;
    }
    if (budget_ > 0) {
      band.dual[count] = q_;
      band.dual[count + 1] = q_ - 1.0;
    }
    executor_.for_each(frame_.rows(), kLightBlock, [&](std::size_t row) {
      solution_.dual[row] = band.dual[count + (solution_.residuals[row] < 0.0 ? 1 : 0)];
    });
    store_dual(band);
    frame_.move(solution_.x, end.step);
    solution_.basis.clear();
    return true;
  }

  /// Returns whether the solution is final.
  bool round(bool last) {
    Band band = nearest_rows();
    if (imbalance_.empty()) {
      if (!approach(band)) return widen();
      if (budget_ == 0) return true;
      imbalance_ = band.sum(band.dual);
    }
    const auto rows = pivot_to_vertex(frame_, band, q_, std::move(imbalance_), noise(), budget_);
    if (rows.empty()) {
      frame_.evaluate(solution_.x, solution_.residuals);
      solution_.basis.clear();
      return widen();
    }
    store_dual(band);
    const Basis basis(frame_, rows);
    solution_.x = basis.vertex();
    basis.balance(frame_.evaluate(solution_.x, solution_.residuals, solution_.dual), solution_);
    return last || budget_ == 0 || review();
  }

  /// Checks the vertex against all rows, and prepares the next round if it is not the best.
  bool review() {
    const auto in_range = [&](Id row) {
      return std::max(solution_.dual[row] / q_, solution_.dual[row] / (q_ - 1.0)) <= 1.0 + 1e-11;
    };
    // Rounding the vertex to the nearest coefficients can cause this much.
    const bool agrees = disagreement() <= frame_.rounding(solution_.x) / 8.0;
    if (agrees && std::ranges::all_of(solution_.basis, in_range)) return true;
    for (const Id row : solution_.basis) solution_.residuals[row] = 0.0;
    const double crossed = take_sides(noise());
    widen();
    if (crossed <= 4.0 * static_cast<double>(frame_.rank())) {
      Vector sum;
      for (const Twofold& part :
           frame_.evaluate(solution_.x, solution_.residuals, solution_.dual)) {
        sum.push_back(part.high);
      }
      imbalance_ = frame_.converted(sum);
    }
    solution_.basis.clear();
    return false;
  }

  bool widen() {
    size_ *= 2.0;
    imbalance_.clear();
    return false;
  }

  const Frame& frame_;
  Executor& executor_;
  double q_;
  std::uint64_t seed_;
  std::size_t memory_;
  std::size_t budget_;
  double size_;  ///< The rows wanted in the sample or the band.
  /// A sample needs several rows for each column on the rarer side.
  double least_sample_;
  Solution solution_;
  Vector sample_step_;  ///< From zero to the last sample's fit.
  bool is_near_ = false;
  Vector drifts_;  ///< What `allow_for` has added to each row's length, if anything.
  /// Rows within this of the sample's fit may tie with the best one, so all must be in the band.
  double blur_ = 0.0;
  /// The sum of all rows times their dual values, if pivots alone are to mend the last vertex.
  Vector imbalance_;
};

}  // namespace

Solution solve_quantile(const Frame& frame, double q, const RobustOptions& options) {
  return QuantileSolver(frame, q, options).solve();
}

}  // namespace lowdist::robust
