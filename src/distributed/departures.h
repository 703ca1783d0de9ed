#pragma once

#include <algorithm>

#include "distributed/block.h"
#include "distributed/groups.h"

namespace lowdist::distributed {

/// Two vertices merge at this height or below.
struct Bridge {
  double weight;
  Id first;
  Id second;
};

/// What a cell remembers between its steps, beside its Block.
struct CellTree {
  std::vector<Bridge> edges;  ///< Ascending.
  Groups groups;
  std::vector<Id> skeleton;  ///< Ascending rows.

  auto fields() { return std::tie(edges, groups, skeleton); }
};

/// All skeletons in one numbering, cell after cell.
struct Overview {
  std::vector<Id> first_points;  ///< For each cell, and then the total.
  std::vector<Id> first_groups;
  std::vector<double> boxes;
  std::vector<Id> hubs;
  std::vector<Bridge> tree;  ///< Ascending.

  auto fields() { return std::tie(first_points, first_groups, boxes, hubs, tree); }

  [[nodiscard]] std::size_t cells() const { return first_points.size() - 1; }
  [[nodiscard]] std::size_t cell_of(Id point) const {
    return std::ranges::upper_bound(first_points, point) - first_points.begin() - 1;
  }
};

/// For each cell, the rows of `cell` that must visit it. With `slack`, a row stays at home if its
/// edges could lower no merge by that factor in keys.
std::vector<std::vector<Id>> plan_departures(const Overview& all, std::size_t cell,
                                             const CellTree& tree, const Block& block,
                                             const neighbors::Space& space, double slack);

}  // namespace lowdist::distributed
