#pragma once

#include <cstddef>

#include "facility/local_search.h"
#include "facility/relaxation.h"

namespace lowdist::facility {

/// Tiles round costs down by less than this.
inline constexpr double kCostRounding = 0x1p-20;

/// The sites that the relaxation opens, the most open first, and then the `spares` closed ones that
/// come nearest to paying for themselves.
std::vector<Id> promising_sites(const Network& network, const Relaxation& relaxation,
                                std::size_t spares);

struct Effort {
  double eps = 0.0;
  std::size_t most_iterations = 0;
  bool is_thorough = false;  ///< Try to improve the plan even if the gap is small enough.
};

struct Refined {
  Plan plan;
  bool is_spent;  ///< More rounds on this network would gain little.
};

/// Alternates the relaxation with rounding and local search on one network, until the gap is within
/// `effort.eps`, stalls, or has had its iterations. `known` are the sites of an earlier solution.
Refined refine(const Network& network, Relaxation& relaxation, std::span<const Id> known,
               Effort effort);

}  // namespace lowdist::facility
