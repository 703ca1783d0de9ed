#pragma once

#include <memory>
#include <span>

#include "neighbors/index.h"

namespace lowdist::neighbors {

/// `build_index` for searches that will all look up to the key `reach`. A screen is planned for it.
std::unique_ptr<Index> build_index_for_reach(const Space& space, std::span<const Id> member_rows,
                                             std::size_t list_length, double reach,
                                             const RunOptions& options, Executor& executor);

}  // namespace lowdist::neighbors
