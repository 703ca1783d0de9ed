#include "linkage/cluster_selection.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "core/basics.h"
#include "core/buffer.h"
#include "core/fail.h"
#include "linkage/condensed_tree.h"

namespace lowdist {
namespace {

/// Marks each cluster that is at least as stable as the best choice among its descendants.
std::vector<bool> mark_by_excess_of_mass(const CondensedTree& condensed, std::int64_t max_size) {
  const std::size_t count = condensed.parents.size();
  std::vector<std::int32_t> first_child(count, kNoCluster);
  std::vector<std::int32_t> next_sibling(count, kNoCluster);
  std::vector<double> best(count);
  std::vector<double> terms;
  std::vector<bool> marked(count);
  for (auto c = static_cast<std::int32_t>(count) - 1; c >= 0; --c) {
    terms.clear();
    for (auto child = first_child[c]; child != kNoCluster; child = next_sibling[child]) {
      terms.push_back(best[child]);
    }
    std::ranges::sort(terms);  // The order of siblings follows the rows; the rounding must not.
    const double below = std::accumulate(terms.begin(), terms.end(), 0.0);
    marked[c] = condensed.sizes[c] <= max_size && condensed.stabilities[c] >= below;
    best[c] = marked[c] ? condensed.stabilities[c] : below;
    if (c > 0) next_sibling[c] = std::exchange(first_child[condensed.parents[c]], c);
  }
  return marked;
}

std::vector<bool> mark_leaves(const CondensedTree& condensed) {
  std::vector<bool> marked(condensed.parents.size(), true);
  for (std::size_t c = 1; c < marked.size(); ++c) marked[condensed.parents[c]] = false;
  return marked;
}

/// For each cluster, the chosen one at or above it, or kNoCluster.
std::vector<std::int32_t> choose(const CondensedTree& condensed, const SelectionOptions& options) {
  const auto count = static_cast<std::int32_t>(condensed.parents.size());
  const std::int64_t rows = condensed.sizes[0];
  std::vector<bool> marked =
      options.cluster_selection_method == SelectionMethod::leaf
          ? mark_leaves(condensed)
          : mark_by_excess_of_mass(condensed, options.max_cluster_size.value_or(rows));

  for (std::int32_t c = count - 1; c > 0; --c) {
    if (marked[c] && condensed.births[c] < options.cluster_selection_epsilon) {
      marked[condensed.parents[c]] = true;
    }
  }

  const bool root_allowed = options.allow_single_cluster && rows >= options.min_cluster_size;
  std::vector<std::int32_t> chosen(count, root_allowed && marked[0] ? 0 : kNoCluster);
  for (std::int32_t c = 1; c < count; ++c) {
    const std::int32_t above = chosen[condensed.parents[c]];
    chosen[c] = above == kNoCluster && marked[c] ? c : above;
  }
  return chosen;
}

/// For each cluster, the least height at which a row leaves it or one of its descendants.
std::vector<double> peak_heights(const CondensedTree& condensed) {
  std::vector<double> peaks = condensed.deaths;
  for (std::size_t c = peaks.size() - 1; c > 0; --c) {
    double& above = peaks[condensed.parents[c]];
    above = std::min(above, peaks[c]);
  }
  return peaks;
}

}  // namespace

void check_selection(const SelectionOptions& options) {
  if (options.min_cluster_size < 2) {
    fail("min_cluster_size must be at least 2, but it is {}", options.min_cluster_size);
  }
  if (const double height = options.cluster_selection_epsilon; !(height >= 0)) {
    fail("cluster_selection_epsilon must be at least 0, but it is {}", height);
  }
  if (options.max_cluster_size && *options.max_cluster_size < options.min_cluster_size) {
    fail("max_cluster_size must be at least min_cluster_size, {}, but it is {}",
         options.min_cluster_size, *options.max_cluster_size);
  }
}

void check_shape(const DensityClusters& clusters, std::size_t rows) {
  if (clusters.labels.size() != rows) {
    fail("the result has {} labels, but X has {} rows", clusters.labels.size(), rows);
  }
  const auto have_size = [](std::size_t size, const auto&... arrays) {
    return ((arrays.size() == size) && ...);
  };
  const auto within = [](const auto& indices, std::int64_t low, std::int64_t end) {
    return std::ranges::all_of(indices, [&](std::int64_t i) { return low <= i && i < end; });
  };
  const CondensedTree& tree = clusters.condensed;
  const std::int64_t count = std::ssize(tree.parents);
  bool sound = have_size(rows, clusters.probabilities, clusters.outlier_scores, tree.row_clusters,
                         tree.row_heights) &&
               have_size(count, tree.sizes, tree.births, tree.deaths, tree.stabilities) &&
               within(clusters.labels, kNoise, std::ssize(clusters.selected)) &&
               within(clusters.selected, 0, count) && within(tree.row_clusters, 0, count) &&
               count > 0 && tree.parents[0] == kNoCluster && std::cmp_equal(tree.sizes[0], rows) &&
               tree.births[0] == kInfinity && tree.unit > 0;
  for (std::int64_t c = 1; c < count; ++c) sound &= 0 <= tree.parents[c] && tree.parents[c] < c;
  if (!sound)
    fail("the result is damaged: its arrays do not form a condensed tree of {} rows", rows);
}

Membership::Membership(const CondensedTree& condensed, const SelectionOptions& options,
                       std::int32_t cluster)
    : death_(condensed.deaths[cluster]), highest_(std::nextafter(condensed.births[cluster], 0.0)) {
  // Every row is in the root at its birth, so that height would leave no noise.
  if (cluster == 0) {
    highest_ = options.cluster_selection_epsilon > 0 ? options.cluster_selection_epsilon : death_;
  }
}

DensityClusters select_clusters(CondensedTree condensed, const SelectionOptions& options) {
  const std::vector<std::int32_t> chosen = choose(condensed, options);
  const std::vector<double> peaks = peak_heights(condensed);
  std::vector<Membership> memberships;
  memberships.reserve(chosen.size());
  for (const std::int32_t cluster : chosen) {
    memberships.emplace_back(condensed, options, std::max(cluster, 0));
  }

  const std::size_t rows = condensed.row_heights.size();
  DensityClusters result;
  result.labels = result_vector<std::int64_t>(rows);
  result.probabilities = result_vector<double>(rows);
  result.outlier_scores = result_vector<double>(rows);
  std::vector<std::int32_t> labels(chosen.size(), kNoise);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int32_t last = condensed.row_clusters[row];
    const double height = condensed.row_heights[row];
    result.outlier_scores[row] = 1.0 - Membership::relative_density(height, peaks[last]);
    result.labels[row] = kNoise;
    if (chosen[last] == kNoCluster || !memberships[last].admits(height)) continue;

    std::int32_t& label = labels[chosen[last]];
    if (label == kNoise) {
      label = static_cast<std::int32_t>(result.selected.size());
      result.selected.push_back(chosen[last]);
    }
    result.labels[row] = label;
    result.probabilities[row] = memberships[last].probability(height);
  }
  result.condensed = std::move(condensed);
  result.selection = options;
  return result;
}

}  // namespace lowdist
