#pragma once

#include "transport/rounds.h"

namespace lowdist::transport {

/// If the nodes lie on one line, offers `best` the plan that keeps their order, and its bound.
void solve_if_collinear(const Geometry& geometry, const Nodes& nodes, Pricer& pricer,
                        Solution& best);

}  // namespace lowdist::transport
