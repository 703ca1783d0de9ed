#pragma once

#include <cstdint>

#include "lowdist/facility.h"

namespace lowdist {

/// The constants of the scheme. Its theorem needs a threshold beyond any real number of rows, so
/// with these only the result's own bound is a promise.
struct PartitionOptions {
  /// A cluster becomes a part once its estimated cost is this many opening costs.
  double threshold = 300.0;
  /// From this many times its distance to its rough centre upwards, a row goes with that centre.
  /// Zero always moves it, and then only the rough centres need a hierarchy.
  double repair = 0.0;
  /// Wider Euclidean parts are projected to this many columns.
  std::int64_t dim = 80;
  /// Without it the bound is zero.
  bool bound = true;
};

/// `facility_location` by the scheme of Huang, Jiang, Krauthgamer and Yue (2024): it cuts the rows
/// into parts of bounded cost, solves each in a random projection, and lifts the groups to their
/// medians. The cost and the bound are computed in the original space.
///
/// Throws Error if `options` gives sites, and as `facility_location` does.
[[nodiscard]] Facilities facility_location_by_partition(PointsView points, double opening_cost,
                                                        const FacilityOptions& options = {},
                                                        const PartitionOptions& partition = {});

}  // namespace lowdist
