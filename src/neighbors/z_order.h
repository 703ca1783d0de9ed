#pragma once

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::neighbors {

/// Short rows of real numbers in the order of a Z curve, whose cells are split again where they are
/// crowded. Its stretches are less compact than a kd-tree's leaves, but it takes a single pass.
Buffer<Id> z_order(const Rows& rows, Executor& executor);

}  // namespace lowdist::neighbors
