#include "lowdist/spanning_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "linkage/boruvka.h"
#include "linkage/graph_tree.h"
#include "linkage/hamming_groups.h"
#include "linkage/lattice.h"
#include "linkage/raw_tree.h"
#include "linkage/tree_options.h"
#include "neighbors/gpu.h"

namespace lowdist {
namespace {

using neighbors::DistinctRows;
using neighbors::Space;

/// Below this, eps would be lost in rounding; above the other, it gains nothing more.
constexpr double kLeastUsefulEps = 1e-4;
constexpr double kMostUsefulEps = 100.0;
/// The share of eps that is held back, once from the search and once from the bounds, for rounding.
constexpr double kEpsMargin = 1e-6;

/// Rows squared times columns, below which a tree takes about 0.2 ms.
constexpr std::size_t kTinyWork = std::size_t{1} << 22;

RawTree connect_originals(const Space& space, const DistinctRows& distinct,
                          const SpanningTreeOptions& options, std::span<const double> given_cores,
                          Executor& executor) {
  const std::size_t rows = space.points().count;
  const auto min_samples = static_cast<std::size_t>(options.min_samples);
  const std::span<const Id> originals = distinct.originals();
  RawTree tree{Buffer<PackedEdge>(rows - 1), {}, 0.0};
  const std::span<PackedEdge> edges = tree.edges.slice(0, originals.size() - 1);
  const bool may_look_up =
      min_samples == 1 && given_cores.empty() && options.run.search == Search::automatic;
  if (may_look_up && lattice::connect_by_steps(space, originals, edges, options.run, executor)) {
    return tree;
  }
  if (options.method == TreeMethod::graph) {
    if (auto rough = graph_tree(space, distinct, options, executor)) return std::move(*rough);
  }
  if (may_look_up && options.metric == Metric::hamming &&
      hamming::connect_by_groups(space.points(), originals, space.columns(), edges, executor)) {
    return tree;
  }
  const auto index = neighbors::build_index(space, originals, boruvka::list_length(min_samples),
                                            options.run, executor);

  const Slack slack = index->gains_from_slack() ? slack_for(space, options.eps) : Slack{};
  boruvka::Candidates candidates =
      boruvka::find_candidates(*index, distinct, min_samples, given_cores, slack.keys, executor);

  tree.eps = slack.eps;
  boruvka::connect(*index, candidates, edges, executor);
  tree.cores = candidates.cores_by_row(*index, rows, executor);
  return tree;
}

/// Each copy joins its original at the least weight that it can have.
void attach_copies(const DistinctRows& distinct, RawTree& tree, Executor& executor) {
  const std::size_t first = distinct.originals().size() - 1;
  executor.select(
      tree.edges.size() + 1, [&](std::size_t row) { return distinct.original_of(row) != row; },
      [&](std::size_t row, std::size_t rank) {
        const Id original = distinct.original_of(row);
        const double weight = tree.cores.empty() ? 0.0 : tree.cores[original];
        tree.edges[first + rank] = pack_edge(weight, original, static_cast<Id>(row));
      });
}

/// Fills in the edges and the certificate. With eps, every pair's distance is at least its merge
/// height over 1 + eps, so the same holds for the minimum tree's heights.
void report(const Space& space, const RawTree& raw, SpanningTree& tree, Executor& executor) {
  const std::size_t count = raw.edges.size();
  executor.for_each(2, count > kLightBlock ? 1 : 2, [&](std::size_t part) {
    if (part == 0) tree.edges = result_vector<Edge>(count);
    if (part == 1) tree.weights = result_vector<double>(count);
    if (part == 1) tree.lower_weights = result_vector<double>(count);
  });
  struct Totals {
    double cost = 0.0;
    double lower_bound = 0.0;
    double ratio = 1.0;
  };
  std::vector<Totals> blocks(divide_up(count, kLightBlock));
  executor.for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
    Totals totals;
    for (std::size_t rank = begin; rank < end; ++rank) {
      const auto [ends, key] = raw.edges[rank];
      const double weight = space.distance(std::bit_cast<double>(key));
      const double lower = weight <= tree.exact_above ? 0.0 : weight / (1.0 + raw.eps);
      tree.edges[rank] = {static_cast<Id>(ends >> 32), static_cast<Id>(ends)};
      totals.cost += tree.weights[rank] = weight;
      totals.lower_bound += tree.lower_weights[rank] = lower;
      if (lower < weight) totals.ratio = std::max(totals.ratio, weight / lower);
    }
    blocks[begin / kLightBlock] = totals;
  });
  for (const Totals& totals : blocks) {
    tree.cost += totals.cost;
    tree.lower_bound += totals.lower_bound;
    tree.ratio = std::max(tree.ratio, totals.ratio);
  }
  if (std::isinf(tree.cost)) fail("X has a tree too long for float64. Scale the data down");
  tree.exact = tree.ratio == 1.0;
}

