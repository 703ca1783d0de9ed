#include "regress/relations.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "kernels/twice.h"
#include "regress/passes.h"

namespace lowdist::regress {
namespace {

/// A sum of products that is either exact or NaN.
class ExactSum {
 public:
  void add_product(double left, double right) {
    if (left == 0.0 || right == 0.0) return;
    const double product = left * right;
    // Below this, the product's rounding error may underflow.
    add(std::abs(product) > 0x1p-960 ? product : std::nan(""));
    add(std::fma(left, right, -product));
  }
  /// Zero only if the sum is.
  [[nodiscard]] double rounded() const { return high_ + low_; }

 private:
  void add(double value) {
    double carried = 0.0;
    double lost = 0.0;
    kernels::Twice{&high_, &carried}.add(0, value);
    kernels::Twice{&low_, &lost}.add(0, carried);
    if (lost != 0.0) high_ = std::nan("");
  }

  double high_ = 0.0;
  double low_ = 0.0;
};

/// The denominator of the first continued fraction that comes within `slack` of the value.
double simplest_denominator(double value, double slack) {
  double before = 0.0;
  double denominator = 1.0;
  double rest = value - std::floor(value);
  while (denominator < 0x1p53 &&
         std::abs(std::remainder(value * denominator, 1.0)) > slack * denominator) {
    const double whole = std::floor(1.0 / rest);
    rest = 1.0 / rest - whole;
    before = std::exchange(denominator, whole * denominator + before);
  }
  return denominator;
}

/// Guesses the exact relation behind a rounded one.
class RelationGuess {
 public:
  /// The rounded one may miss zero by a `share` of its terms.
  RelationGuess(Relation rounded, std::span<const ColumnScale> scales, double share)
      : terms_(std::move(rounded)), scales_(scales) {
    for (const auto& [column, coefficient] : terms_) {
      miss_ += share * std::abs(coefficient) * scales[column].norm;
    }
    const auto is_noise = [&](const RelationTerm& term) {
      return std::abs(term.coefficient) <= slack(term);
    };
    terms_.erase(std::remove_if(terms_.begin() + 1, terms_.end(), is_noise), terms_.end());
  }

  Relation plain() && {
    make_whole();
    return std::move(terms_);
  }

  /// With whatever multiple of the intercept cancels the first row. An offset can be any number.
  Relation with_offset(std::span<const double> first_row) && {
    const std::size_t intercept = first_row.size() - 1;
    std::erase_if(terms_, [&](const RelationTerm& term) { return term.column == intercept; });
    make_whole();
    ExactSum sum;
    for (const auto& [column, coefficient] : terms_)
      sum.add_product(first_row[column], coefficient);
    terms_.push_back({intercept, -sum.rounded()});
    return std::move(terms_);
  }

 private:
  [[nodiscard]] double slack(const RelationTerm& term) const {
    return miss_ / scales_[term.column].distance;
  }

  void make_whole() {
    double multiple = 1.0;
    for (const RelationTerm& term : std::span(terms_).subspan(1)) {
      multiple *= simplest_denominator(multiple * term.coefficient, multiple * slack(term));
    }
    for (RelationTerm& term : terms_) term.coefficient = std::round(multiple * term.coefficient);
  }

  Relation terms_;
  std::span<const ColumnScale> scales_;
  double miss_ = 0.0;
};

/// Tries candidates on every row, in exact arithmetic. An empty one is skipped.
class RelationTrial {
 public:
  RelationTrial(const DataMatrix& matrix, std::vector<Relation> candidates, Executor& executor)
      : matrix_(matrix), uses_(matrix.columns()), holds_(candidates.size()) {
    take_ratios(candidates, executor);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      if (candidates[index].empty() || candidates[index].front().coefficient == 0.0) continue;
      holds_[index] = true;
      ++standing_;
      for (const auto& [column, coefficient] : candidates[index]) {
        uses_[column].push_back({index, coefficient});
      }
    }
    executor.for_blocks(matrix.rows(), rows_per_task(matrix),
                        [&](std::size_t begin, std::size_t end) { check(begin, end, executor); });
  }

