#pragma once

#include "core/executor.h"
#include "lowdist/embed.h"

namespace lowdist::embed {

/// Throws Error unless the sets are sound and lie in the cube.
void check_sets_in(const Cube& cube, const PointSetsView& sets, Executor& executor);

}  // namespace lowdist::embed
