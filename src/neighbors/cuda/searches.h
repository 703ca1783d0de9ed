// The two searches of the GPU's screen. `queries` and `members` may be one object.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "neighbors/cuda/shards.h"
#include "neighbors/index.h"

namespace lowdist::cuda {

/// Gets a query's point and its nearest members in order, from many threads.
using NearestSink = std::function<void(Id query, std::span<neighbors::Neighbor> nearest)>;

/// Lists each query's `length` nearest members, or all if there are fewer. None lists itself.
void list_nearest(Workshop& workshop, Shards& queries, Shards& members, std::size_t length,
                  const NearestSink& sink, Executor& executor);

struct ScanRequest {
  std::span<const Id> points;  ///< Of the queries, ascending.
  std::size_t first_slot = 0;
  /// By slot from the first on, and by member. With labels, a query skips the members that have its
  /// own, and the visitor hears floors. Without, it is shown the members in order.
  std::span<const Id> query_labels = {};
  std::span<const Id> member_labels = {};
  /// If there are any: what the visitor calls each member.
  std::span<const Id> names = {};
};

/// Shows `visitor` the members whose keys are within each query's reach.
void scan_members(Workshop& workshop, Shards& queries, Shards& members, const ScanRequest& request,
                  neighbors::Visitor& visitor, Executor& executor);

}  // namespace lowdist::cuda
