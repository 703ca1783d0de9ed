#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "distributed/methods.h"
#include "linkage/tree_options.h"

namespace lowdist::distributed {
namespace {

constexpr std::array<std::string_view, 4> kMethodNames = {"auto", "guests", "pairs", "quadtree"};

/// Above this, so many rows are guests that pairs cost no more.
constexpr std::size_t kMostGuestColumns = 5;

/// Turns keys into lengths.
struct MeasureEdges {
  Geometry geometry;
  Block example;

  auto fields() { return std::tie(geometry, example); }

  void operator()(Task& task) const {
    auto forest = task.inbox.one<Forest>();
    const neighbors::Space space = geometry.open(example, task.executor);
    for (LocalEdge& edge : forest.edges) {
      edge.key = edge.weight;
      edge.weight = space.distance(edge.key);
    }
    if (!std::is_sorted(forest.edges.begin(), forest.edges.end())) {
      std::sort(forest.edges.begin(), forest.edges.end());
    }
    task.emit(forest);
  }
};

struct Tally {
  double cost;
  std::size_t edges;
  Effort effort;
};

struct TallyEdges {
  void operator()(Task& task) const {
    const auto forest = task.inbox.one<Forest>();
    long double cost = 0.0;
    for (const LocalEdge& edge : forest.edges) cost += edge.weight;
    task.emit(Tally{static_cast<double>(cost), forest.edges.size(), forest.effort});
    std::vector<Link> longest;
    for (const LocalEdge& edge :
         std::span(forest.edges).last(std::min(kLongestListed, forest.edges.size()))) {
      longest.push_back(forest.link(edge));
    }
    task.emit(longest);
  }
};

struct ListEdges {
  void operator()(Task& task) const {
    const auto forest = task.inbox.one<Forest>();
    Columns table;
    for (const LocalEdge& edge : forest.edges) {
      table.first.push_back(forest.ids[edge.low]);
      table.second.push_back(forest.ids[edge.high]);
      table.values.push_back(edge.weight);
    }
    task.emit_table(table);
  }
};

void check_method(const TreeOptions& options) {
  if (options.method == TreeMethod::guests && options.metric == Metric::hamming) {
    fail(R"(method "guests" does not take Hamming distance. Use "pairs")");
  }
  if (options.method != TreeMethod::quadtree) {
    if (options.net_size > 0) fail(R"(net_size is for method "quadtree")");
    return;
  }
  if (options.metric == Metric::cosine || options.metric == Metric::haversine) {
    fail(R"(method "quadtree" does not take {} distance. Use "auto")", metric_name(options.metric));
  }
  if (options.min_samples > 1) fail(R"(method "quadtree" does not take min_samples. Use "auto")");
  if (options.net_size > 0 && options.eps > 0.0) fail("give either eps or net_size, and not both");
}

TreeMethod choose_method(const TreeOptions& options, const Survey& survey) {
  if (options.method == TreeMethod::automatic) {
    const bool is_low = options.metric != Metric::hamming && survey.columns <= kMostGuestColumns;
    return is_low ? TreeMethod::guests : TreeMethod::pairs;
  }
  if (options.method != TreeMethod::pairs && survey.columns > kMostSpatialColumns) {
    fail(R"(method "{}" takes at most {} columns, but the data has {}. Use "pairs")",
         tree_method_name(options.method), kMostSpatialColumns, survey.columns);
  }
  return options.method;
}

Joined connect(const TreeJob& job, TreeMethod method) {
  if (method == TreeMethod::guests) return connect_by_guests(job);
  if (method == TreeMethod::pairs || job.survey.rows == 1) return connect_by_pairs(job);
  return job.options.metric == Metric::hamming ? connect_by_subsets(job)
                                               : connect_by_quadtrees(job);
}

void summarize(Cluster& cluster, Tree& tree) {
  const Collected reports(cluster, apply(cluster, TallyEdges{}, {tree.pieces}));
  std::size_t edges = 0;
  for (const Tally& tally : reports->all<Tally>()) {
    tree.cost += tally.cost;
    edges += tally.edges;
    tree.ratio = std::max(tree.ratio, 1.0 + tally.effort.eps);
    tree.largest_task = std::max(tree.largest_task, tally.effort.points);
    tree.guests += tally.effort.guests;
  }
  if (edges + 1 != tree.rows) {
    fail("the data changed while it was read: {} rows got {} edges. Write it to a table first",
         tree.rows, edges);
  }
  if (std::isinf(tree.cost)) fail("the data has a tree too long for float64. Scale it down");
  if (tree.cost == 0.0) tree.ratio = 1.0;
  tree.exact = tree.ratio == 1.0;
  tree.lower_bound = tree.cost / tree.ratio;
  tree.longest = reports->joined<Link>();
  std::sort(tree.longest.rbegin(), tree.longest.rend());
  tree.longest.resize(std::min(edges, kLongestListed));
}

}  // namespace

TreeMethod parse_tree_method(std::string_view name) {
  const auto* found = std::ranges::find(kMethodNames, name);
  if (found == kMethodNames.end()) {
    fail(R"(method must be "auto", "guests", "pairs" or "quadtree", but it is "{}")", name);
  }
  return static_cast<TreeMethod>(found - kMethodNames.begin());
}

std::string_view tree_method_name(TreeMethod method) {
  return kMethodNames.at(static_cast<std::size_t>(method));
}

Tree spanning_tree(Cluster& cluster, Data input, const TreeOptions& options) {
  check_method(options);
  Executor executor(options.run);
  const TreeJob job{{cluster, input, options.metric, options.shares, options.run, executor},
                    options};
  const Survey& data = job.survey;
  check_tree_options(options.eps, options.min_samples, data.rows);
  Tree tree;
  tree.rows = data.rows;
  tree.columns = data.columns;
  tree.method = choose_method(options, data);
  const Joined joined = connect(job, tree.method);
  MeasureEdges measure{data.geometry, {}};
  measure.example.add(data.sample, 0);
  tree.pieces = apply(cluster, measure, {joined.forests});
  executor.stage("adding up the edges");
  summarize(cluster, tree);
  return tree;
}

Data edges(Cluster& cluster, const Tree& tree) {
  return apply(cluster, ListEdges{}, {tree.pieces});
}

}  // namespace lowdist::distributed
