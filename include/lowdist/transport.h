#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/knn.h"
#include "lowdist/metric.h"
#include "lowdist/point_sets.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

/// What it costs to move a unit of mass between two points.
struct GroundCost {
  Metric metric = Metric::euclidean;
  /// For Euclidean distance only.
  bool squared = false;
};

/// Reads "sqeuclidean", or anything that `parse_metric` reads.
[[nodiscard]] GroundCost parse_ground_cost(std::string_view name);
[[nodiscard]] std::string_view ground_cost_name(GroundCost ground);

enum class TransportMethod {
  simplex,  ///< A network simplex on few arcs, from coarse to fine.
  /// A flow through the portals of a shifted quadtree (Andoni, Nikolov, Onak and Yaroslavtsev),
  /// which the simplex improves only if it cannot be proved within `eps`. For up to three columns.
  solve_and_sketch,
};

/// Reads "simplex" or "solve-and-sketch".
[[nodiscard]] TransportMethod parse_transport_method(std::string_view name);

/// A plan is called exact once it is proved to cost at most this share more than the least.
inline constexpr double kExactTransportGap = 1e-9;

struct TransportOptions {
  GroundCost ground = {};
  /// Stop once cost <= (1 + eps) * lower_bound.
  double eps = 0.0;
  TransportMethod method = TransportMethod::simplex;
  /// Stop after this many pivots. The plan still moves all the mass, and the bound is still true.
  /// The flow through portals is not counted.
  std::optional<std::uint64_t> max_iterations = std::nullopt;
  RunOptions run = {};
};

/// The mass of each row. The rows of a side without masses share a mass of 1 equally.
struct TransportMasses {
  std::optional<std::span<const double>> a = std::nullopt;
  std::optional<std::span<const double>> b = std::nullopt;
  /// Scale each side to a total of 1. Otherwise the totals must agree: exactly if all masses are
  /// whole numbers, and else to one part in a million, in which case b is scaled to a's total.
  bool normalize = false;
};

/// A plan that moves the masses of A to those of B, with its certificate.
struct Transport {
  /// Move i takes `amounts[i]` from the row `sources[i]` of A to the row `targets[i]` of B. The
  /// moves are in the order of their rows, and about as many as the rows of both sets.
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> targets;
  std::vector<double> amounts;
  std::vector<double> move_costs;  ///< For a unit of mass.
  /// The masses of A and of B, after any scaling.
  std::array<std::vector<double>, 2> masses;
  /// u and v, with u[i] + v[j] at most the cost from row i to row j, for every pair.
  std::array<std::vector<double>, 2> potentials;
  double cost = 0.0;
  /// The sum of the potentials times their masses, less rounding. No plan costs less.
  double lower_bound = 0.0;
  double ratio = 1.0;  ///< Cost over bound; 1 when both are 0.
  bool exact = false;  ///< Whether the ratio is within kExactTransportGap of 1.
  GroundCost ground;
};

/// The earth mover's distance: the cheapest plan between two weighted sets, in linear memory.
[[nodiscard]] Transport emd(PointsView first, PointsView second, const TransportMasses& masses = {},
                            const TransportOptions& options = {});

/// The cheapest pairing of two sets of one size. Each row has mass 1, and `targets` is the
/// permutation.
[[nodiscard]] Transport min_cost_matching(PointsView first, PointsView second,
                                          const TransportOptions& options = {});

/// Checks every claim of `transport`, and throws Error on the first that is false.
void verify(const Transport& transport, PointsView first, PointsView second,
            const VerifyOptions& options = {});

/// For each query, the least of its cost to a row of `points` less that row's potential. This
/// extends the potentials of one side to any points of the other.
[[nodiscard]] std::vector<double> extend_potentials(PointsView points,
                                                    std::span<const double> potentials,
                                                    PointsView queries, GroundCost ground = {},
                                                    const RunOptions& run = {});

struct NearestEmdOptions {
  GroundCost ground = {};
  /// Scale each set to a total mass of 1. Otherwise all totals must agree, as in TransportMasses.
  bool normalize = false;
  RunOptions run = {};
};

/// The exact k nearest of `sets` to each query, by earth mover's distance. Without queries, each
/// set is one, and is not its own neighbour.
[[nodiscard]] Neighbors nearest_sets_by_emd(const PointSetsView& sets,
                                            const std::optional<PointSetsView>& queries,
                                            std::int64_t k, const NearestEmdOptions& options = {});

}  // namespace lowdist
