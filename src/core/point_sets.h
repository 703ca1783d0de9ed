#pragma once

#include <string_view>

#include "core/executor.h"
#include "lowdist/point_sets.h"

namespace lowdist {

/// Throws Error, naming the set and its row, unless the offsets are in order and every set has
/// rows, finite values, and masses that are not negative and have a positive total.
void check_point_sets(const PointSetsView& sets, std::string_view name, Executor& executor);

}  // namespace lowdist
