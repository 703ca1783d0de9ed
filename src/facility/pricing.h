#pragma once

#include <span>
#include <vector>

#include "facility/model.h"
#include "facility/network.h"

/// Radii that were found with some of the sites prove nothing until every site's load is known.
namespace lowdist::facility {

/// A place whose load passes its limit, so that opening it might help.
struct Offer {
  double excess;
  Id row;  ///< Of the sites, or of `Pricing::places` for centres anywhere.
};

struct Pricing {
  Bound bound;
  std::vector<Offer> offers;
  Places places;
  double tolerance = 0.0;  ///< That the boxes came to.
};

struct BoxEffort {
  double tolerance;  ///< Grows if it would take more work than `eps` is worth.
  double eps;
};

/// Sums the loads pair by pair. The network has all the sites.
Pricing price_by_scan(const Network& network, std::vector<double> radii, double price);

bool boxes_apply(const Demand& demand, const Sites& sites);

/// In the plane and in space, boxes reach any tolerance that is likely to be asked for.
inline bool boxes_are_cheap(const Demand& demand, const Sites& sites) {
  return boxes_apply(demand, sites) && demand.points.columns() <= 3;
}

/// Splits boxes until each one's load is known to within the tolerance of the limit, or to within a
/// part of its excess. The radii near overloaded boxes are then shrunk until none is overloaded.
Pricing price_by_boxes(const Demand& demand, const Sites& sites, std::vector<double> radii,
                       double price, BoxEffort effort, const Context& context);

/// Writes a point of a Space in the coordinates of the input.
void add_place(Places& places, std::span<const double> point, const neighbors::Space& space,
               Metric metric);

}  // namespace lowdist::facility
