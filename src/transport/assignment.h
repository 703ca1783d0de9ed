#pragma once

#include <cstddef>
#include <vector>

#include "transport/pricer.h"

namespace lowdist::transport {

struct Assignment {
  /// For each sink. It is empty if the search stopped at the cutoff.
  std::vector<Id> sources;
  /// Feasible, to rounding.
  Potentials potentials;
};

/// The cheapest matching of a square table, by shortest augmenting paths. On few nodes this beats
/// the simplex, as each step is one pass of vectors over a line. It stops once its bound on the
/// mean cost is above `cutoff`.
Assignment assign(const CostTable& table, double cutoff);

}  // namespace lowdist::transport
