#pragma once

#include "distributed/cells.h"

namespace lowdist::distributed {

/// A row that is near another.
struct Near {
  std::int64_t query;
  std::int64_t id;
  double key;
};

/// The `count` nearest points to each query, or all if they are fewer. Without queries the points
/// ask, and each counts itself.
std::vector<Near> list_nearest(const Block& points, const Block* queries, std::size_t count,
                               const Geometry& geometry, Task& task);

struct Core {
  std::int64_t id;
  double key;
};

/// Each query's `count`-th lowest key among the Near rows that a task has been sent.
std::vector<Core> cores_from_lists(const Task& task, std::size_t count);

/// Tags rows, which are in the order of their ids, with their cores.
void set_cores(Block& block, std::span<const Core> cores);

/// Turns the rows in each cell into one Block, tagged with their cores over all the data. A row
/// asks only the cells that are nearer than its core within its own. What is kept on the way is
/// added to `scratch`.
Data add_cores_in_cells(Cluster& cluster, Data rows, const Geometry& geometry, const Cells& cells,
                        std::size_t min_samples, std::vector<Data>& scratch);

}  // namespace lowdist::distributed
