#include "linkage/condensed_tree.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "core/basics.h"
#include "core/buffer.h"
#include "core/fail.h"
#include "linkage/merges.h"

namespace lowdist {
namespace {

constexpr std::size_t kLookAhead = 16;

/// A node of the condensed tree that results from taking edges one by one, tied or not.
struct Branch {
  double height = 0.0;  ///< Where it forms, from two small groups or from two branches.
  std::int32_t parent = kNoCluster;
};

/// The rows that one edge brings into a branch.
struct Arrival {
  std::int32_t branch;
  std::int32_t rows;
};

/// Replays the merges from the lowest up. Rows are united only while their group is too small to
/// be a cluster. The group is then frozen, so its root keeps the edge and branch of its arrival,
/// and all later merges happen among the far fewer branches, which stay in cache.
class BranchForest {
 public:
  BranchForest(TreeView tree, std::int32_t min_size)
      : min_size_(min_size),
        slots_(tree.edges.size() + 1, {-1, kNoCluster}),
        arrivals_(tree.edges.size()) {
    const std::size_t count = tree.edges.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (i + 2 * kLookAhead < count) {
        const Edge far = tree.edges[i + 2 * kLookAhead];
        const Edge near = tree.edges[i + kLookAhead];
        __builtin_prefetch(&slots_[far.from]);
        __builtin_prefetch(&slots_[far.to]);
        __builtin_prefetch(&slots_[std::max(slots_[near.from].link, 0)]);
        __builtin_prefetch(&slots_[std::max(slots_[near.to].link, 0)]);
      }
      arrivals_[i] = merge(tree.edges[i], static_cast<std::int32_t>(i), tree.weights[i]);
    }
  }

  /// Children precede parents, so the root is last.
  [[nodiscard]] std::span<const Branch> branches() const { return branches_; }
  [[nodiscard]] Arrival arrival(std::size_t edge) const { return arrivals_[edge]; }

  /// The branch that `row` first belongs to, and the edge that brings it there.
  [[nodiscard]] std::pair<std::int32_t, std::int32_t> entry(std::size_t row) const {
    const Slot root = slots_[group(static_cast<std::int64_t>(row))];
    return {root.branch, ~root.link};
  }

 private:
  struct Slot {
    /// Another row of the group. At a root: minus the size or, once frozen, the edge's complement.
    std::int32_t link;
    std::int32_t branch;  ///< kNoCluster, except at a frozen root.
  };

  /// Groups are small and united by size, so paths are too short to be worth compressing.
  [[nodiscard]] std::int32_t group(std::int64_t row) const {
    while (slots_[row].link >= 0) row = slots_[row].link;
    return static_cast<std::int32_t>(row);
  }

  std::int32_t top(std::int32_t branch) {
    while (tops_[branch] != branch) branch = tops_[branch] = tops_[tops_[branch]];
    return branch;
  }

  std::int32_t new_branch(double height) {
    branches_.push_back({.height = height});
    return tops_.emplace_back(static_cast<std::int32_t>(tops_.size()));
  }

  Arrival merge(Edge edge, std::int32_t index, double height) {
    std::int32_t a = group(edge.from);
    std::int32_t b = group(edge.to);
    if (slots_[a].branch < slots_[b].branch) std::swap(a, b);

    if (slots_[b].branch != kNoCluster) {
      join_branches(top(slots_[a].branch), top(slots_[b].branch), height);
      return {kNoCluster, 0};
    }
    if (slots_[a].branch != kNoCluster) return freeze(b, top(slots_[a].branch), index);

    require_distinct(a, b);
    if (slots_[a].link > slots_[b].link) std::swap(a, b);
    slots_[a].link += std::exchange(slots_[b].link, a);
    if (-slots_[a].link < min_size_) return {kNoCluster, 0};
    return freeze(a, new_branch(height), index);
  }

  Arrival freeze(std::int32_t root, std::int32_t branch, std::int32_t edge) {
    return {branch, -std::exchange(slots_[root], {.link = ~edge, .branch = branch}).link};
  }

  void join_branches(std::int32_t a, std::int32_t b, double height) {
    require_distinct(a, b);
    const std::int32_t parent = new_branch(height);
    branches_[a].parent = branches_[b].parent = tops_[a] = tops_[b] = parent;
  }

  static void require_distinct(std::int32_t a, std::int32_t b) {
    if (a == b) fail("the tree's edges form a cycle");
  }

  std::int32_t min_size_;
  Buffer<Slot> slots_;
  Buffer<Arrival> arrivals_;
  std::vector<Branch> branches_;
  std::vector<std::int32_t> tops_;
};

/// The cluster that a branch is part of below the height at which the branch ends, and at it.
struct Owner {
  double end = kInfinity;
  std::int32_t below = 0;
  std::int32_t at_end = 0;

