#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "lowdist/spanning_tree.h"
#include "lowdist/stream_points.h"
#include "lowdist/transport.h"
#include "stream/points_plan.h"

namespace lowdist::stream {
namespace {

/// A count times the side of a cell stays below kCountLimit.
constexpr std::int64_t kPointCountLimit = std::int64_t{1} << 32;
constexpr double kCoarseGap = 0.02;

Estimate between(double lower, double upper) {
  lower = std::clamp(lower, 0.0, upper);
  return {std::sqrt(lower * upper), lower, upper};
}

/// The numbers of the coarse cells that hold points.
std::vector<std::size_t> filled_cells(const PointsPlan& plan, const Counters& counters) {
  counters.check_range();
  std::vector<std::size_t> cells;
  for (std::size_t cell = 0; cell < plan.corners; ++cell) {
    const auto count = static_cast<std::int64_t>(counters.sums[plan.first_cell + cell]);
    if (count < 0) fail("points have been deleted that were never inserted, so they have no cost");
    if (count > 0) cells.push_back(cell);
  }
  return cells;
}

/// The least length of a tree with points in so many cells. One in 2^dims of those have points
/// that are a side apart, and a tour of them is at most twice the tree.
double tree_through(const PointsPlan& plan, int level, double cells) {
  const double apart = std::ceil(std::ldexp(cells, -static_cast<int>(plan.dims)));
  return apart > 1 ? std::ldexp(plan.width, level - plan.levels) * apart / 2 : 0.0;
}

/// The counters of one set of points less another's, both scaled to a mass of 1.
class MassDifference {
 public:
  MassDifference(const Counters& first, const Counters& second)
      : sums_(first.wide.size()),
        scale_(1 / (signed_value(first.wide[0]) * signed_value(second.wide[0]))) {
    for (std::size_t index = 0; index < sums_.size(); ++index) {
      sums_[index] = first.wide[index] * second.wide[0] - second.wide[index] * first.wide[0];
    }
  }

  double operator[](std::size_t index) const { return signed_value(sums_[index]) * scale_; }
  [[nodiscard]] Estimate norm(const CauchyBuckets& table) const {
    return scaled(table.norm(sums_), scale_);
  }

 private:
  std::vector<Wide> sums_;
  double scale_;
};

/// Bounds the Euclidean cost of the masses on the coarse grid from above, and their Manhattan cost
/// from below. Spreading points over corners never raises the latter.
std::pair<double, double> coarse_transport(const PointsPlan& plan, const MassDifference& difference,
                                           const RunOptions& run) {
  std::array<std::vector<double>, 2> rows;
  std::array<std::vector<double>, 2> masses;
  for (std::size_t corner = 0; corner < plan.corners; ++corner) {
    const double mass = std::ldexp(difference[plan.first_mass + corner], -plan.coarse);
    if (mass == 0) continue;
    plan.append_corner(corner, rows[mass > 0 ? 0 : 1]);
    masses[mass > 0 ? 0 : 1].push_back(std::abs(mass));
  }
  if (masses[0].empty() || masses[1].empty()) return {0.0, 0.0};
  const double moved = std::accumulate(masses[0].begin(), masses[0].end(), 0.0);
  const auto solve = [&](Metric metric) {
    return emd({rows[0].data(), masses[0].size(), plan.dims},
               {rows[1].data(), masses[1].size(), plan.dims}, {masses[0], masses[1], true},
               {.ground = {metric}, .eps = kCoarseGap, .run = run});
  };
  return {moved * solve(Metric::euclidean).cost, moved * solve(Metric::manhattan).lower_bound};
}

}  // namespace

Points::Points(std::span<const double> low, std::span<const double> high, std::int64_t levels,
               const Options& options)
    : Sketch(points_plan(options, static_cast<double>(levels), low, high)) {}

void Points::update(PointsView points, const Counts& counts, const RunOptions& run) {
  const auto& own = plan<PointsPlan>();
  if (points.rows() > 0 && points.columns() != own.dims) {
    fail("points has {} columns, but the sketch has {}", points.columns(), own.dims);
  }
  const WholeCounts whole(counts, points.rows(), own);
  const auto copy_rows = [&](std::size_t begin, std::size_t end) {
    std::vector<double> rows;
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t dim = 0; dim < own.dims; ++dim) {
        rows.push_back(points(row, dim));
        if (!(rows.back() >= own.low[dim] && rows.back() <= own.high[dim])) {
          fail("points, row {}, column {}: {} is outside the box, which runs from {} to {} there",
               row, dim, rows.back(), own.low[dim], own.high[dim]);
        }
      }
    }
    return rows;
  };
  accumulate(
      own, points.rows(), counters(), run, [&](std::size_t begin, std::size_t end, Counters& into) {
        const std::vector<double> rows = copy_rows(begin, end);
        own.add_points(rows, whole.checked(begin, end, kPointCountLimit, into.wide[0]), into);
      });
}

