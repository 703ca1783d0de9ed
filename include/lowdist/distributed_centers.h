#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lowdist/cluster.h"
#include "lowdist/facility.h"
#include "lowdist/k_center.h"

namespace lowdist::distributed {

/// Centres for rows on a cluster. The cost and the bound are those of all the rows.
struct Centers {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> centers;  ///< Row-major.
  /// Each centre's id, or its row among the sites, ascending. Empty for centres anywhere.
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> groups;  ///< Each pick's, for `k_center` with groups.
  std::vector<double> loads;  ///< The weight, or the number of rows, that each centre serves.
  /// A table of each id, the position of its nearest centre, and their distance.
  Data labels = 0;
  double opening_cost = 0.0;  ///< The part of the cost that is paid for centres.
  double cost = 0.0;
  double lower_bound = 0.0;  ///< No solution costs less.
  double ratio = 1.0;
  bool exact = false;
};

struct KCenterOptions {
  Metric metric = Metric::euclidean;
  /// If there are any, each row's tag is a position among them.
  std::vector<std::string> groups = {};
  std::vector<Quota> quotas = {};  ///< One for each group.
  RunOptions run = {};
};

/// Picks at most k rows so that every row is near its pick. `input` is as for `spanning_tree`.
///
/// The driver solves a coreset. A pass over all rows then finds the true radius, and the largest
/// radius at which the coreset's witness holds against every row.
[[nodiscard]] Centers k_center(Cluster& cluster, Data input, std::int64_t k,
                               const KCenterOptions& options = {});

struct FacilityOptions {
  Metric metric = Metric::euclidean;
  Placement placement = Placement::automatic;
  std::optional<PointsView> sites = std::nullopt;  ///< The candidates. Every task gets them.
  double eps = 0.005;                              ///< Where each part's solver stops.
  /// A task holds about one row in this many. Zero chooses from the size, the slots and the memory.
  std::size_t shares = 0;
  RunOptions run = {};
};

/// As `lowdist::facility_location`. The rows' tags, if they have any, are their weights.
[[nodiscard]] Centers facility_location(Cluster& cluster, Data input, double opening_cost,
                                        const FacilityOptions& options = {});

[[nodiscard]] Centers k_median(Cluster& cluster, Data input, std::int64_t k,
                               const FacilityOptions& options = {});

}  // namespace lowdist::distributed
