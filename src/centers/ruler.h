#pragma once

#include <functional>
#include <optional>
#include <span>

#include "centers/lengths.h"
#include "core/fail.h"
#include "core/plain_distance.h"
#include "lowdist/spanning_tree.h"
#include "neighbors/balls.h"

namespace lowdist::verification {

/// Distances between rows for the checks: by the proximity layer, or in plain loops.
class Ruler {
 public:
  Ruler(PointsView points, Metric metric, const VerifyOptions& options, Executor& executor)
      : balls_(points, metric, options.run, executor), tolerance_(metric) {
    if (options.brute) plain_.emplace(points, metric);
  }

  [[nodiscard]] std::size_t rows() const { return balls_.rows(); }
  [[nodiscard]] Executor& executor() const { return balls_.executor(); }
  [[nodiscard]] const Tolerance& tolerance() const { return tolerance_; }

  double operator()(std::size_t first, std::size_t second) const {
    if (plain_) return (*plain_)(first, second);
    return balls_.space().distance(balls_.key(static_cast<Id>(first), static_cast<Id>(second)));
  }

  /// Calls `visit(slot, row)` for each row strictly within `radius` of a site, until it returns
  /// false for that slot. Different slots are served by different threads at once.
  void scan(std::span<const Id> sites, double radius,
            const std::function<bool(std::size_t, Id)>& visit) {
    if (plain_) {
      // Plain distances round differently, and a row at the radius must not count as within it.
      const double within = radius - tolerance_.around(radius);
      return executor().for_each(sites.size(), 1, [&](std::size_t slot) {
        for (Id row = 0;
             row < rows() && ((*plain_)(sites[slot], row) >= within || visit(slot, row)); ++row) {
        }
      });
    }
    std::vector<double> reaches(sites.size(),
                                balls_.space().largest_key_within(centers::just_below(radius)));
    balls_.scan(
        sites, std::nullopt, [&](std::size_t slot) { return reaches[slot]; },
        [&](std::size_t slot, Id row, double) {
          if (!visit(slot, row)) reaches[slot] = -1.0;
        });
  }

 private:
  neighbors::Balls balls_;
  Tolerance tolerance_;
  std::optional<PlainDistances> plain_;
};

/// Throws Error unless `rows` are distinct rows of the input. Returns which rows they are.
inline std::vector<bool> check_rows(std::span<const std::int64_t> rows, std::size_t count,
                                    std::string_view name) {
  std::vector<bool> listed(count);
  for (const std::int64_t row : rows) {
    if (static_cast<std::size_t>(row) >= count)
      fail("the {} include row {}, but X has {} rows", name, row, count);
    if (listed[row]) fail("the {} include row {} twice", name, row);
    listed[row] = true;
  }
  return listed;
}

/// Throws Error unless the ratio and `exact` follow from the cost and the bound.
template <class Result>
void check_ratio(const Result& result) {
  if (!(result.lower_bound >= 0.0 && result.lower_bound <= result.cost)) {
    fail("the lower bound {} is not from 0 to the cost {}", result.lower_bound, result.cost);
  }
  const bool equal = result.cost == result.lower_bound;
  if (result.ratio != (equal ? 1.0 : result.cost / result.lower_bound)) {
    fail("the ratio {} is not the cost {} over the bound {}", result.ratio, result.cost,
         result.lower_bound);
  }
  if (result.exact && !equal)
    fail("the result claims to be exact, but its bound is below its cost");
}

}  // namespace lowdist::verification
