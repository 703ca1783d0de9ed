#pragma once

#include "transport/rounds.h"

namespace lowdist::transport {

/// Throws Error unless the cost is a distance in up to three dimensions.
void check_for_portals(const Geometry& geometry, GroundCost ground);

/// Solve-And-Sketch (Andoni, Nikolov, Onak and Yaroslavtsev, 2014), with each cell's cost function
/// kept as its linear program, which makes the whole scheme one sparse flow.
///
/// The cells of a shifted quadtree each have a net of portals, and mass passes between sibling
/// cells only through those. The returned arcs are a plan: that flow's paths, made straight.
Guess route_by_portals(const Geometry& geometry, const Nodes& nodes,
                       const TransportOptions& options, Executor& executor);

}  // namespace lowdist::transport
