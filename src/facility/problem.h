#pragma once

#include "facility/model.h"

namespace lowdist::facility {

/// Throws Error, naming the argument and the row, unless the problem makes sense for these points.
void check_problem(PointsView points, const FacilityProblem& problem, Executor& executor);

/// The given sites, or else the points.
PointsView candidates_of(PointsView points, const FacilityProblem& problem);

inline double weight_of(const FacilityProblem& problem, std::size_t row) {
  return problem.weights.empty() ? 1.0 : problem.weights[row];
}

}  // namespace lowdist::facility
