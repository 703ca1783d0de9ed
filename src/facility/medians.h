#pragma once

#include "facility/model.h"

namespace lowdist::facility {

/// What the clients pay at their nearest centres.
double service_cost(const Demand& demand, const Places& centers, const Context& context);

/// Alternates reassignment with a step of each centre towards the median of its clients, or to
/// their mean for squared distances, until a round gains less than `tolerance` of the cost.
/// Returns the service cost.
double move_to_medians(const Demand& demand, Places& centers, double tolerance,
                       const Context& context);

}  // namespace lowdist::facility
