#pragma once

#include "distributed/survey.h"
#include "lowdist/distributed_centers.h"
#include "lowdist/knn.h"

namespace lowdist::distributed {

/// Each row's nearest centre; the first, if several are.
Neighbors nearest_centers(const Block& centers, const Block& rows, Metric metric, const Task& task);

/// The result for centres whose loads, cost and bound are known.
Centers report_centers(const Job& job, const Block& centers, std::vector<double> loads, double cost,
                       double lower_bound);

}  // namespace lowdist::distributed