  [[nodiscard]] std::int32_t at(double height) const { return height < end ? below : at_end; }
};

/// Removes every trace of the order of tied edges, and fills in parents, births and deaths.
/// A branch that ends at the height where it forms never exists, and one that is then left without
/// a sibling continues its parent.
std::vector<Owner> contract_ties(std::span<const Branch> branches, CondensedTree& condensed) {
  const auto root = static_cast<std::int32_t>(branches.size()) - 1;
  const auto lasts = [&](std::int32_t b) {
    return branches[b].height < branches[branches[b].parent].height;
  };

  std::vector<std::int32_t> lasting(branches.size(), root);  // Itself, or the nearest above it.
  std::vector<std::int32_t> children(branches.size(), 0);
  for (std::int32_t b = root - 1; b >= 0; --b) {
    const std::int32_t above = lasting[branches[b].parent];
    lasting[b] = lasts(b) ? b : above;
    if (lasts(b)) ++children[above];
  }

  condensed.parents = {kNoCluster};
  condensed.births = {kInfinity};
  condensed.deaths = {branches[root].height};
  std::vector<Owner> owners(branches.size());
  for (std::int32_t b = root - 1; b >= 0; --b) {
    const auto [height, parent] = branches[b];
    const std::int32_t above = owners[parent].below;
    owners[b] = {.end = branches[parent].height, .below = above, .at_end = above};
    if (!lasts(b)) continue;
    if (children[lasting[parent]] == 1) {
      condensed.deaths[above] = height;
    } else {
      owners[b].below = static_cast<std::int32_t>(condensed.parents.size());
      condensed.parents.push_back(above);
      condensed.births.push_back(owners[b].end);
      condensed.deaths.push_back(height);
    }
  }
  return owners;
}

/// A power of two that keeps `unit / height`, and sums of such, far from overflow and underflow.
double density_unit(std::span<const double> heights) {
  constexpr int kSafeExponent = 900;
  const auto first = std::ranges::upper_bound(heights, 0.0);
  if (first == heights.end()) return 1.0;
  const int low = std::ilogb(*first);
  const int high = std::ilogb(heights.back());
  return low > -kSafeExponent && high < kSafeExponent ? 1.0 : std::ldexp(1.0, (low + high) / 2);
}

/// The area under a count of rows, as density falls. Steps of no width add nothing, so the sum has
/// the same terms in the same order however ties are broken, and never takes inf - inf.
struct Mass {
  double area = 0.0;
  double density = 0.0;
  std::int64_t rows = 0;

  void fall_to(double lower) {
    if (lower < density) area += static_cast<double>(rows) * (density - lower);
    density = lower;
  }
};

/// Fills in sizes and stabilities.
void weigh(std::span<const double> heights, const BranchForest& forest,
           std::span<const Owner> owners, CondensedTree& condensed) {
  const double unit = condensed.unit = density_unit(heights);
  const auto density = [&](double height) { return height > 0 ? unit / height : kInfinity; };
  const std::size_t count = condensed.parents.size();

  std::vector<Mass> own(count);  // Of the rows that pass to no child.
  for (std::size_t edge = 0; edge < heights.size(); ++edge) {
    const auto [branch, rows] = forest.arrival(edge);
    if (rows == 0) continue;
    Mass& mass = own[owners[branch].at(heights[edge])];
    mass.fall_to(density(heights[edge]));
    mass.rows += rows;
  }

  condensed.sizes.assign(count, 0);
  condensed.stabilities.resize(count);
  for (std::size_t c = count; c-- > 0;) {
    Mass passed_on{.density = density(condensed.deaths[c]), .rows = condensed.sizes[c]};
    if (passed_on.rows > 0) passed_on.fall_to(density(condensed.births[c]));
    own[c].fall_to(density(condensed.births[c]));
    condensed.stabilities[c] = own[c].area + passed_on.area;
    condensed.sizes[c] += own[c].rows;
    if (c > 0) condensed.sizes[condensed.parents[c]] += condensed.sizes[c];
  }
}

}  // namespace

CondensedTree condense(TreeView tree, std::int64_t min_cluster_size) {
  check_sorted_edges(tree);
  const std::size_t rows = tree.edges.size() + 1;
  if (rows == 1) {
    return {.parents = {kNoCluster},
            .sizes = {1},
            .births = {kInfinity},
            .deaths = {0.0},
            .stabilities = {kInfinity},
            .row_clusters = {0},
            .row_heights = {0.0}};
  }

  // The root exists even if it is too small.
  const auto min_size = std::min(min_cluster_size, static_cast<std::int64_t>(rows));
  const BranchForest forest(tree, static_cast<std::int32_t>(min_size));
  CondensedTree condensed;
  const std::vector<Owner> owners = contract_ties(forest.branches(), condensed);
  weigh(tree.weights, forest, owners, condensed);

  condensed.row_clusters = result_vector<std::int32_t>(rows);
  condensed.row_heights = result_vector<double>(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [branch, edge] = forest.entry(row);
    condensed.row_heights[row] = tree.weights[edge];
    condensed.row_clusters[row] = branch;
  }
  // Apart from the loop above, so that its cache misses overlap.
  for (std::size_t row = 0; row < rows; ++row) {
    std::int32_t& cluster = condensed.row_clusters[row];
    cluster = owners[cluster].at(condensed.row_heights[row]);
  }
  return condensed;
}

}  // namespace lowdist
