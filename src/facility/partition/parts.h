#pragma once

#include <vector>

#include "facility/model.h"
#include "lowdist/partition.h"
#include "sketch/nets.h"

namespace lowdist::partition {

/// Searches with the proximity layer. It borrows its arguments.
sketch::FirstWithin first_within(const facility::Demand& demand, const facility::Context& context);

/// A solution within a constant factor (Mettu and Plaxton 2003). The vectors follow `clients`.
struct RoughSolution {
  std::vector<Id> clients;
  /// Within this distance the rows could pay for a centre. Weight times radius sums to about the
  /// optimum, in any large region.
  std::vector<double> radii;
  std::vector<Id> centers;        ///< Rows, ascending.
  std::vector<Id> nearest;        ///< A place in `centers`.
  std::vector<double> distances;  ///< To that centre.
};

RoughSolution solve_roughly(const facility::Demand& demand, double opening_cost,
                            const facility::Context& context);

/// The clients of each part. All but the last have an estimated cost of at least the threshold.
std::vector<std::vector<Id>> cut_into_parts(const facility::Demand& demand,
                                            const RoughSolution& rough, double opening_cost,
                                            const PartitionOptions& options,
                                            const facility::Context& context);

}  // namespace lowdist::partition