Estimate Points::spanning_tree(const RunOptions& run) const {
  const auto& own = plan<PointsPlan>();
  const std::vector<std::size_t> cells = filled_cells(own, counters());
  if (cells.empty()) return {};
  std::vector<double> rows;
  for (const std::size_t cell : cells) own.append_corner(cell, rows);
  // Points of two cells are as far apart as the cells' corners, give or take one diameter.
  double lower = 0.0;
  double upper = 0.0;
  for (const double length :
       lowdist::spanning_tree({rows.data(), cells.size(), own.dims}, {.run = run}).weights) {
    lower += std::max(length - own.diameter(own.coarse), 0.0);
    upper += length + own.diameter(own.coarse);
  }
  // Inside a coarse cell, each cell but one joins its parent. This sums those edges by level.
  for (int level = -1; level < own.coarse; ++level) {
    const Estimate taken = own.taken_cells[level + 1].count(counters());
    upper += std::max(taken.upper - static_cast<double>(cells.size()), 0.0) *
             own.diameter(std::max(level, 0));
    if (level >= 0) lower = std::max(lower, tree_through(own, level, taken.lower));
  }
  lower = std::max(lower, tree_through(own, own.coarse, static_cast<double>(cells.size())));
  return between(lower, upper);
}

Estimate Points::matching() const {
  const auto& own = plan<PointsPlan>();
  if (filled_cells(own, counters()).empty()) return {};
  if (counters().total() % 2 != 0) {
    fail("a perfect matching needs an even number of points, but there are {}", total());
  }
  const double odd_points = own.odd_points->count(counters()).upper;
  double upper = kInfinity;
  std::vector<double> products(own.levels + 1, 1.0);
  for (const PointsPlan::ShiftedParities& shift : own.shifts) {
    // Points are paired within the smallest cell possible, so an odd cell passes one upwards.
    double cost = odd_points * own.diameter(0) / 2;
    for (int level = 0; level <= own.levels; ++level) {
      const Estimate odd = shift.odd_cells[level].count(counters());
      cost += odd.upper * own.diameter(level) / 2;
      products[level] *= odd.lower;
    }
    upper = std::min(upper, cost);
  }
  // An odd cell has an edge that leaves it, and a shift cuts an edge with a chance of at most
  // sqrt(dims) lengths over the side. Markov's inequality applies to the product over the shifts.
  const double chance = own.failure() / 2 / static_cast<double>(products.size());
  double lower = 0.0;
  for (int level = 0; level <= own.levels; ++level) {
    const double odd = std::pow(products[level] * chance, 1.0 / PointsPlan::kShifts);
    lower = std::max(lower, odd * own.diameter(level) / (2.0 * static_cast<double>(own.dims)));
  }
  return between(lower, upper);
}

Estimate Points::emd(const Points& other, const RunOptions& run) const {
  check_match(other);
  const auto& own = plan<PointsPlan>();
  for (const Points* set : {this, &other}) {
    if (filled_cells(own, set->counters()).empty())
      fail("an empty set has no earth mover's distance");
  }
  const MassDifference difference(counters(), other.counters());
  const double root = std::sqrt(static_cast<double>(own.dims));
  const double finest = own.diameter(0);
  const auto [coarse_upper, coarse_manhattan] = coarse_transport(own, difference, run);
  double shift = 0.0;
  for (std::size_t dim = 0; dim < own.dims; ++dim)
    shift = std::hypot(shift, difference[own.first_moment + dim]);

  // A corner's mass reaches the next level's corners within a diameter. And a point that moves by
  // s in Manhattan distance changes a level's masses, times the side, by at most 2 s.
  const Estimate fine = difference.norm(*own.fine_masses);
  const double by_levels = fine.lower / (2 * root * std::max(own.coarse, 1));
  const double lower =
      std::max(coarse_manhattan / root, std::max(shift, by_levels) * finest / root);
  // Both sets were first moved to the finest corners, by offsets less than a diameter apart.
  return between(lower - finest, coarse_upper + fine.upper * finest + finest);
}

}  // namespace lowdist::stream
