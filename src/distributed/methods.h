#pragma once

#include "distributed/forest.h"

namespace lowdist::distributed {

struct TreeJob : Job {
  const TreeOptions& options;
};

Joined connect_by_guests(const TreeJob& job);
Joined connect_by_pairs(const TreeJob& job);
Joined connect_by_quadtrees(const TreeJob& job);
Joined connect_by_subsets(const TreeJob& job);

/// How many of its longest edges a Tree lists.
inline constexpr std::size_t kLongestListed = 1024;

}  // namespace lowdist::distributed
