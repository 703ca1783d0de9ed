#pragma once

#include <span>
#include <vector>

#include "facility/lister.h"

namespace lowdist::facility {

/// A point of the relaxation, in the demand's own units.
struct DualPoint {
  std::vector<double> radii;     ///< By the demand's rows.
  std::vector<double> openings;  ///< By the sites' rows.
  double price = 0.0;
};

/// Where the iteration starts, in a network's numbers and unit.
struct Start {
  std::vector<Tile> tiles;
  std::vector<Lanes> radii;
  std::vector<float> openings;
  double price = 0.0;
  /// Sites that lie so densely that the lists would be too long. They should be thinned out.
  std::vector<Id> crowded;
};

/// The most bytes that a network's tiles should take.
std::size_t tile_budget(const Network& network);
std::size_t tile_bytes(std::span<const Tile> tiles);

/// Gives each client the radius within which its neighbours could pay for a centre (Mettu and
/// Plaxton 2003), and lists of about `length` sites that reach so far.
Start cold_start(const Lister& lister, std::size_t length);

/// Goes on from a point that was found with other sites.
Start warm_start(const Lister& lister, std::size_t length, const DualPoint& point);

}  // namespace lowdist::facility
