#pragma once

#include <span>
#include <vector>

#include "centers/assignment.h"
#include "centers/problem.h"

/// The algorithms with guarantees. Each raises the problem's bound as far as its analysis shows.
namespace lowdist::centers {

/// Adds the farthest rows that the quotas allow, while the radius is above 0 or a minimum is unmet.
/// Rows in `barred` are taken only for the minimums.
std::vector<Id> complete(Problem& problem, std::vector<Id> picks, std::span<const Id> barred);

/// Factor 3 for quotas (Jones, Nguyen and Nguyen 2020), once completed. The pivots start from the
/// required rows, if there are any.
std::vector<Id> match_quotas(Problem& problem, const Pivots& pivots);

/// Factor 2 for a minimum size, from the same pivots.
Solution best_prefix(Problem& problem, const Pivots& pivots, Balancer& balancer);

/// Factor 15 (1 + eps), or 15, for both. The pivots start from one row.
Solution solve_backbones(Problem& problem, const Pivots& pivots, Balancer& balancer);

/// Factor 17 (1 + eps) for outliers alone (Charikar et al. 2001), from k + z pivots.
std::vector<Id> cover_most_weight(Problem& problem, const Pivots& pivots);

/// The best assignment to the first `count` pivots. Its key is infinite if it would pass the radius
/// of one pivot fewer, which no algorithm has a use for.
struct PrefixLoad {
  double key;
  std::vector<Id> labels;
};
PrefixLoad load_prefix(Problem& problem, const Pivots& pivots, std::size_t count,
                       Balancer& balancer);

/// Adds picks that split large clusters, without raising `key` or breaking a constraint.
void split_clusters(Problem& problem, std::vector<Id>& picks, const Assignment& assignment,
                    double key);

}  // namespace lowdist::centers
