#pragma once

#include <span>
#include <vector>

#include "facility/box_load.h"
#include "facility/pricing.h"

namespace lowdist::facility {

struct Peaks {
  /// For each row: no place that it reaches has a load above both this and the limit.
  std::vector<double> most_loads;
  std::vector<Offer> offers;  ///< The best place of each overloaded neighbourhood.
  Places places;
};

/// Branch and bound over boxes. A load may be overstated by `slack`, or by a part of its excess.
Peaks find_peaks(const Demand& demand, const Sites& sites, std::span<const double> radii,
                 double limit, double slack, const Context& context);

}  // namespace lowdist::facility
