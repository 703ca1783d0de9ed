#pragma once

#include <optional>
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
  double work = 0.0;
};

struct PeakRequest {
  double limit;
  double slack;      ///< A load may be overstated by this, or by a part of its excess.
  double most_work;  ///< In visits of a client to a box.
};

/// Branch and bound over boxes. Returns nothing if that takes too much work.
std::optional<Peaks> find_peaks(const Demand& demand, const Sites& sites,
                                std::span<const double> radii, const PeakRequest& request,
                                const Context& context);

}  // namespace lowdist::facility
