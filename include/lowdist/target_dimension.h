#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/points.h"
#include "lowdist/projection.h"
#include "lowdist/run.h"

namespace lowdist {

/// Euclidean problems. The comments say what an answer found in a projection costs in the original
/// space.
enum class Problem {
  nearest_neighbor,   ///< The sum of the distances from each row to the neighbour found.
  k_center,           ///< The largest distance from a row to the nearest of the chosen rows.
  k_median,           ///< The sum of the distances to each group's geometric median.
  k_means,            ///< The sum of the squared distances to each group's mean.
  max_cut,            ///< The reciprocal of the cut's value.
  spanning_tree,      ///< The sum of the edges' lengths.
  facility_location,  ///< As for k-median, plus the opening cost of each group.
};

/// Reads a problem's name. Letter case, spaces, hyphens and underscores do not matter.
[[nodiscard]] Problem parse_problem(std::string_view name);

struct LossOptions {
  /// The number of centres. For facility location without an opening cost, the cost is one that
  /// opens about so many.
  std::int64_t k = 10;
  std::optional<double> opening_cost = std::nullopt;
  ProjectionMethod method = ProjectionMethod::automatic;
  /// The problem is solved on this many random rows, or on 20 for each centre if that is more.
  std::int64_t sample = 2000;
  /// The maps over which each loss is averaged.
  std::int64_t trials = 3;
  RunOptions run = {};
};

/// For each of `dims`, the share by which the answer found in a projection costs more than the same
/// solver's answer in the original space. It can be just below zero, since some solvers are not
/// exact.
[[nodiscard]] std::vector<double> projection_loss(PointsView points, Problem problem,
                                                  std::span<const std::int64_t> dims,
                                                  const LossOptions& options = {});

/// An estimate, from losses on a sample, of a dimension at which the loss on all rows is below
/// `eps`. It is the number of columns if projecting would not do.
[[nodiscard]] std::int64_t target_dimension(PointsView points, Problem problem, double eps,
                                            const LossOptions& options = {});

}  // namespace lowdist
