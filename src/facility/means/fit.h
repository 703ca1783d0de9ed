#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::means {

struct Means {
  std::vector<double> centres;  ///< Row-major. Each is the nearest of a row that has weight.
  std::vector<Id> labels;       ///< Each row's nearest centre, exactly.
  std::vector<double> keys;     ///< The squared distance to it.
};

/// Finds at most `k` centres that make the weighted sum of squared distances small, in linear
/// memory and with the same result on any number of threads.
///
/// The rows are a Space's, and `largest` is its bound on their coordinates. `weights` is empty or
/// has one for each row, none negative and not all zero. A larger `eps` ends the search sooner.
Means fit_means(const Rows& rows, double largest, std::span<const double> weights, std::size_t k,
                double eps, std::uint64_t seed, Executor& executor);

}  // namespace lowdist::means
