#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/basics.h"

/// The solver's sparse cost matrix, and its vector code.
///
/// Near clients want nearly the same sites, so the matrix is cut into dense *tiles* of 16 clients.
/// A row of a tile is one site's costs, one in each lane, and no kernel gathers or sorts. Costs and
/// radii include the client's weight.
namespace lowdist::facility {

inline constexpr std::size_t kLanes = 16;

template <class T>
struct alignas(64) PerLane : std::array<T, kLanes> {};

using Lanes = PerLane<float>;

inline constexpr float kUnlisted = std::numeric_limits<float>::infinity();

/// Every listed cost is at most this, which leaves room for sums.
inline constexpr float kFar = 0x1p110F;

inline float rounded_down(double cost) {
  return cost < 0x1p-100 ? 0.0F
                         : static_cast<float>(std::min<double>(cost * (1.0 - 0x1p-23), kFar));
}

struct Tile {
  std::vector<Id> sites;
  std::vector<Lanes> costs;  ///< Rounded down, or kUnlisted.
  /// No site that a client does not list costs it less. Lanes without a client have zero.
  Lanes caps{};
  PerLane<std::uint32_t> lengths{};
  std::uint32_t incomplete = 0;  ///< Has a bit for each client whose list could be longer.
  std::uint32_t active = 0;      ///< The dual iteration looks at this many rows, from the top.
};

/// Over each client's list.
struct Extremes {
  Lanes nearest;
  Lanes farthest;
  Lanes cheapest;  ///< The least opening cost.
  Lanes alone;     ///< The least sum of a cost and its site's opening cost.
};

Extremes extremes_of(const Tile& tile, const float* opening_costs);

/// The sites within each client's radius.
struct Ball {
  Lanes mass;
  Lanes mean_cost;  ///< By mass.
};

Ball ball_within(const Tile& tile, const Lanes& radii, const float* masses);

/// The dual variables of a tile.
struct TileRadii {
  Lanes now{};
  Lanes mean{};
  Lanes steps{};
  Lanes least_scales{};  ///< Keeps a step from vanishing with the client's slack.
};

/// Sets the step sizes, and adds to `pulls` how strongly they can move each active site's load.
void set_steps(const Tile& tile, TileRadii& radii, double* pulls);

/// One proximal step against the fractional `openings`. It moves the mean by `blend` of the way to
/// the new radii, and adds their loads at the active sites to `loads`.
void ascend(const Tile& tile, TileRadii& radii, const float* openings, float blend, double* loads);

/// Adds to the load of every site. Each addend is within 2^-20 of the truth.
void add_loads(const Tile& tile, const Lanes& radii, double* loads);

/// What a tile's clients pay at their two nearest open sites.
struct Service {
  Lanes first{};
  Lanes second{};
  Lanes fallback{};     ///< Stands in for a site that is missing.
  PerLane<Id> nearest;  ///< kNoId for the fallback.
};

/// A row of a tile, seen from its site.
struct Link {
  const Lanes* costs;
  Id tile;
};

/// A bit for each lane in which `costs` is at most `limits`.
unsigned lanes_within(const Lanes& costs, const Lanes& limits);

struct ServiceChange {
  unsigned moved;  ///< The lanes whose nearest site is another.
  double cost;
};

/// Brings a service up to date with the open sites.
ServiceChange serve(const Tile& tile, const std::uint8_t* open, Service& service);

/// Lists the sites that one of the given lanes would take first or second. Returns their number.
std::size_t sites_in_reach(const Tile& tile, const Service& service, unsigned lanes, Id* sites);

/// What the clients of an open site would pay more without it.
double closing_loss(Id site, std::span<const Link> links, const Service* services);

/// How much of a centre's closing loss a new site would make up for.
struct Relief {
  Id center;
  float amount;
};

/// What the clients would pay less with a closed site. A centre may get several reliefs.
double opening_gain(std::span<const Link> links, const Service* services,
                    std::vector<Relief>& reliefs);

}  // namespace lowdist::facility
