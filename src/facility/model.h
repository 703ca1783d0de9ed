#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "core/random.h"
#include "lowdist/facility.h"

namespace lowdist::facility {

/// What the parts of one call share.
struct Context {
  const RunOptions& run;
  Executor& executor;
};

/// Points that own their coordinates.
struct Places {
  explicit Places(std::size_t width) : columns(width) {}

  [[nodiscard]] std::size_t size() const { return values.size() / columns; }
  [[nodiscard]] PointsView view() const { return {values.data(), size(), columns}; }

  void add(PointsView points, std::size_t row) {
    points.visit([&](const auto* data) {
      const auto* first = data + row * points.stride();
      values.insert(values.end(), first, first + columns);
    });
  }

  void add(PointsView points) {
    for (std::size_t row = 0; row < points.rows(); ++row) add(points, row);
  }

  std::size_t columns;
  std::vector<double> values;
};

inline PointsView as_points(std::span<const double> values, std::size_t columns) {
  return {values.data(), values.size() / columns, columns};
}

inline double raised(double distance, int power) {
  return power == 2 ? distance * distance : distance;
}

/// Who is to be served. The *clients* are the rows with a positive weight.
struct Demand {
  [[nodiscard]] double ceiling(std::size_t row) const {
    return ceilings.empty() ? kInfinity : ceilings[row];
  }
  [[nodiscard]] std::vector<Id> clients() const;

  /// The same question about other points, with no clients yet.
  [[nodiscard]] Demand moved_to(PointsView others) const {
    return {others, {}, {}, metric, power, k};
  }

  PointsView points;
  std::vector<double> weights;
  /// What a unit of each row's weight pays at a centre that costs nothing. Empty if there is none.
  std::vector<double> ceilings;
  Metric metric;
  int power;
  std::size_t k;  ///< The most new centres, or zero for no limit.
};

/// Where centres may open.
struct Sites {
  [[nodiscard]] double cost(std::size_t row) const {
    return costs.empty() ? 0.0 : costs[costs.size() == 1 ? 0 : row];
  }
  [[nodiscard]] double least_cost() const;

  PointsView points;
  std::vector<Id> rows;
  std::span<const double> costs;  ///< None, one for all, or one for each row of `points`.
  bool anywhere = false;          ///< Then `rows` are only good places to start from.
};

/// A lower bound, with its witness for the rows of a Demand.
struct Bound {
  double value = 0.0;
  DualWitness witness;
};

struct Solution {
  explicit Solution(std::size_t columns) : centers(columns) {}

  /// Takes its centres from among `sites`.
  void open(const Sites& sites, std::span<const Id> site_rows);

  /// How far the cost may be above the optimum, as a fraction of the bound.
  [[nodiscard]] double gap() const { return cost <= bound.value ? 0.0 : cost / bound.value - 1.0; }

  Places centers;
  std::vector<Id> rows;  ///< Of the sites. Meaningless for centres anywhere.
  double cost = kInfinity;
  Bound bound;
};

/// Notices when rounds no longer bring the gap nearer to `eps`.
class Stall {
 public:
  Stall(int patience, double eps) : patience_(patience), eps_(eps) {}

  bool after(double gap) {
    gap -= 0.8 * eps_;
    idle_ = gap < 0.85 * last_progress_ ? 0 : idle_ + 1;
    if (idle_ == 0) last_progress_ = gap;
    return idle_ >= patience_;
  }

 private:
  int patience_;
  double eps_;
  int idle_ = 0;
  double last_progress_ = kInfinity;
};

/// The sum of the `count` largest values, which it reorders.
double sum_of_largest(std::span<double> values, std::size_t count);

/// Roughly how many centres a good solution has.
double expected_centers(const Demand& demand, const Sites& sites, const Context& context);

}  // namespace lowdist::facility
