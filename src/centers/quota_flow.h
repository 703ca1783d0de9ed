#pragma once

#include <span>
#include <vector>

#include "centers/problem.h"

namespace lowdist::centers {

/// For each pivot, rows that could be picked in its place.
using Options = std::vector<std::vector<NearRow>>;

/// Lists each pivot's nearest rows of each of the first `groups` groups, up to `per_group` and the
/// group's maximum, with keys up to `ceiling`.
Options nearest_by_group(Problem& problem, std::span<const Id> pivots, std::size_t groups,
                         std::size_t per_group, double ceiling);

struct Matching {
  bool found = false;
  std::vector<Id> picks;
  /// If none is found: for each pivot, whether it is on the source's side of a minimum cut.
  std::vector<bool> reached;
  /// Whether the cut is due to the groups' minimums. If not, the reached pivots lack picks.
  bool minimums_fail = false;
};

/// Gives each pivot a distinct row of its options with a key up to `reach`, so that the quotas can
/// still be met. With `slots`, each pivot may take up to that many rows, and the quotas are met.
Matching match(Problem& problem, std::span<const std::vector<NearRow>> options,
               std::span<const std::size_t> slots, double reach);

/// The least key among the options at which `match` succeeds. It must succeed at `reach`.
double least_reach(Problem& problem, std::span<const std::vector<NearRow>> options,
                   std::span<const std::size_t> slots, double reach);

/// The pivots that lack picks, as a witness.
RadiusWitness unserved(std::span<const Id> pivots, const Matching& failure);

}  // namespace lowdist::centers
