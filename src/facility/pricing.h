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
};

/// Sums the loads pair by pair. The network has all the sites.
Pricing price_by_scan(const Network& network, std::vector<double> radii, double price);

bool boxes_apply(const Demand& demand, const Sites& sites);

/// Splits boxes until each one's load is known to within `tolerance` of the limit, or to within a
/// part of its excess. The radii near overloaded boxes are then shrunk until none is overloaded.
Pricing price_by_boxes(const Demand& demand, const Sites& sites, std::vector<double> radii,
                       double price, double tolerance, const Context& context);

/// Writes a point of a Space in the coordinates of the input.
void add_place(Places& places, std::span<const double> point, const neighbors::Space& space,
               Metric metric);

}  // namespace lowdist::facility
