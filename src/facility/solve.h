#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "facility/strategies.h"
#include "lowdist/facility.h"

namespace lowdist::facility {

/// Checks the options and copies them. `k` is zero if and only if there are opening costs.
FacilityProblem make_problem(PointsView points, const FacilityOptions& options, int power,
                             std::int64_t k, std::span<const double> opening_costs);

using Strategy = std::function<Solution(const Demand&, const Sites&, double eps, const Context&)>;

/// Runs until the ratio meets 1 + eps or progress stalls. A power of 2 is for Euclidean distance.
Facilities solve(PointsView points, const FacilityProblem& problem, double eps,
                 const RunOptions& run, const Strategy& strategy = solve_demand);

/// The labels, distances, loads and cost of the given new centres, with the existing ones put
/// before them and no bound. `rows` is empty for centres anywhere.
Facilities assign(PointsView points, const FacilityProblem& problem,
                  std::span<const double> centers, std::span<const std::int64_t> rows,
                  const RunOptions& run);

/// Gives a result a bound that was proved for its problem, and sets `ratio` and `exact`.
void set_bound(Facilities& result, double lower_bound, DualWitness witness);

}  // namespace lowdist::facility
