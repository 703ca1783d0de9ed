// From the user's problem to a Demand and its Sites, and from their Solution to the result.
#include "facility/solve.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arguments.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "core/sort_unique.h"
#include "facility/problem.h"
#include "facility/strategies.h"
#include "facility/subproblems.h"
#include "lowdist/knn.h"
#include "neighbors/distinct.h"
#include "neighbors/space.h"

namespace lowdist {
namespace facility {
namespace {

/// Below this many rows, a loop is over before another thread wakes.
constexpr std::size_t kRowsForThreads = 1024;
/// A sorted copy of more would cost noticeable time and memory.
constexpr std::size_t kValuesToSort = std::size_t{1} << 20;

/// Each row with its own weight, and with the cost at the nearest of the `open` places as ceiling.
Demand demand_of(PointsView points, const FacilityProblem& problem, const Places& open,
                 const RunOptions& run) {
  const auto limit = static_cast<std::size_t>(problem.k);
  Demand demand{
      points,         problem.weights, {},
      problem.metric, problem.power,   limit == 0 ? 0 : limit - problem.existing_rows.size()};
  demand.weights.resize(points.rows(), 1.0);
  if (open.size() == 0) return demand;
  demand.ceilings = knn(open.view(), points, 1, {problem.metric, run}).distances;
  for (double& ceiling : demand.ceilings) ceiling = raised(ceiling, problem.power);
  return demand;
}

/// Moves the weight of each copy to its original, and drops the rows that pay nothing anyway.
void merge_clients(Demand& demand, const neighbors::DistinctRows& distinct) {
  for (std::size_t row = 0; row < demand.weights.size(); ++row) {
    const double weight = std::exchange(demand.weights[row], 0.0);
    if (demand.ceiling(row) > 0.0) demand.weights[distinct.original_of(row)] += weight;
  }
}

/// The cheapest of each group of equal candidates.
Sites distinct_sites(PointsView points, const FacilityProblem& problem,
                     const neighbors::DistinctRows& distinct_points, Executor& executor) {
  Sites sites{candidates_of(points, problem),
              {},
              problem.opening_costs,
              problem.placement == Placement::anywhere};
  std::optional<neighbors::DistinctRows> own;
  if (problem.placement == Placement::sites) {
    own.emplace(neighbors::Space(sites.points, std::nullopt, problem.metric, executor).points(),
                executor);
  }
  const neighbors::DistinctRows& distinct = own ? *own : distinct_points;
  std::vector<Id> cheapest(sites.points.rows(), kNoId);
  for (Id row = 0; row < cheapest.size(); ++row) {
    Id& best = cheapest[distinct.original_of(row)];
    if (best == kNoId || sites.cost(row) < sites.cost(best)) best = row;
  }
  std::erase(cheapest, kNoId);
  sites.rows = std::move(cheapest);
  return sites;
}

/// Takes out the sites that may as well all be open: those without a cost, or all if k allows it.
std::vector<Id> take_free_sites(Sites& sites, const FacilityProblem& problem) {
  const bool all_fit = std::ssize(sites.rows) + std::ssize(problem.existing_rows) <= problem.k;
  const auto is_free = [&](Id row) { return problem.k == 0 ? sites.cost(row) == 0.0 : all_fit; };
  std::vector<Id> free;
  std::ranges::copy_if(sites.rows, std::back_inserter(free), is_free);
  std::erase_if(sites.rows, is_free);
  return free;
}

/// If k allows each client its nearest site, takes out those sites, as it would free ones.
void take_nearest_sites(Sites& sites, Demand& demand, std::vector<Id>& free,
                        const RunOptions& run) {
  Places places(sites.points.columns());
  for (const Id row : sites.rows) places.add(sites.points, row);
  Neighbors nearest = knn(places.view(), demand.points, 1, {demand.metric, run});
  std::vector<Id> wanted;
  for (std::size_t row = 0; row < demand.weights.size(); ++row) {
    double& cost = nearest.distances[row];
    cost = std::min(raised(cost, demand.power), demand.ceiling(row));
    if (demand.weights[row] > 0.0 && cost < demand.ceiling(row)) {
      wanted.push_back(sites.rows[static_cast<std::size_t>(nearest.rows[row])]);
    }
  }
  sort_unique(wanted);
  if (wanted.size() > demand.k) return;
  free = std::move(wanted);
  sites.rows.clear();
  demand.ceilings = std::move(nearest.distances);
}

bool comes_first(PointsView points, std::size_t first, std::size_t second) {
  for (std::size_t column = 0; column < points.columns(); ++column) {
    if (points(first, column) != points(second, column))
      return points(first, column) < points(second, column);
  }
  return false;
}

/// For centres anywhere. The answer then depends neither on the order of the rows, nor on whether
/// they are repeated or weighted.
Solution solve_sorted(const Demand& demand, Sites sites, double eps, const Context& context,
                      const Strategy& strategy) {
  std::vector<Id> rows = std::move(sites.rows);
  std::ranges::sort(rows,
                    [&](Id first, Id second) { return comes_first(demand.points, first, second); });
  const Subset sorted(demand, rows);
  sites.points = sorted.demand.points;
  sites.rows = sorted.demand.clients();
  Solution solution = strategy(sorted.demand, sites, eps, context);
  const auto restore = [&]<class T>(std::vector<T>& values, T missing) {
    std::vector<T> by_row(values.empty() ? 0 : demand.weights.size(), missing);
    for (std::size_t rank = 0; rank < values.size(); ++rank) by_row[rows[rank]] = values[rank];
    values = std::move(by_row);
  };
  restore(solution.bound.witness.radii, 0.0);
  restore(solution.bound.witness.batches, std::int64_t{-1});
  return solution;
}

/// Assigns the rows to those of the sites that turn out to serve some weight.
Facilities assign_to_used(PointsView points, const FacilityProblem& problem,
                          const Solution& solution, const RunOptions& run) {
  std::vector<std::int64_t> rows(solution.rows.begin(), solution.rows.end());
  std::vector<std::size_t> order(rows.size());
  for (std::size_t index = 0; index < order.size(); ++index) order[index] = index;
  std::ranges::stable_sort(order, [&](std::size_t first, std::size_t second) {
    return problem.placement == Placement::anywhere
               ? comes_first(solution.centers.view(), first, second)
               : rows[first] < rows[second];
  });
  for (;;) {
    Places centers(points.columns());
    rows.clear();
    for (const std::size_t index : order) {
      centers.add(solution.centers.view(), index);
      if (problem.placement != Placement::anywhere) rows.push_back(solution.rows[index]);
    }
    Facilities result = assign(points, problem, centers.values, rows, run);
    std::vector<std::size_t> used;
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      if (result.loads[problem.existing_rows.size() + rank] > 0.0) used.push_back(order[rank]);
    }
    if (used.size() == order.size()) return result;
    order = std::move(used);
  }
}

/// Rounding a unit vector moves its chords by an amount that no relative margin covers when rows
/// nearly coincide. Minkowski's inequality bounds what that does to any solution's cost.
double less_chord_rounding(double bound, const Demand& demand) {
  // Above the roundings of two vectors: of their lengths, or of their sines and cosines.
  const std::size_t roundings = demand.metric == Metric::cosine ? demand.points.columns() + 8 : 32;
  const double chord = static_cast<double>(roundings) * 0x1p-53;
  const double weight = std::accumulate(demand.weights.begin(), demand.weights.end(), 0.0);
  if (demand.metric == Metric::haversine) return bound - weight * (kEarthRadiusKm * chord);
  if (demand.metric != Metric::cosine || bound <= 0.0) return bound;
  return raised(std::max(std::sqrt(bound) - std::sqrt(weight) * chord, 0.0), 2);
}

void copy_to_equal_rows(auto& values, const neighbors::DistinctRows& distinct) {
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = values[distinct.original_of(row)];
}

}  // namespace

Facilities solve(PointsView points, const FacilityProblem& problem, double eps,
                 const RunOptions& run, const Strategy& strategy) {
  check_eps(eps);
  Executor executor(run);
  if (points.rows() + problem.sites.size() < kRowsForThreads) executor.use_one_thread();
  const neighbors::DistinctRows distinct(
      neighbors::Space(points, std::nullopt, problem.metric, executor).points(), executor);
  Sites sites = distinct_sites(points, problem, distinct, executor);
  std::vector<Id> free_sites = take_free_sites(sites, problem);
  Places open(points.columns());
  open.values = problem.existing;
  for (const Id row : free_sites) open.add(sites.points, row);
  Demand demand = demand_of(points, problem, open, run);
  merge_clients(demand, distinct);
  if (problem.placement == Placement::sites && demand.k > 0 && !sites.rows.empty()) {
    take_nearest_sites(sites, demand, free_sites, run);
  }

  const std::vector<Id> clients = demand.clients();
  if (sites.anywhere && !sites.rows.empty()) sites.rows = clients;
  const bool has_choice =
      !clients.empty() && !sites.rows.empty() && (problem.k == 0 || demand.k > 0);
  const bool each_has_own = problem.placement != Placement::sites && clients.size() <= demand.k;
  Solution solution(points.columns());
  if (has_choice && each_has_own) {
    solution.open(sites, clients);
  } else if (has_choice && sites.anywhere && clients.size() * points.columns() <= kValuesToSort) {
    solution = solve_sorted(demand, sites, eps, {run, executor}, strategy);
  } else if (has_choice) {
    solution = strategy(demand, sites, eps, {run, executor});
  }
  for (const Id row : free_sites) {
    solution.rows.push_back(row);
    solution.centers.add(sites.points, row);
  }

  Facilities result = assign_to_used(points, problem, solution, run);
  if (!has_choice && result.cost > 0.0) {
    solution.bound = {result.cost, {Proof::sites, std::move(demand.ceilings), 0.0, {}}};
  }
  if (has_choice) solution.bound.value = less_chord_rounding(solution.bound.value, demand);
  copy_to_equal_rows(solution.bound.witness.radii, distinct);
  copy_to_equal_rows(solution.bound.witness.batches, distinct);
  set_bound(result, solution.bound.value, std::move(solution.bound.witness));
  return result;
}

Facilities assign(PointsView points, const FacilityProblem& problem,
                  std::span<const double> centers, std::span<const std::int64_t> rows,
                  const RunOptions& run) {
  Facilities result;
  result.problem = problem;
  result.columns = points.columns();
  result.centers = problem.existing;
  result.centers.insert(result.centers.end(), centers.begin(), centers.end());
  if (problem.placement != Placement::anywhere) {
    result.rows = problem.existing_rows;
    result.rows.insert(result.rows.end(), rows.begin(), rows.end());
  }
  Neighbors nearest =
      knn(as_points(result.centers, result.columns), points, 1, {problem.metric, run});
  result.labels = std::move(nearest.rows);
  result.distances = std::move(nearest.distances);
  result.loads.resize(result.size());

  long double cost = 0.0L;
  const Sites sites{points, {}, problem.opening_costs};
  for (std::size_t index = 0; index < centers.size() / result.columns; ++index) {
    cost += sites.cost(rows.empty() ? 0 : static_cast<std::size_t>(rows[index]));
  }
  result.opening_cost = static_cast<double>(cost);
  for (std::size_t row = 0; row < points.rows(); ++row) {
    const double weight = weight_of(problem, row);
    result.loads[static_cast<std::size_t>(result.labels[row])] += weight;
    if (weight > 0.0) cost += weight * raised(result.distances[row], problem.power);
  }
  result.cost = static_cast<double>(cost);
  if (std::isinf(result.cost))
    fail("the costs are too large for float64. Scale X or the weights down");
  set_bound(result, 0.0, {});
  return result;
}

void set_bound(Facilities& result, double lower_bound, DualWitness witness) {
  result.lower_bound = std::clamp(lower_bound, 0.0, result.cost);
  result.witness = result.lower_bound > 0.0 ? std::move(witness) : DualWitness();
  result.exact = result.lower_bound == result.cost;
  result.ratio = ratio_of(result.cost, result.lower_bound);
}

}  // namespace facility

Facilities facility_location(PointsView points, std::span<const double> opening_costs,
                             const FacilityOptions& options) {
  if (opening_costs.empty()) fail("opening_cost has no values");
  return facility::solve(points, facility::make_problem(points, options, 1, 0, opening_costs),
                         options.eps, options.run);
}

Facilities facility_location(PointsView points, double opening_cost,
                             const FacilityOptions& options) {
  return facility_location(points, {&opening_cost, 1}, options);
}

Facilities k_median(PointsView points, std::int64_t k, const FacilityOptions& options) {
  return facility::solve(points, facility::make_problem(points, options, 1, k, {}), options.eps,
                         options.run);
}

}  // namespace lowdist
