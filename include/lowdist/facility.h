#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

/// Where centres may stand.
enum class Placement {
  /// At `sites` if given; else anywhere if the metric and the costs allow it; else at rows.
  automatic,
  anywhere,  ///< For Euclidean and haversine distance.
  rows,
  sites,
};

/// Reads "auto", "anywhere", "rows" or "sites".
[[nodiscard]] Placement parse_placement(std::string_view name);

[[nodiscard]] std::string_view placement_name(Placement placement);

struct FacilityOptions {
  Metric metric = Metric::euclidean;
  /// One for each row, none negative and not all zero. Empty means all ones.
  std::span<const double> weights = {};
  Placement placement = Placement::automatic;
  /// The candidates, with the columns of the points.
  std::optional<PointsView> sites = std::nullopt;
  /// Centres that are open already. They cost nothing to open, and count towards k.
  std::optional<PointsView> existing = std::nullopt;
  /// More of them, as rows of `sites` if that is given and else of the points.
  std::span<const std::int64_t> existing_rows = {};
  /// The solver stops once cost <= (1 + eps) * lower_bound, or when progress stalls.
  double eps = 0.005;
  RunOptions run = {};
};

/// The question that a result answers, apart from the points. Matrices are row-major.
struct FacilityProblem {
  Metric metric = Metric::euclidean;
  int power = 1;  ///< A row pays its weight times this power, 1 or 2, of its distance.
  /// The most centres, existing ones included. Zero means no limit, and then there are costs.
  std::int64_t k = 0;
  std::vector<double> opening_costs;  ///< None, one for all, or one for each candidate.
  std::vector<double> weights;        ///< None, or one for each row.
  Placement placement = Placement::rows;
  std::vector<double> sites;
  std::vector<double> existing;
  std::vector<std::int64_t> existing_rows;  ///< One for each, or -1 if given by coordinates.
};

/// How a witness proves its bound. The *load* of a place is the sum over the rows of
/// weight * max(0, radius - distance^power), and `new` is k less the existing centres.
enum class Proof {
  /// There are no radii, and the bound is zero.
  none,
  /// The bound is sum(weight * radius), less the `new` largest loads of distinct candidates, or
  /// less the amounts by which their loads pass their opening costs.
  sites,
  /// No place where a centre may stand has a load above the opening cost plus the price, as
  /// splitting boxes shows. The bound is sum(weight * radius) - new * price.
  boxes,
  /// The sum of a `sites` bound for each batch of rows. Its candidates are its own rows, at an
  /// equal
  /// share of the least opening cost, and distance^power is divided by the most that a cluster's
  /// best member loses against any centre: sqrt(2) for Euclidean lengths, and otherwise 2.
  members,
  /// For k-means with centres anywhere, and not by loads. In each batch, every squared distance is
  /// capped at the sum of its rows' radii. The bound is the sum of the eigenvalues of the batches'
  /// centred Gram matrices, without the k - 1 largest of each.
  spectrum,
};

struct DualWitness {
  Proof proof = Proof::none;
  /// One for each row, in units of distance^power. None passes the nearest existing centre.
  std::vector<double> radii;
  /// About what one more centre would save. Zero if there are opening costs or batches.
  double price = 0.0;
  /// For Proof::members: each row's batch, or -1 if it is in none and has no radius.
  std::vector<std::int64_t> batches;
};

struct Facilities {
  /// Row-major, the existing ones first. There are fewer than k only if more would not help.
  std::vector<double> centers;
  std::size_t columns = 0;
  /// Each centre's row among the candidates, or -1 if it has none. Empty for centres anywhere.
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> labels;  ///< Each row's nearest centre; the first, if several are.
  std::vector<double> distances;     ///< From each row to that centre.
  std::vector<double> loads;         ///< The weight that each centre serves.
  double opening_cost = 0.0;         ///< The part of the cost that is paid for centres.
  double cost = 0.0;
  double lower_bound = 0.0;  ///< No solution costs less.
  double ratio = 1.0;        ///< Cost over bound; 1 if both are zero.
  bool exact = false;        ///< The cost is proved least.
  DualWitness witness;
  FacilityProblem problem;

  [[nodiscard]] std::size_t size() const { return columns == 0 ? 0 : centers.size() / columns; }
};

/// Opens centres so that their opening costs plus each row's weighted distance to its nearest
/// centre are nearly least. `opening_costs` has one value for all, or one for each candidate.
///
/// The answer is the same for every thread count, and memory is linear.
/// Throws Error, naming the argument and the row, for input that it cannot take.
[[nodiscard]] Facilities facility_location(PointsView points, std::span<const double> opening_costs,
                                           const FacilityOptions& options = {});

[[nodiscard]] Facilities facility_location(PointsView points, double opening_cost,
                                           const FacilityOptions& options = {});

/// The same with at most `k` centres and no opening cost.
[[nodiscard]] Facilities k_median(PointsView points, std::int64_t k,
                                  const FacilityOptions& options = {});

/// Checks the centres, labels, cost and witness. Throws Error on the first claim that is false.
void verify(const Facilities& result, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
