#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"

namespace lowdist {

/// Maximum flow with whole capacities, by Dinic's algorithm.
class MaxFlow {
 public:
  Id add_node();
  /// Returns the edge's number.
  std::size_t add_edge(Id from, Id to, std::int64_t capacity);

  /// Sends as much more as fits, and returns how much.
  std::int64_t push(Id source, Id sink, Executor& executor);

  [[nodiscard]] std::int64_t flow(std::size_t edge) const { return arcs_[2 * edge + 1].room; }
  /// Whether the node is on the source's side of a minimum cut, after `push`.
  [[nodiscard]] bool is_reached(Id node) const { return depths_[node] != kNoId; }

 private:
  /// An edge and its reverse are neighbours.
  struct Arc {
    Id to;
    Id next;
    std::int64_t room;
  };

  void measure_depths(Id source);
  std::int64_t push_blocking(Id source, Id sink);

  std::vector<Arc> arcs_;
  std::vector<Id> first_arcs_;
  std::vector<Id> depths_;
};

}  // namespace lowdist
