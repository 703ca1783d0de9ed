#pragma once

#include <span>

#include "centers/incidence.h"
#include "centers/size_keys.h"

/// Lower bounds, from the cheapest up. Each raises the problem's bound if it can. `best` is the
/// key of a solution.
namespace lowdist::centers {

/// With one pivot more than there are picks and outliers, some pick serves two of them.
void bound_by_pairs(Problem& problem, const Pivots& pivots);

/// Some pick must serve each of `rows`, and have the minimum size of rows around itself.
void bound_by_lonely_rows(Problem& problem, std::span<const Id> rows, double best,
                          SizeKeys& size_keys, double steps);

/// The picks that a small group must supply, or the required rows, need rows from farther away.
void bound_by_small_groups(Problem& problem);

/// Looks for weights on the targets that no permitted picks can carry.
void bound_by_weights(Problem& problem, const Incidence& incidence, double best,
                      SizeKeys& size_keys);

}  // namespace lowdist::centers
