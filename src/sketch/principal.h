#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "core/rows.h"
#include "kernels/dense.h"
#include "kernels/distance.h"

namespace lowdist::sketch {

/// The map x -> directions * (x - centre), after scaling. It lengthens nothing but by the scale.
struct PrincipalMap {
  std::vector<double> centre;
  kernels::Scaling scaling;
  kernels::Matrix directions;
};

/// The searches that a screen is built for.
struct Workload {
  double pairs = 0.0;
  std::size_t list_length = 1;
  bool lasting = false;      ///< It will take later guests, and approximate searches.
  double reach = kInfinity;  ///< The key that every search looks up to, if that is fixed.
};

/// The leading principal directions of a sample, as many as make the searches cheapest, or nothing
/// if scanning every coordinate is cheaper.
std::optional<PrincipalMap> plan_projection(const Rows& rows, std::span<const Id> ids,
                                            kernels::Scaling scaling, const Workload& workload,
                                            std::uint64_t seed, Executor& executor);

}  // namespace lowdist::sketch