void check_method(const SpanningTreeOptions& options) {
  if (options.method == TreeMethod::graph && options.eps > 0.0) {
    fail("eps bounds every merge, which method \"graph\" cannot. Choose one of the two");
  }
  if (options.method == TreeMethod::graph && options.run.device == Device::cuda) {
    fail(R"(method "graph" cannot run on device "cuda", where the exact tree is faster)");
  }
  if (!options.exact_above) return;
  if (options.method != TreeMethod::graph) fail("exact_above is for method \"graph\"");
  if (!(*options.exact_above >= 0.0))
    fail("exact_above must be 0 or more, but it is {}", *options.exact_above);
}

}  // namespace

TreeMethod parse_tree_method(std::string_view name) {
  if (name == "exact") return TreeMethod::exact;
  if (name == "graph") return TreeMethod::graph;
  fail(R"(method must be "exact" or "graph", but it is "{}")", name);
}

Slack slack_for(const Space& space, double eps) {
  if (eps < kLeastUsefulEps) return {};
  eps = std::min(eps, kMostUsefulEps);
  const double keys = space.key_factor(1.0 + eps * (1.0 - 2.0 * kEpsMargin));
  return keys > 1.0 ? Slack{keys, eps * (1.0 - kEpsMargin)} : Slack{};
}

RawTree raw_tree(const Space& space, const DistinctRows& distinct,
                 const SpanningTreeOptions& options, std::span<const double> given_cores,
                 Executor& executor) {
  RawTree raw = connect_originals(space, distinct, options, given_cores, executor);
  executor.stage("sorting the merges");
  if (distinct.has_copies()) attach_copies(distinct, raw, executor);
  kernels::sort(raw.edges, executor);
  return raw;
}

SpanningTree spanning_tree(PointsView points, const SpanningTreeOptions& options) {
  Executor executor(neighbors::host_side(options.run));
  const auto host_points = neighbors::on_host(points, options.run, executor);
  const Space space(host_points.view, std::nullopt, options.metric, executor);
  check_tree_options(options.eps, options.min_samples, points.rows());
  check_method(options);
  if (points.rows() * points.columns() < kTinyWork / points.rows()) executor.use_one_thread();
  DistinctRows distinct(space.points(), executor);
  if (options.min_samples > 1) distinct.link_copies();

  const RawTree raw = raw_tree(space, distinct, options, {}, executor);
  SpanningTree tree;
  tree.metric = options.metric;
  tree.eps = options.eps;
  tree.min_samples = options.min_samples;
  tree.exact_above = space.distance(raw.exact_above);
  report(space, raw, tree, executor);
  if (options.min_samples > 1) {
    tree.core_distances = result_vector<double>(points.rows());
    executor.for_each(points.rows(), kLightBlock, [&](std::size_t row) {
      tree.core_distances[row] = space.distance(raw.cores[distinct.original_of(row)]);
    });
  }
  return tree;
}

}  // namespace lowdist
