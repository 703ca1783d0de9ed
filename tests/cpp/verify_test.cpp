#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numeric>

#include "core/random.h"
#include "lowdist/spanning_tree.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::PointSet;
using testing::HasSubstr;

std::string verdict(const SpanningTree& tree, const PointSet& set, const VerifyOptions& options) {
  return inputs::error_of([&] { verify(tree, set.view(), options); });
}

/// A tree with true weights and consistent totals, which claims to be within 1 + eps.
SpanningTree claim(SpanningTree tree, const std::vector<Edge>& edges, const oracle::Table& weights,
                   double eps) {
  tree.edges = edges;
  std::ranges::sort(tree.edges, {}, [&](Edge edge) { return weights[edge.from][edge.to]; });
  for (std::size_t rank = 0; rank < edges.size(); ++rank) {
    tree.weights[rank] = weights[tree.edges[rank].from][tree.edges[rank].to];
    tree.lower_weights[rank] = tree.weights[rank] / (1.0 + eps);
  }
  tree.cost = std::accumulate(tree.weights.begin(), tree.weights.end(), 0.0);
  tree.lower_bound = tree.cost / (1.0 + eps);
  tree.ratio = 1.0 + eps;
  tree.eps = eps;
  tree.exact = eps == 0.0;
  return tree;
}

bool merges_in_time(const SpanningTree& tree, const oracle::Table& weights) {
  const oracle::Table merges = oracle::merge_heights(tree);
  for (std::size_t row = 0; row < weights.size(); ++row) {
    for (std::size_t other = 0; other < row; ++other) {
      if (merges[row][other] > (1.0 + tree.eps) * weights[row][other] * (1.0 + 1e-9)) return false;
    }
  }
  return true;
}

TEST(Verify, AcceptsExactlyTheTreesThatKeepTheirPromise) {
  std::array<int, 2> outcomes{};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed, 0);
    const Metric metric = inputs::kMetrics[seed % 6];
    const bool on_grid = metric == Metric::hamming || (seed % 4 == 0 && metric != Metric::cosine);
    const std::size_t columns = metric == Metric::haversine ? 2 : 3;
    const PointSet set =
        on_grid ? inputs::grid(40, columns, 4, seed) : inputs::gaussian(40, columns, seed);
    const std::int64_t min_samples = seed % 5 == 0 ? 3 : 1;
    const oracle::Table weights =
        oracle::mutual_reachability(oracle::distances(set.view(), set.view(), metric), min_samples);

    // The best tree once one of the minimum tree's edges is barred.
    const SpanningTree least = spanning_tree(set.view(), {metric, 0.0, min_samples});
    oracle::Table barred = weights;
    const Edge edge = least.edges[random.below(least.edges.size())];
    barred[edge.from][edge.to] = 1e300;
    const SpanningTree tree = claim(least, oracle::kruskal_edges(barred, barred), weights,
                                    random.below(2) == 0 ? 0.0 : 0.2);

    const bool kept = merges_in_time(tree, weights);
    ++outcomes[kept ? 1 : 0];
    const auto expected = HasSubstr(kept ? "no error" : "does not join them");
    EXPECT_THAT(verdict(tree, set, {.brute = true}), expected) << seed;
    for (const Search search : inputs::searches(metric, columns)) {
      EXPECT_THAT(verdict(tree, set, {.run = {.search = search}}), expected) << seed;
    }
  }
  EXPECT_GT(outcomes[0], 60);
  EXPECT_GT(outcomes[1], 60);
}

TEST(Verify, RejectsEachTamperedField) {
  const PointSet set = inputs::gaussian(60, 3);
  const SpanningTree honest = spanning_tree(set.view(), {.min_samples = 3});
  const auto expect_rejected = [&](const char* cause, const auto& tamper) {
    SpanningTree tree = honest;
    tamper(tree);
    EXPECT_THAT(verdict(tree, set, {.brute = false}), HasSubstr(cause));
    EXPECT_THAT(verdict(tree, set, {.brute = true}), HasSubstr(cause));
  };
  expect_rejected("no error", [](auto&) {});
  expect_rejected("cost", [](auto& tree) { tree.cost *= 0.999; });
  expect_rejected("lower_bound", [](auto& tree) { tree.lower_bound *= 1.001; });
  expect_rejected("ratio", [](auto& tree) { tree.ratio = 0.5; });
  expect_rejected(
      "ratio", [](auto& tree) { tree.lower_bound -= std::exchange(tree.lower_weights[0], 0.0); });
  expect_rejected("lower weight", [](auto& tree) { tree.lower_weights[5] *= 2.0; });
  expect_rejected("lower weights", [](auto& tree) { tree.lower_weights.pop_back(); });
  expect_rejected("cycle", [](auto& tree) { tree.edges[1] = tree.edges[0]; });
  expect_rejected("the rows are 0 to 59", [](auto& tree) { tree.edges[9].to = 60; });
  expect_rejected("the rows are 0 to 59", [](auto& tree) { tree.edges[9].from = -1; });
  expect_rejected("ascend", [](auto& tree) { tree.weights[9] = std::nan(""); });
  expect_rejected("59 rows", [](auto& tree) { tree.edges.pop_back(); });
  expect_rejected("core distance", [](auto& tree) { tree.core_distances[4] *= 1.001; });
  expect_rejected("core distance", [](auto& tree) { tree.min_samples = 4; });
  expect_rejected("core distance", [](auto& tree) { tree.metric = Metric::manhattan; });
  expect_rejected("has weight", [](auto& tree) { std::swap(tree.edges[3], tree.edges[50]); });
}

}  // namespace
}  // namespace lowdist