  [[nodiscard]] bool holds(std::size_t index) const { return holds_[index]; }

 private:
  struct Use {
    std::size_t candidate;
    double coefficient;
  };

  /// The ratio of two columns need be no simple fraction, but any row that is not zero states it.
  void take_ratios(std::vector<Relation>& candidates, Executor& executor) const {
    std::vector<Relation*> open;
    for (Relation& candidate : candidates) {
      if (candidate.size() == 2) open.push_back(&candidate);
    }
    std::vector<double> values(matrix_.columns());
    for (std::size_t row = 0; row < matrix_.rows() && !open.empty(); ++row) {
      if (row % 1024 == 0) executor.poll();
      matrix_.for_entries(row, [&](std::size_t column, double value) { values[column] = value; });
      std::erase_if(open, [&](Relation* pair) {
        const double dependent = values[pair->front().column];
        const double other = values[pair->back().column];
        if (other == 0.0) return false;
        pair->front().coefficient = std::scalbn(other, -std::ilogb(other));
        pair->back().coefficient = -std::scalbn(dependent, -std::ilogb(other));
        return true;
      });
      matrix_.for_entries(row, [&](std::size_t column, double) { values[column] = 0.0; });
    }
  }

  void check(std::size_t begin, std::size_t end, Executor& executor) {
    std::vector<ExactSum> sums(holds_.size());
    std::vector<std::size_t> touched;
    for (std::size_t row = begin; row < end && standing_ > 0; ++row) {
      if (row % 16 == 0) executor.poll();
      matrix_.for_entries(row, [&](std::size_t column, double value) {
        if (value == 0.0) return;
        for (const auto& [candidate, coefficient] : uses_[column]) {
          if (!holds_[candidate]) continue;
          sums[candidate].add_product(value, coefficient);
          touched.push_back(candidate);
        }
      });
      for (const std::size_t candidate : touched) {
        const bool is_zero = std::exchange(sums[candidate], {}).rounded() == 0.0;
        if (!is_zero && holds_[candidate].exchange(false)) --standing_;
      }
      touched.clear();
    }
  }

  const DataMatrix& matrix_;
  std::vector<std::vector<Use>> uses_;  ///< For each column.
  std::vector<std::atomic<bool>> holds_;
  std::atomic<std::size_t> standing_ = 0;
};

}  // namespace

std::vector<bool> prove_relations(const DataMatrix& matrix, std::span<const Relation> relations,
                                  std::span<const ColumnScale> scales, Executor& executor) {
  std::vector<bool> proved(relations.size());
  const auto attempt = [&](const auto& guess) {
    if (std::ranges::count(proved, false) == 0) return;
    std::vector<Relation> candidates(relations.size());
    executor.for_each(relations.size(), 16, [&](std::size_t index) {
      if (!proved[index]) candidates[index] = guess(relations[index]);
    });
    const RelationTrial trial(matrix, std::move(candidates), executor);
    for (std::size_t index = 0; index < proved.size(); ++index) {
      if (trial.holds(index)) proved[index] = true;
    }
  };
  std::vector<double> first_row(matrix.columns());
  read_rows(matrix, 0, kernels::as_row(first_row));
  // A wrong guess mostly fails in the first rows, and so costs little.
  for (const double share : {0x1p-48, 0x1p-52, 0x1p-42}) {
    attempt([&](const Relation& rounded) { return RelationGuess(rounded, scales, share).plain(); });
    if (!matrix.has_intercept() || scales.back().distance == 0.0) continue;
    attempt([&](const Relation& rounded) {
      return RelationGuess(rounded, scales, share).with_offset(first_row);
    });
  }
  return proved;
}

}  // namespace lowdist::regress
