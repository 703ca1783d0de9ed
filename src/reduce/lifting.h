// Solves a problem in one space, and prices the answer in another.
#pragma once

#include <cstdint>

#include "core/executor.h"
#include "lowdist/target_dimension.h"
#include "neighbors/space.h"

namespace lowdist::reduce {

struct Task {
  Problem problem;
  std::int64_t k;
  double opening_cost;
};

/// Solves `task` on `images`, and returns what that answer costs on `points`, whose checked form
/// is `space`. Costs are comparable only with each other.
double lifted_cost(const Task& task, PointsView points, const neighbors::Space& space,
                   PointsView images, const RunOptions& run, Executor& executor);

/// An opening cost at which about `k` facilities open.
double opening_cost_for(std::int64_t k, PointsView points, const RunOptions& run);

}  // namespace lowdist::reduce
