#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/basics.h"
#include "core/fail.h"
#include "core/union_find.h"
#include "linkage/cluster_selection.h"
#include "linkage/condensed_tree.h"
#include "lowdist/hdbscan.h"

namespace lowdist {
namespace {

/// Follows the tree up one height at a time, and holds the condensed tree's claims against the
/// groups that it sees. It shares no logic with `condense`.
class LevelChecker {
 public:
  LevelChecker(const CondensedTree& claims, std::int64_t min_cluster_size)
      : claims_(claims),
        min_size_(std::min(min_cluster_size, claims.sizes[0])),
        sets_(claims.row_heights.size()),
        groups_(claims.row_heights.size()),
        formed_(claims.parents.size()) {}

  void check_level(std::span<const Edge> edges, double height) {
    parts_.clear();
    for (const Edge& edge : edges) {
      for (const Id root : {find(edge.from), find(edge.to)}) {
        parts_.push_back({.root = root, .group = groups_[root]});
      }
    }
    for (const Edge& edge : edges) sets_.join(find(edge.from), find(edge.to));
    for (Part& part : parts_) part.new_root = find(part.root);

    std::ranges::sort(parts_, {},
                      [](const Part& part) { return std::tie(part.new_root, part.root); });
    const auto same = [](const Part& a, const Part& b) { return a.root == b.root; };
    parts_.erase(std::unique(parts_.begin(), parts_.end(), same), parts_.end());
    for (auto first = parts_.begin(); first != parts_.end();) {
      const auto last = std::find_if(
          first, parts_.end(), [&](const Part& part) { return part.new_root != first->new_root; });
      groups_[first->new_root] = check_merge({first, last}, height);
      first = last;
    }
  }

  void check_complete() {
    if (groups_[find(0)].cluster != 0 || std::ranges::count(formed_, false) > 0) {
      fail("the condensed tree has a cluster that the tree does not");
    }
  }

 private:
  struct Group {
    std::int64_t size = 1;
    std::int32_t cluster = kNoCluster;
  };

  struct Part {
    Id root = 0;
    Id new_root = 0;
    Group group;
  };

  Id find(std::int64_t row) { return sets_.find(static_cast<Id>(row)); }

  Group check_merge(std::span<const Part> parts, double height) {
    const auto require = [&](bool holds, const Part& part) {
      if (holds) return;
      fail("the condensed tree is wrong about the merge of row {} at height {}", part.root, height);
    };
    Group merged{.size = 0};
    for (const Part& part : parts) merged.size += part.group.size;

    // The rows of a small group leave together, so from now on one of them stands for all.
    if (merged.size < min_size_) {
      const auto fate = [&](const Part& part) {
        return std::tie(claims_.row_clusters[part.root], claims_.row_heights[part.root]);
      };
      for (const Part& part : parts) require(fate(part) == fate(parts[0]), part);
      return merged;
    }

    const auto large = std::ranges::count_if(
        parts, [](const Part& part) { return part.group.cluster != kNoCluster; });
    for (const Part& part : parts) {
      std::int32_t cluster = part.group.cluster;
      if (cluster == kNoCluster) {
        require(claims_.row_heights[part.root] == height, part);
        cluster = claims_.row_clusters[part.root];
      } else if (large > 1) {
        require(cluster != 0 && claims_.births[cluster] == height, part);
        require(claims_.sizes[cluster] == part.group.size, part);
        cluster = claims_.parents[cluster];
      }
      require(merged.cluster == kNoCluster || merged.cluster == cluster, part);
      merged.cluster = cluster;
    }
    if (large != 1) {
      require(!formed_[merged.cluster] && claims_.deaths[merged.cluster] == height, parts[0]);
      formed_[merged.cluster] = true;
    }
    return merged;
  }

  const CondensedTree& claims_;
  std::int64_t min_size_;
  UnionFind sets_;
  std::vector<Group> groups_;
  std::vector<bool> formed_;
  std::vector<Part> parts_;
};

void check_levels(const SpanningTree& tree, const DensityClusters& clusters) {
  if (tree.edges.empty()) return;
  LevelChecker checker(clusters.condensed, clusters.selection.min_cluster_size);
  for (std::size_t first = 0, last = 0; first < tree.edges.size(); first = last) {
    while (last < tree.edges.size() && tree.weights[last] == tree.weights[first]) ++last;
    checker.check_level(std::span(tree.edges).subspan(first, last - first), tree.weights[first]);
  }
  checker.check_complete();
}

/// Adds up each stability row by row, as it is defined.
void check_stabilities(const CondensedTree& claims) {
  const auto density = [&](double height) {
    return height > 0 ? static_cast<long double>(claims.unit) / height
                      : std::numeric_limits<long double>::infinity();
  };
  std::vector<long double> at_leaving(claims.parents.size());
  for (std::size_t row = 0; row < claims.row_heights.size(); ++row) {
    at_leaving[claims.row_clusters[row]] += density(claims.row_heights[row]);
  }
  for (std::size_t c = 1; c < at_leaving.size(); ++c) {
    at_leaving[claims.parents[c]] += claims.sizes[c] * density(claims.births[c]);
  }
  for (std::size_t c = 0; c < at_leaving.size(); ++c) {
    const long double stability = at_leaving[c] - claims.sizes[c] * density(claims.births[c]);
    const double claim = claims.stabilities[c];
    const bool close =
        std::isfinite(at_leaving[c]) && std::abs(claim - stability) <= 1e-9L * at_leaving[c];
    if (!close && claim != static_cast<double>(stability)) {
      fail("cluster {} of the condensed tree has stability {}, not {}", c,
           static_cast<double>(stability), claim);
    }
  }
}

template <class T>
void check_rows(std::string_view name, const std::vector<T>& claimed, const std::vector<T>& right) {
  const auto [claim, truth] = std::ranges::mismatch(claimed, right);
  if (claim == claimed.end()) return;
  fail("{}, row {}: the tree gives {}, not {}", name, claim - claimed.begin(), *truth, *claim);
}

}  // namespace

void verify(const Hdbscan& result, PointsView points, const VerifyOptions& options) {
  const DensityClusters& clusters = result.clusters;
  check_selection(clusters.selection);
  verify(result.tree, points, options);
  check_shape(clusters, points.rows());
  check_levels(result.tree, clusters);
  check_stabilities(clusters.condensed);

  const DensityClusters right = select_clusters(clusters.condensed, clusters.selection);
  check_rows("labels", clusters.labels, right.labels);
  check_rows("probabilities", clusters.probabilities, right.probabilities);
  check_rows("outlier_scores", clusters.outlier_scores, right.outlier_scores);
  if (clusters.selected != right.selected) fail("selected does not name the labels' clusters");
}

}  // namespace lowdist
