#pragma once

#include <span>
#include <vector>

#include "centers/budget.h"
#include "centers/problem.h"

namespace lowdist::centers {

/// The key at which a row has the minimum size of rows around it, which a pick there would need.
/// Measured on demand, and exact only between the problem's bound and the ceiling.
class SizeKeys {
 public:
  explicit SizeKeys(Problem& problem)
      : problem_(problem), keys_(problem.rules.min_size > 1 ? problem.rows() : 0, kUnknown) {}

  [[nodiscard]] bool is_known(Id row) const { return keys_.empty() || keys_[row] != kUnknown; }
  /// At most 0 if it is not known.
  [[nodiscard]] double operator[](Id row) const { return keys_.empty() ? 0.0 : keys_[row]; }

  /// `ceiling` must not rise from one call to the next.
  void measure(std::vector<Id> rows, double ceiling, Budget& budget) {
    std::erase_if(rows, [&](Id row) { return is_known(row); });
    if (rows.empty()) return;
    const std::size_t count = problem_.rules.min_size;
    const std::size_t batch = std::max<std::size_t>(64, (std::size_t{1} << 22) / count);
    for (std::size_t first = 0; first < rows.size(); first += batch) {
      const auto some = std::span(rows).subspan(first, std::min(batch, rows.size() - first));
      const auto lists = problem_.balls.nearest_rows(some, {count, ceiling, problem_.bound});
      for (std::size_t index = 0; index < some.size(); ++index) {
        keys_[some[index]] = lists[index].size() < count
                                 ? kInfinity
                                 : std::max(lists[index].back().key, problem_.bound);
      }
    }
    budget.spend_on_pass(round_up(rows.size(), 16) * problem_.rows(), 4 * rows.size() * count);
  }

 private:
  static constexpr double kUnknown = -1.0;

  Problem& problem_;
  std::vector<double> keys_;
};

}  // namespace lowdist::centers
