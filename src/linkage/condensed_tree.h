#pragma once

#include <cstdint>

#include "lowdist/dendrogram.h"
#include "lowdist/hdbscan.h"

namespace lowdist {

inline constexpr std::int32_t kNoCluster = -1;

/// Keeps the splits of `tree` that leave two or more parts of `min_cluster_size` rows. Every number
/// in the result is the same, bit for bit, however the rows are ordered and ties are broken.
[[nodiscard]] CondensedTree condense(TreeView tree, std::int64_t min_cluster_size);

}  // namespace lowdist
