// Shares with the solver only the summing of distances, and with `brute` not even that.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/fail.h"
#include "core/plain_distance.h"
#include "cut/sums.h"
#include "kernels/dense.h"
#include "kernels/symmetric.h"
#include "lowdist/max_cut.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

using kernels::Dense;

constexpr double kTolerance = 1e-9;
constexpr std::size_t kMostBatchRows = 4096;

class Checker {
 public:
  Checker(const MaxCut& cut, PointsView points, const VerifyOptions& options)
      : cut_(cut),
        brute_(options.brute),
        executor_(options.run),
        space_(points, std::nullopt, Metric::euclidean, executor_),
        rows_(space_.points()),
        plain_(points, Metric::euclidean),
        signs_(cut::signs_of(cut.labels, rows_.count)),
        sums_(brute_ ? plain_sums() : cut::sums_over_pairs(rows_, signs_, executor_)),
        total_(std::accumulate(sums_.distances.begin(), sums_.distances.end(), 0.0)),
        rounding_(static_cast<double>(rows_.count + rows_.dims) * 0x1p-50) {}

  void check_value() const {
    double value = 0.0;
    for (std::size_t row = 0; row < rows_.count; ++row) {
      if (signs_[row] > 0.0) value += (sums_.distances[row] - sums_.field[row]) / 2.0;
    }
    if (!(std::abs(scaled(cut_.value) - value) <= kTolerance * total_)) {
      fail("the value is given as {}, but the labels cut {}", cut_.value, unscaled(value));
    }
    const double ratio = cut_.upper_bound == cut_.value ? 1.0 : cut_.upper_bound / cut_.value;
    if (!(std::abs(cut_.ratio - ratio) <= kTolerance) || (cut_.exact && ratio != 1.0)) {
      fail("the ratio is given as {}{}, but the bound over the value is {}", cut_.ratio,
           cut_.exact ? " and the cut as exact" : "", ratio);
    }
  }

  void check_bound() {
    const double proved = total_ == 0.0                       ? 0.0
                          : rows_.count <= kEnumeratedCutRows ? enumerated() * (1.0 - kTolerance)
                                                              : witnessed();
    if (!(scaled(cut_.upper_bound) >= proved)) {
      fail("the upper bound is given as {}, but only {} is proved", cut_.upper_bound,
           unscaled(proved));
    }
  }

 private:
  [[nodiscard]] double scaled(double value) const { return std::ldexp(value, space_.exponent()); }
  [[nodiscard]] double unscaled(double value) const {
    return std::ldexp(value, -space_.exponent());
  }

  [[nodiscard]] double plain_distance(std::size_t first, std::size_t second) const {
    return scaled(plain_(first, second));
  }

  cut::Sums plain_sums() {
    cut::Sums sums{std::vector<double>(rows_.count), std::vector<double>(rows_.count)};
    executor_.for_each(rows_.count, 1, [&](std::size_t row) {
      for (std::size_t other = 0; other < rows_.count; ++other) {
        const double distance = plain_distance(row, other);
        sums.distances[row] += distance;
        sums.field[row] += distance * signs_[other];
      }
    });
    return sums;
  }

  Dense distances(std::span<const Id> members) {
    Dense matrix = brute_ ? Dense(members.size(), members.size())
                          : kernels::key_matrix(rows_, members, executor_);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      for (std::size_t other = 0; other < matrix.rows; ++other) {
        matrix(row, other) =
            brute_ ? plain_distance(members[row], members[other]) : std::sqrt(matrix(row, other));
      }
      executor_.poll();
    }
    return matrix;
  }

  /// The value of each set of rows follows from that of the set without its last row.
  double enumerated() {
    std::vector<Id> all(rows_.count);
    std::iota(all.begin(), all.end(), 0);
    const Dense matrix = distances(all);
    std::vector<double> values = {0.0};
    for (std::size_t last = 0; last + 1 < rows_.count; ++last) {
      for (std::size_t set = 0; set < std::size_t{1} << last; ++set) {
        double inside = 0.0;
        for (std::size_t row = 0; row < last; ++row) {
          inside += (set >> row & 1) != 0 ? matrix(last, row) : 0.0;
        }
        values.push_back(values[set] + sums_.distances[last] - 2.0 * inside);
      }
    }
    return std::ranges::max(values);
  }

  double witnessed() {
    if (cut_.batches.empty() && cut_.diagonal.empty()) return total_ / 2.0 * (1.0 + rounding_);
    if (cut_.batches.size() != rows_.count || cut_.diagonal.size() != rows_.count) {
      fail("the witness needs a batch and a diagonal value for each of the {} rows", rows_.count);
    }
    std::map<std::int64_t, std::vector<Id>> by_number;
    for (Id row = 0; row < rows_.count; ++row) by_number[cut_.batches[row]].push_back(row);
    const std::vector<std::pair<std::int64_t, std::vector<Id>>> batches(by_number.begin(),
                                                                        by_number.end());
    std::vector<double> roots(batches.size());
    const kernels::SerialBlas serial;
    executor_.for_each(batches.size(), 1, [&](std::size_t index) {
      roots[index] = std::sqrt(dominating_sum(batches[index].first, batches[index].second));
    });
    const double root = std::accumulate(roots.begin(), roots.end(), 0.0);
    return (total_ + root * root) / 4.0 * (1.0 + rounding_);
  }

  double dominating_sum(std::int64_t batch, std::span<const Id> members) {
    if (members.size() > kMostBatchRows) {
      fail("batch {} has {} rows, but the limit is {}", batch, members.size(), kMostBatchRows);
    }
    Dense slack = distances(members);
    double sum = 0.0;
    for (std::size_t row = 0; row < slack.rows; ++row) {
      double magnitude = 0.0;
      for (std::size_t other = 0; other < slack.rows; ++other) {
        const double product =
            sums_.distances[members[row]] / total_ * sums_.distances[members[other]];
        magnitude += slack(row, other) + product;
        slack(row, other) -= product;
      }
      const double diagonal = scaled(cut_.diagonal[members[row]]);
      slack(row, row) += diagonal - rounding_ * magnitude;
      sum += diagonal;
    }
    if (!kernels::is_positive_definite(std::move(slack))) {
      fail("the witness's diagonal is too small in batch {}", batch);
    }
    return sum;
  }

  const MaxCut& cut_;
  bool brute_;
  Executor executor_;
  neighbors::Space space_;
  const Rows& rows_;
  verification::PlainDistances plain_;
  cut::Signs signs_;
  cut::Sums sums_;
  double total_;
  double rounding_;  ///< Bounds the relative error of a sum of distances, or a product of three.
};

}  // namespace

void verify(const MaxCut& cut, PointsView points, const VerifyOptions& options) {
  Checker checker(cut, points, options);
  checker.check_value();
  checker.check_bound();
}

}  // namespace lowdist
