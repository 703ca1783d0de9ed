#pragma once

#include <cstdint>

#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

/// A hash of the values, to notice within one process that they have changed.
[[nodiscard]] std::uint64_t fingerprint(PointsView points, const RunOptions& options = {});

}  // namespace lowdist
