#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lowdist/dendrogram.h"
#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

inline constexpr std::int64_t kNoise = -1;

enum class SelectionMethod {
  excess_of_mass,  ///< The disjoint clusters of greatest total stability.
  leaf,            ///< The clusters that never split.
};

/// Reads "eom" or "leaf".
[[nodiscard]] SelectionMethod parse_selection_method(std::string_view name);

/// How clusters are read from a tree. The names and meanings are scikit-learn's.
struct SelectionOptions {
  /// Smaller groups are rows that leave a cluster, not clusters of their own. At least 2.
  std::int64_t min_cluster_size = 5;
  SelectionMethod cluster_selection_method = SelectionMethod::excess_of_mass;
  /// Lets the root be chosen. Its members are then the rows that stay down to
  /// `cluster_selection_epsilon` or, if that is zero, to the root's death.
  bool allow_single_cluster = false;
  /// Splits below this height are undone.
  double cluster_selection_epsilon = 0.0;
  /// Excess of mass passes over larger clusters.
  std::optional<std::int64_t> max_cluster_size = std::nullopt;
};

/// The life of every cluster as the height falls. All edges of one height are cut in one step, so
/// a cluster can split into more than two. The root is cluster 0, and parents precede children.
struct CondensedTree {
  std::vector<std::int32_t> parents;  ///< -1 for the root.
  std::vector<std::int64_t> sizes;    ///< The number of rows at birth.
  std::vector<double> births;         ///< The height at which the parent split; the root's is inf.
  std::vector<double> deaths;         ///< The height at which it splits or its last rows leave.
  /// The sum, over its rows, of the density at leaving less the density at birth, where density is
  /// `unit` / height. Infinite if its last rows leave at height zero.
  std::vector<double> stabilities;
  double unit = 1.0;  ///< 1, unless heights are so extreme that densities would be out of range.

  std::vector<std::int32_t> row_clusters;  ///< The last cluster that each row belongs to.
  std::vector<double> row_heights;         ///< The height at which the row leaves it.
};

struct DensityClusters {
  /// One for each row, or kNoise. Clusters are numbered from 0 in the order of their first rows.
  std::vector<std::int64_t> labels;
  /// The death of a row's labelled cluster over the row's height, at most 1. Zero for noise.
  std::vector<double> probabilities;
  /// GLOSH, in [0, 1]: 1 less the least height within a row's last cluster over the row's height.
  std::vector<double> outlier_scores;
  /// For each label, its cluster in `condensed`.
  std::vector<std::int32_t> selected;
  CondensedTree condensed;
  SelectionOptions selection;
};

struct HdbscanOptions {
  SelectionOptions selection = {};
  /// As in SpanningTreeOptions, so a row counts itself. The default is `min_cluster_size`.
  std::optional<std::int64_t> min_samples = std::nullopt;
  Metric metric = Metric::euclidean;
  RunOptions run = {};
  /// As in SpanningTreeOptions.
  TreeMethod method = TreeMethod::exact;
  std::optional<double> exact_above = std::nullopt;
};

struct Hdbscan {
  SpanningTree tree;  ///< The minimum tree under mutual reachability.
  DensityClusters clusters;
};

/// HDBSCAN* (Campello, Moulavi and Sander 2013) on the exact tree. The clusters and all scores are
/// the same for every order of the rows. Throws Error if there are fewer rows than `min_samples`.
[[nodiscard]] Hdbscan hdbscan(PointsView points, const HdbscanOptions& options = {});

/// The last step of `hdbscan`, in nearly linear time. Call it to cut a tree with other options.
[[nodiscard]] DensityClusters density_clusters(TreeView tree, const SelectionOptions& options = {});

struct Prediction {
  std::vector<std::int64_t> labels;
  std::vector<double> probabilities;
};

/// Labels new rows and leaves the clusters as they are. `points` are the rows that were clustered.
///
/// A query reaches a labelled row at the largest of their distance, the query's core distance and
/// the row's height. It joins the cluster that it reaches lowest through one of its
/// 2 * `min_samples` nearest rows, and is noise if it reaches none below that cluster's birth.
/// A query equal to a clustered row gets that row's label and probability.
[[nodiscard]] Prediction predict(const Hdbscan& model, PointsView points, PointsView queries,
                                 const RunOptions& run = {});

/// Checks the tree against `points`, the condensed tree against the tree, and the labels and
/// scores against the condensed tree. Throws Error on the first claim that is false.
void verify(const Hdbscan& result, PointsView points, const VerifyOptions& options = {});

}  // namespace lowdist
