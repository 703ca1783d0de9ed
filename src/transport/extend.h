#pragma once

#include <span>
#include <vector>

#include "lowdist/transport.h"

namespace lowdist::transport {

/// `extend_potentials`, but no higher than each query's ceiling, to rounding. Ceilings just below
/// the answers keep the search quick, however many pairs tie.
std::vector<double> extend_up_to(PointsView points, std::span<const double> potentials,
                                 PointsView queries, std::span<const double> ceilings,
                                 GroundCost ground, const RunOptions& run);

}  // namespace lowdist::transport
