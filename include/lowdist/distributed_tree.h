#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "lowdist/cluster.h"
#include "lowdist/metric.h"

namespace lowdist::distributed {

enum class TreeMethod {
  automatic,  ///< Guests up to five columns, and pairs for more or for Hamming distance.
  guests,     ///< Each row goes to one cell of space, and few visit another.
  pairs,      ///< Each pair of rows meets in some task.
  /// Yaroslavtsev and Vadapalli (2018): nets passed up shifted quadtrees, or for Hamming distance
  /// their exact algorithm, which groups the rows by each subset of the columns.
  quadtree,
};

/// Reads "auto", "guests", "pairs" or "quadtree".
[[nodiscard]] TreeMethod parse_tree_method(std::string_view name);

[[nodiscard]] std::string_view tree_method_name(TreeMethod method);

struct TreeOptions {
  Metric metric = Metric::euclidean;
  /// Lets each pair of rows merge at up to (1 + eps) times its distance.
  double eps = 0.0;
  /// Above 1, distances are mutual reachability.
  std::int64_t min_samples = 1;
  TreeMethod method = TreeMethod::automatic;
  /// A task holds about one row in this many. Zero chooses from the size, the slots and the memory.
  std::size_t shares = 0;
  /// The most points that a quadtree's cell passes up. Zero follows `eps`, or is 4,096 without it.
  std::size_t net_size = 0;
  /// `memory` is what one task, or the driver, may use.
  RunOptions run = {};
};

/// An edge between two ids. Edges are totally ordered, and `key` settles equal weights.
struct Link {
  double weight = 0.0;
  double key = 0.0;
  std::int64_t low = 0;
  std::int64_t high = 0;

  friend bool operator<(const Link& x, const Link& y) {
    return std::tie(x.weight, x.key, x.low, x.high) < std::tie(y.weight, y.key, y.low, y.high);
  }
};

/// A spanning tree whose edges stay on the cluster.
struct Tree {
  Data pieces = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  double cost = 0.0;
  double lower_bound = 0.0;  ///< No spanning tree costs less.
  /// Every pair of rows merges at no more than this many times its distance.
  double ratio = 1.0;
  bool exact = true;
  TreeMethod method = TreeMethod::automatic;
  std::vector<Link> longest;     ///< Up to 1,024 edges, the longest first.
  std::size_t largest_task = 0;  ///< The most points that one task held.
  std::size_t guests = 0;        ///< How many times a row went on to another cell.
};

/// Connects the rows of `input`, which holds messages from `pack_rows` and should be kept.
///
/// An exact tree has the heights of the one-machine tree. It has its edges too, with the rows in
/// the order of their ids, unless equal rows were split among cells. Throws Error, naming the id,
/// for a repeated id or a row that the metric cannot take.
[[nodiscard]] Tree spanning_tree(Cluster& cluster, Data input, const TreeOptions& options = {});

/// A table of the lower id, the higher id and the weight.
[[nodiscard]] Data edges(Cluster& cluster, const Tree& tree);

/// Up to `most_ordered` clusters are numbered in the order of their lowest ids, and have their
/// sizes. More are numbered part by part, so that the driver need not see each.
inline constexpr std::size_t kMostOrderedClusters = std::size_t{1} << 22;

struct Cut {
  Data labels = 0;  ///< A table of each id and its cluster, from 0.
  std::size_t clusters = 0;
  std::vector<std::int64_t> sizes;
  /// The last merge made and the first one left out are equally high, so other cuts are as good.
  bool tied = false;
  double height = 0.0;  ///< Of the last merge made, for `cut_into`.
};

/// Exactly `clusters` clusters, by leaving out the highest merges.
[[nodiscard]] Cut cut_into(Cluster& cluster, const Tree& tree, std::int64_t clusters,
                           std::size_t most_ordered = kMostOrderedClusters);

/// The clusters made by all merges at heights up to and including `distance`.
[[nodiscard]] Cut cut_at(Cluster& cluster, const Tree& tree, double distance,
                         std::size_t most_ordered = kMostOrderedClusters);

}  // namespace lowdist::distributed
