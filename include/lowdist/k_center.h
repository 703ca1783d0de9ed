#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

struct Groups {
  std::vector<std::string> names;    ///< For messages.
  std::vector<std::int32_t> of_row;  ///< Positions in `names`.

  [[nodiscard]] std::vector<std::int64_t> sizes() const;
};

/// How many picks a group supplies.
struct Quota {
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  std::int64_t least = 0;
  std::int64_t most = kUnlimited;

  friend bool operator==(const Quota&, const Quota&) = default;
};

/// Shares k picks in proportion to the groups' sizes, at least one each (Huntington-Hill).
[[nodiscard]] std::vector<Quota> proportional_quotas(std::span<const std::int64_t> sizes,
                                                     std::int64_t k);
/// Gives each group k / groups picks, rounded either way.
[[nodiscard]] std::vector<Quota> equal_quotas(std::span<const std::string> names,
                                              std::span<const std::int64_t> sizes, std::int64_t k);

struct CenterConstraints {
  Groups groups = {};
  std::vector<Quota> quotas = {};  ///< One for each group, or none.
  /// Each pick is assigned at least this many rows, which may have a nearer pick.
  std::int64_t min_size = 0;
  /// Rows that must be picked. They count toward k and the quotas.
  std::vector<std::int64_t> required = {};
  /// Up to this many rows may be left unassigned.
  std::int64_t outliers = 0;
};

/// How quotas and a minimum size are met together.
enum class CenterMethod {
  bisection,  ///< Tries about a dozen backbones, for the factor 15 (1 + eps).
  backbones,  ///< Tries all k^2 / 2, for the factor 15.
};

[[nodiscard]] CenterMethod parse_center_method(std::string_view name);

struct KCenterOptions {
  Metric metric = Metric::euclidean;
  CenterConstraints constraints = {};
  CenterMethod method = CenterMethod::bisection;
  /// Where a bisection on the radius stops.
  double eps = 0.05;
  /// Steps of polishing. The search for a better bound gets work in proportion. Zero skips
  /// all but the quick bounds.
  std::int64_t effort = 20000;
  RunOptions run = {};
};

/// Proves that no permitted picks have a radius below some r.
///
/// A row's *load* is the weight of the witness rows strictly within r of it. A row is *confined* if
/// it is in a district, and so is every row strictly within r of it, in the same one. Picks with a
/// radius below r would carry all the weight but the outliers', and a district of m rows would hold
/// at most m / min_size confined picks. The proof is that no permitted picks, each with min_size
/// rows strictly within r, have loads less one for each confined pick that sum to the weight less
/// the districts' room.
struct RadiusWitness {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> weights;
  std::vector<std::int64_t> districts;  ///< For each row a district or -1, or else empty.
};

struct KCenter {
  std::vector<std::int64_t> rows;    ///< The picks, ascending. At most k.
  std::vector<std::int64_t> labels;  ///< Positions in `rows`, or -1 for an outlier.
  std::vector<double> distances;     ///< From each row to its pick, or an outlier's nearest.
  double cost = 0.0;                 ///< The radius: the largest distance but the outliers'.
  double lower_bound = 0.0;          ///< No permitted picks have a smaller radius.
  double ratio = 1.0;
  bool exact = true;
  RadiusWitness witness;  ///< For `lower_bound`.
  std::int64_t k = 0;
  Metric metric = Metric::euclidean;
  CenterConstraints constraints;
};

/// Picks at most k rows so that every row is near its pick (Angelidakis et al. 2022).
///
/// The radius is at most this factor times the least possible: 2 if plain or with a minimum size,
/// 3 with quotas, 15 (1 + eps) with both, and 17 (1 + eps) with outliers and no other constraint.
/// For cosine the factors apply to the chord. Throws Error, with the remedy, if no picks meet the
/// constraints.
[[nodiscard]] KCenter k_center(PointsView points, std::int64_t k, KCenterOptions options = {});

/// Checks the constraints, the cost and the witness, and throws Error on the first that fails.
void verify(const KCenter& result, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
