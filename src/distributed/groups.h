#pragma once

#include <span>
#include <vector>

#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::distributed {

/// Some rows of a cell, split into groups with small boxes.
struct Groups {
  std::vector<Id> rows;       ///< Group after group.
  std::vector<Id> starts;     ///< One more than there are groups.
  std::vector<double> boxes;  ///< Each group's low and high corner.
  std::vector<Id> extremes;   ///< Rows that span the boxes.

  auto fields() { return std::tie(rows, starts, boxes, extremes); }

  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const Id> members(std::size_t group) const {
    return std::span(rows).subspan(starts[group], starts[group + 1] - starts[group]);
  }
};

/// Half of the groups come from splits at medians, which follow the density. The rest come from
/// halving the widest box, which sets noise apart from clusters. The rows must be distinct.
Groups make_groups(const Rows& points, std::span<const Id> rows, Executor& executor);

/// The largest side of a box.
double width_of(const double* box, std::size_t dims);

}  // namespace lowdist::distributed
