#pragma once

#include "centers/assignment.h"
#include "centers/incidence.h"
#include "centers/size_keys.h"

namespace lowdist::centers {

/// Lowers the radius for `effort` steps, or until it meets the bound. Only picks that have been
/// checked against all rows and constraints replace `best`. The hard rows become targets.
void polish(Problem& problem, Solution& best, Incidence& incidence, SizeKeys& size_keys,
            Balancer& balancer);

}  // namespace lowdist::centers
