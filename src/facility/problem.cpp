#include "facility/problem.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "facility/solve.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

constexpr std::array<std::string_view, 4> kPlacementNames = {"auto", "anywhere", "rows", "sites"};

bool has_free_centers(Metric metric) {
  return metric == Metric::euclidean || metric == Metric::haversine;
}

std::vector<double> copy_of(PointsView others, std::string_view name, PointsView points) {
  if (others.columns() != points.columns()) {
    fail("{} has shape ({}, {}) and X has shape ({}, {}), but their columns must match", name,
         others.rows(), others.columns(), points.rows(), points.columns());
  }
  facility::Places places(points.columns());
  places.add(others);
  return std::move(places.values);
}

void check_places(std::span<const double> values, std::string_view name, PointsView points,
                  Metric metric, Executor& executor) {
  if (values.size() % points.columns() != 0) fail("{} does not have the columns of X", name);
  if (values.empty()) return;
  const neighbors::Space space(points, facility::as_points(values, points.columns()), metric,
                               executor, {.queries_name = name});
}

/// Returns their sum.
double check_amounts(std::span<const double> values, std::string_view name) {
  double total = 0.0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    total += values[row];
    if (values[row] >= 0.0 && std::isfinite(values[row])) continue;
    const std::string value = std::isnan(values[row]) ? "NaN" : fmt::format("{}", values[row]);
    if (values.size() == 1)
      fail("{} must be a finite number, 0 or more, but it is {}", name, value);
    fail("{}, row {}: {} is {}", name, row, value,
         std::isfinite(values[row]) ? "negative"
                                    : "not a finite number. Fill it in or remove the row");
  }
  return total;
}

void check_weights(const FacilityProblem& problem, std::size_t rows) {
  if (problem.weights.empty()) return;
  if (problem.weights.size() != rows) {
    fail("weights has {} values, but X has {} rows", problem.weights.size(), rows);
  }
  const double total = check_amounts(problem.weights, "weights");
  if (total == 0.0) fail("weights are all zero, so their total is 0 and there is nothing to serve");
  if (std::isinf(total)) fail("weights have a total too large for float64. Scale them down");
}

void check_placement(const FacilityProblem& problem) {
  if (problem.placement == Placement::automatic)
    fail("the placement of the centres is not settled");
  if (problem.placement == Placement::anywhere && !has_free_centers(problem.metric)) {
    fail(
        "centres can stand anywhere only under euclidean or haversine distance, not {}. Choose "
        "them among the rows or among given sites",
        metric_name(problem.metric));
  }
  if (problem.placement == Placement::sites && problem.sites.empty()) fail("sites has no rows");
  if (problem.placement != Placement::sites && !problem.sites.empty()) {
    fail("sites are given, but the placement is \"{}\"", placement_name(problem.placement));
  }
  if (problem.power != 1 && problem.power != 2) {
    fail("power must be 1 or 2, but it is {}", problem.power);
  }
  if (problem.power == 2 && problem.metric != Metric::euclidean) {
    fail("k-means needs euclidean distance. In place of cosine, scale the rows to length 1");
  }
}

void check_costs(const FacilityProblem& problem, std::size_t candidates, std::string_view source) {
  const std::size_t count = problem.opening_costs.size();
  if (count > 1 && problem.placement == Placement::anywhere) {
    fail(
        "opening_cost has {} values, but centres anywhere have no rows to take them from. Give one "
        "cost, or choose centres among the rows",
        count);
  }
  if (count != 1 && count != candidates) {
    fail("opening_cost has {} values, but it needs one, or one for each of the {} rows of {}",
         count, candidates, source);
  }
  check_amounts(problem.opening_costs, "opening_cost");
}

void check_k(const FacilityProblem& problem, std::size_t candidates, std::string_view source) {
  const auto apart = std::ranges::count(problem.existing_rows, -1);
  if (problem.k < 1 || problem.k > static_cast<std::int64_t>(candidates) + apart) {
    fail("k must be from 1 to {}, since {} has {} rows, but it is {}",
         static_cast<std::int64_t>(candidates) + apart, source, candidates, problem.k);
  }
  if (problem.k < std::ssize(problem.existing_rows)) {
    fail("k is {}, but it counts the existing centres, and there are {}", problem.k,
         problem.existing_rows.size());
  }
}

Placement placement_for(const FacilityOptions& options, std::size_t costs) {
  if (options.placement != Placement::automatic) return options.placement;
  if (options.sites) return Placement::sites;
  return has_free_centers(options.metric) && costs <= 1 ? Placement::anywhere : Placement::rows;
}

}  // namespace

Placement parse_placement(std::string_view name) {
  const auto* found = std::ranges::find(kPlacementNames, name);
  if (found == kPlacementNames.end()) {
    fail("sites must be \"anywhere\", \"rows\" or an array of sites, but it is \"{}\"", name);
  }
  return static_cast<Placement>(found - kPlacementNames.begin());
}

std::string_view placement_name(Placement placement) {
  return kPlacementNames.at(static_cast<std::size_t>(placement));
}

PointsView facility::candidates_of(PointsView points, const FacilityProblem& problem) {
  return problem.placement == Placement::sites ? as_points(problem.sites, points.columns())
                                               : points;
}

FacilityProblem facility::make_problem(PointsView points, const FacilityOptions& options, int power,
                                       std::int64_t k, std::span<const double> opening_costs) {
  Executor executor(options.run);
  FacilityProblem problem;
  problem.metric = options.metric;
  problem.power = power;
  problem.k = k;
  problem.opening_costs.assign(opening_costs.begin(), opening_costs.end());
  problem.weights.assign(options.weights.begin(), options.weights.end());
  problem.placement = placement_for(options, opening_costs.size());
  if (options.sites) problem.sites = copy_of(*options.sites, "sites", points);
  if (options.existing) {
    problem.existing = copy_of(*options.existing, "existing", points);
    problem.existing_rows.resize(options.existing->rows(), -1);
  }
  const PointsView candidates = options.sites.value_or(points);
  std::vector<bool> is_taken(options.existing_rows.empty() ? 0 : candidates.rows());
  for (const std::int64_t row : options.existing_rows) {
    const auto index = static_cast<std::size_t>(row);
    if (index >= candidates.rows()) {
      fail("existing_rows has row {}, but {} has {} rows", row, options.sites ? "sites" : "X",
           candidates.rows());
    }
    if (is_taken[index]) fail("existing_rows has row {} twice", row);
    is_taken[index] = true;
    problem.existing_rows.push_back(row);
    for (std::size_t column = 0; column < points.columns(); ++column) {
      problem.existing.push_back(candidates(index, column));
    }
  }
  check_problem(points, problem, executor);
  return problem;
}

void facility::check_problem(PointsView points, const FacilityProblem& problem,
                             Executor& executor) {
  const neighbors::Space space(points, std::nullopt, problem.metric, executor);
  check_placement(problem);
  check_places(problem.sites, "sites", points, problem.metric, executor);
  check_places(problem.existing, "existing", points, problem.metric, executor);
  if (problem.existing.size() != problem.existing_rows.size() * points.columns()) {
    fail("existing and existing_rows differ in length");
  }
  check_weights(problem, points.rows());
  const std::size_t candidates = candidates_of(points, problem).rows();
  const std::string_view source = problem.placement == Placement::sites ? "sites" : "X";
  if (problem.opening_costs.empty()) return check_k(problem, candidates, source);
  if (problem.k != 0) fail("there is both an opening cost and a limit k");
  check_costs(problem, candidates, source);
}

}  // namespace lowdist
