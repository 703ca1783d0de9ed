#pragma once

#include <cstddef>
#include <cstdint>

#include "core/executor.h"
#include "facility/model.h"
#include "lowdist/facility.h"
#include "neighbors/space.h"

namespace lowdist::means {

/// The time for each row grows as the square of its batch.
inline constexpr std::size_t kMostBatchRows = 2048;

/// Batches with only a few rows to a centre would prove little.
constexpr bool has_spectral_bound(std::size_t rows, std::int64_t k) {
  return rows <= kMostBatchRows || static_cast<std::size_t>(k) <= kMostBatchRows / 8;
}

/// The bound of Proof::spectrum on k-means with centres anywhere. A good `solution` makes it
/// tighter, and it is true for any.
facility::Bound spectral_bound(const neighbors::Space& space, const Facilities& solution,
                               Executor& executor);

}  // namespace lowdist::means
