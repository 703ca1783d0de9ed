#pragma once

#include "core/executor.h"
#include "core/random.h"
#include "core/rows.h"
#include "cut/sums.h"

namespace lowdist::cut {

/// Tries every cut.
Signs best_of_all(const Rows& rows, Executor& executor);

/// Cuts a sample well, and puts every other row on the side that the sample suggests.
Signs first_cut(const Rows& rows, std::size_t sample_size, Random& random, Executor& executor);

/// Moves rows across while that raises the value, and keeps `sums` up to date.
void improve(const Rows& rows, Signs& signs, Sums& sums, Random& random, Executor& executor);

}  // namespace lowdist::cut
