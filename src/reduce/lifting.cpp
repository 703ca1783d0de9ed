#include "reduce/lifting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/distance.h"
#include "kernels/key_table.h"
#include "lowdist/facility.h"
#include "lowdist/farthest_first.h"
#include "lowdist/k_center.h"
#include "lowdist/k_means.h"
#include "lowdist/knn.h"
#include "lowdist/max_cut.h"
#include "lowdist/spanning_tree.h"

namespace lowdist::reduce {
namespace {

using Labels = std::span<const std::int64_t>;

/// Weiszfeld's steps stop once they gain less than this share.
constexpr double kMedianTolerance = 1e-4;
/// A tenth of the default, since the problem is solved many times.
constexpr std::int64_t kCenterEffort = 2000;

/// Only the groups are used, so no time should go into a bound. Among a few thousand rows a tight
/// one is cheap, and steadies the answer. With more, the search for free centres alone must do.
FacilityOptions for_groups(PointsView points, const RunOptions& run) {
  if (points.rows() <= 5000) return {.placement = Placement::rows, .run = run};
  return {.eps = 1.0, .run = run};
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// The distance between the two rows that `pair(index)` gives, for each index below `count`.
template <class Pair>
std::vector<double> lengths(const Rows& rows, std::size_t count, const Pair& pair,
                            Executor& executor) {
  std::vector<double> found(count);
  executor.for_each(count, block_for(rows.dims), [&](std::size_t index) {
    const Edge ends = pair(static_cast<std::int64_t>(index));
    found[index] = std::sqrt(kernels::row_key(Norm::l2, rows, static_cast<Id>(ends.from), rows,
                                              static_cast<Id>(ends.to)));
  });
  return found;
}

/// One group of rows and its centre, which starts at their mean.
class Group {
 public:
  Group(const Rows& rows, std::span<const Id> members)
      : rows_(rows), members_(members), centre_(rows.dims), keys_(members.size(), 1.0) {
    rows.read(members.front(), centre_.data());
    step();
  }

  /// Moves to the mean weighted by inverse distance, which is Weiszfeld's step to the median.
  void step() {
    std::vector<kernels::Transfer> transfers;
    double total = 0.0;
    for (std::size_t index = 0; index < members_.size(); ++index) {
      if (keys_[index] == 0) continue;
      transfers.push_back({members_[index], 0, 1 / std::sqrt(keys_[index])});
      total += transfers.back().weight;
    }
    if (transfers.empty()) return;
    std::vector<double> move(centre_.size());
    kernels::add_offsets(rows_, transfers, centre_.data(), move.data());
    for (std::size_t dim = 0; dim < move.size(); ++dim) centre_[dim] += move[dim] / total;
    kernels::row_keys(Norm::l2, Rows(PointsView(centre_.data(), 1, centre_.size())), 0, rows_,
                      members_, keys_.data());
  }

  [[nodiscard]] double sum_of_squares() const { return sum_of(keys_); }
  [[nodiscard]] double sum_of_distances() const {
    const auto add_root = [](double sum, double key) { return sum + std::sqrt(key); };
    return std::accumulate(keys_.begin(), keys_.end(), 0.0, add_root);
  }

 private:
  const Rows& rows_;
  std::span<const Id> members_;
  std::vector<double> centre_;
  std::vector<double> keys_;
};

double median_cost(Group group, Executor& executor) {
  for (double cost = group.sum_of_distances();;) {
    executor.poll();
    group.step();
    const double next = group.sum_of_distances();
    if (next >= cost * (1 - kMedianTolerance)) return std::min(cost, next);
    cost = next;
  }
}

/// The cost of a solution's groups, each around its best centre.
double cost_of_groups(const Rows& rows, const Facilities& solution, Executor& executor) {
  std::vector<std::vector<Id>> members(solution.size());
  for (Id row = 0; row < rows.count; ++row) members[solution.labels[row]].push_back(row);
  std::erase(members, std::vector<Id>());
  std::vector<double> costs(members.size());
  executor.for_each(members.size(), 1, [&](std::size_t label) {
    Group group(rows, members[label]);
    costs[label] = solution.problem.power == 2 ? group.sum_of_squares()
                                               : median_cost(std::move(group), executor);
  });
  return sum_of(costs);
}

}  // namespace

double lifted_cost(const Task& task, PointsView points, const neighbors::Space& space,
                   PointsView images, const RunOptions& run, Executor& executor) {
  const Rows& rows = space.points();
  switch (task.problem) {
    case Problem::nearest_neighbor: {
      const Neighbors found = knn(images, 1, {.run = run});
      const auto pair = [&](std::int64_t row) { return Edge{row, found.rows[row]}; };
      return sum_of(lengths(rows, rows.count, pair, executor));
    }
    case Problem::spanning_tree: {
      const SpanningTree tree = spanning_tree(images, {.run = run});
      const auto pair = [&](std::int64_t edge) { return tree.edges[edge]; };
      return sum_of(lengths(rows, tree.edges.size(), pair, executor));
    }
    case Problem::k_center: {
      const KCenter found = k_center(images, task.k, {.effort = kCenterEffort, .run = run});
      return std::ranges::max(nearest_picks(points, found.rows, Metric::euclidean, run).distances);
    }
    case Problem::k_means:
      return cost_of_groups(rows, k_means(images, task.k, {.run = run}, Certify::never), executor);
    case Problem::k_median:
      return cost_of_groups(rows, k_median(images, task.k, for_groups(images, run)), executor);
    case Problem::facility_location: {
      const Facilities found =
          facility_location(images, task.opening_cost, for_groups(images, run));
      return std::ldexp(found.opening_cost, space.exponent()) +
             cost_of_groups(rows, found, executor);
    }
    default:
      return 1 / cut_value(points, max_cut(images, {.run = run}).labels, run);
  }
}

double opening_cost_for(std::int64_t k, PointsView points, const RunOptions& run) {
  // What a centre saves, on average from about two thirds of k to one and a half times k.
  const std::int64_t fewer = std::max<std::int64_t>(2 * k / 3, 1);
  const std::int64_t more = std::min(3 * k / 2 + 1, static_cast<std::int64_t>(points.rows()));
  const double saved = k_median(points, fewer, for_groups(points, run)).cost -
                       k_median(points, more, for_groups(points, run)).cost;
  return std::max(saved, 0.0) / static_cast<double>(more - fewer);
}

}  // namespace lowdist::reduce
