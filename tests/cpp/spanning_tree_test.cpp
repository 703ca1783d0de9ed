#include "lowdist/spanning_tree.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "linkage/hamming_groups.h"
#include "linkage/lattice.h"
#include "neighbors/distinct.h"
#include "neighbors/space.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::PointSet;
using testing::HasSubstr;

void expect_close(const std::vector<double>& found, const std::vector<double>& right,
                  Metric metric) {
  ASSERT_EQ(found.size(), right.size());
  for (std::size_t index = 0; index < right.size(); ++index) {
    ASSERT_NEAR(found[index], right[index], oracle::rounding(metric, right[index])) << index;
  }
}

void expect_minimum(const PointSet& set, Metric metric,
                    std::initializer_list<std::int64_t> samples) {
  const oracle::Table distances = oracle::distances(set.view(), set.view(), metric);
  for (const std::int64_t min_samples : samples) {
    const auto heights = oracle::prim_heights(oracle::mutual_reachability(distances, min_samples));
    for (const RunOptions& run : inputs::runs(metric, set.columns)) {
      SCOPED_TRACE(fmt::format("{}, {}, min_samples {}, {}", set.name, metric_name(metric),
                               min_samples, inputs::name_of(run)));
      const SpanningTree tree =
          spanning_tree(set.view(), {.metric = metric, .min_samples = min_samples, .run = run});
      expect_close(tree.weights, heights, metric);
      if (min_samples > 1) {
        expect_close(tree.core_distances, oracle::core_distances(distances, min_samples), metric);
      }
      EXPECT_TRUE(tree.exact);
      EXPECT_NO_THROW(verify(tree, set.view(), {.run = {.search = run.search}}));
    }
  }
}

class Tree : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(Tree);

TEST_P(Tree, HeightsEqualPrimsOnAwkwardInputs) {
  for (const Metric metric : inputs::kMetrics) {
    for (const auto& [rows, columns] : {std::pair{150, 2}, {133, 3}, {97, 7}, {70, 70}}) {
      for (const PointSet& set : inputs::awkward(rows, columns, metric)) {
        expect_minimum(set, metric, {1, 4});
      }
    }
  }
}

TEST_P(Tree, HeightsEqualPrimsFromATable) {
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    for (const PointSet& set : inputs::awkward(45, inputs::kTabledColumns, metric)) {
      expect_minimum(set, metric, {1, 4});
    }
  }
}

TEST_P(Tree, HeightsEqualPrimsAtEverySmallSize) {
  for (std::int64_t rows = 1; rows <= 34; ++rows) {
    expect_minimum(inputs::gaussian(rows, 1 + rows % 9, rows), Metric::euclidean, {1, rows});
    expect_minimum(inputs::grid(rows, 2, 3, rows), Metric::manhattan, {1, (rows + 1) / 2});
  }
}

TEST(Tree, HeightsEqualPrimsWhenCoresSpanMostRows) {
  for (const PointSet& set : inputs::awkward(130, 6, Metric::euclidean)) {
    expect_minimum(set, Metric::euclidean, {100, 130});
  }
}

TEST(Tree, HeightsEqualPrimsAcrossManyCells) {
  for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::chebyshev}) {
    expect_minimum(inputs::clusters(2300, 9, 12, 6.0), metric, {1, 20});
  }
  expect_minimum(inputs::grid(1700, 9, 3), Metric::hamming, {1, 20});
  expect_minimum(inputs::gaussian(700, 3), Metric::euclidean, {100, 600});
}

TEST_P(Tree, TiesBreakByRowForEverySearchSeedAndThreadCount) {
  for (const Metric metric : {Metric::euclidean, Metric::chebyshev, Metric::hamming}) {
    const PointSet set = inputs::grid(330, 5, 4);
    const oracle::Table distances = oracle::distances(set.view(), set.view(), metric);
    for (const std::int64_t min_samples : {1, 6}) {
      const auto edges =
          oracle::kruskal_edges(oracle::mutual_reachability(distances, min_samples), distances);
      for (RunOptions run : inputs::runs(metric, set.columns)) {
        for (const int threads : {1, 2, 5}) {
          run.threads = threads;
          run.seed = 7U * threads;
          EXPECT_EQ(spanning_tree(set.view(), {metric, 0.0, min_samples, run}).edges, edges);
        }
      }
    }
  }
}

TEST(Tree, LookingUpALatticeGivesKruskalsEdges) {
  for (const Metric metric : {Metric::euclidean, Metric::manhattan}) {
    for (const auto& [columns, levels, stragglers] :
         {std::tuple{1, 200, 0}, {2, 20, 0}, {2, 18, 3}, {3, 9, 0}, {4, 5, 0}, {9, 2, 0}}) {
      PointSet set = inputs::grid(400, columns, levels);
      for (int row = 0; row < stragglers; ++row) set.at(row, 0) = 65.0 + 47.0 * row;
      SCOPED_TRACE(fmt::format("{}, {}, {} stragglers", set.name, metric_name(metric), stragglers));
      Executor executor({});
      const neighbors::Space space(set.view(), std::nullopt, metric, executor);
      const neighbors::DistinctRows distinct(space.points(), executor);
      std::vector<PackedEdge> edges(distinct.originals().size() - 1);
      EXPECT_TRUE(lattice::connect_by_steps(space, distinct.originals(), edges, {}, executor));

      const oracle::Table distances = oracle::distances(set.view(), set.view(), metric);
      EXPECT_EQ(spanning_tree(set.view(), {metric}).edges,
                oracle::kruskal_edges(distances, distances));
    }
  }
}

TEST(Tree, ALargeLatticeHasTheSameEdgesOnAnyThreadCount) {
  const PointSet set = inputs::grid(150000, 2, 330);
  const SpanningTree tree = spanning_tree(set.view(), {.run = {.threads = 1}});
  EXPECT_EQ(spanning_tree(set.view(), {.run = {.threads = 4}}).edges, tree.edges);
  EXPECT_NO_THROW(verify(tree, set.view()));
}

TEST(Tree, GroupingAndScanningGiveTheSameHammingEdges) {
  for (const auto& [columns, levels, affordable] :
       {std::tuple{1, 500, true}, {3, 40, true}, {4, 3000, true}, {7, 4, true}, {7, 50, false}}) {
    const PointSet set = inputs::grid(columns == 7 ? 14000 : 4000, columns, levels);
    Executor executor({});
    const neighbors::Space space(set.view(), std::nullopt, Metric::hamming, executor);
    const neighbors::DistinctRows distinct(space.points(), executor);
    std::vector<PackedEdge> edges(distinct.originals().size() - 1);
    EXPECT_EQ(
        hamming::connect_by_groups(space.points(), distinct.originals(), columns, edges, executor),
        affordable)
        << set.name;

    const SpanningTree grouped = spanning_tree(set.view(), {.metric = Metric::hamming});
    const SpanningTree scanned =
        spanning_tree(set.view(), {.metric = Metric::hamming, .run = {.search = Search::screen}});
    EXPECT_EQ(grouped.edges, scanned.edges) << set.name;
    EXPECT_EQ(grouped.weights, scanned.weights) << set.name;
  }
}

TEST(Tree, DecimalTiesAreTheSameForEverySearchAndKernelSet) {
  for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::cosine}) {
    for (const std::size_t columns : {9, 64, 100}) {
      PointSet set = inputs::grid(300, columns, 4);
      for (double& value : set.values) value /= 10.0;
      const SpanningTree first = spanning_tree(set.view(), {metric, 0.0, 3});
      for (const std::string& kernels : available_kernels()) {
        use_kernels(kernels);
        for (const RunOptions& run : inputs::runs(metric, columns)) {
          const SpanningTree tree = spanning_tree(set.view(), {metric, 0.0, 3, run});
          EXPECT_EQ(tree.edges, first.edges) << kernels << ' ' << columns;
          EXPECT_EQ(tree.weights, first.weights) << kernels << ' ' << columns;
        }
      }
      use_kernels(available_kernels().front());
    }
  }
}

TEST(Tree, SubnormalDistancesGetNoSlack) {
  PointSet set = inputs::grid(300, 6, 60);
  for (double& value : set.values) value *= 5e-324;
  EXPECT_TRUE(spanning_tree(set.view(), {.eps = 0.1, .run = {.search = Search::tree}}).exact);
}

TEST(Tree, ATightMemoryCapChangesNothing) {
  const PointSet set = inputs::gaussian(1200, 80);
  EXPECT_EQ(spanning_tree(set.view(), {.run = {.memory = 0}}).edges,
            spanning_tree(set.view()).edges);
}

void expect_promise_kept(const PointSet& set, SpanningTreeOptions options) {
  const oracle::Table weights = oracle::mutual_reachability(
      oracle::distances(set.view(), set.view(), options.metric), options.min_samples);
  const std::vector<double> heights = oracle::prim_heights(weights);
  const SpanningTree tree = spanning_tree(set.view(), options);
  const oracle::Table merges = oracle::merge_heights(tree);
  double worst = 0.0;
  for (std::size_t row = 0; row < set.rows; ++row) {
    for (std::size_t other = 0; other < row; ++other) {
      worst = std::max(worst, merges[row][other] - (1.0 + options.eps) * weights[row][other]);
    }
  }
  EXPECT_EQ(worst, 0.0);
  for (std::size_t rank = 0; rank < heights.size(); ++rank) {
    const double rounding = oracle::rounding(options.metric, heights[rank]);
    ASSERT_LE(tree.lower_weights[rank], heights[rank] + rounding);
    ASSERT_GE(tree.weights[rank], heights[rank] - rounding);
  }
  EXPECT_LE(tree.ratio, 1.0 + options.eps);
  EXPECT_NO_THROW(verify(tree, set.view()));
  options.run.threads = 3;
  EXPECT_EQ(spanning_tree(set.view(), options).edges, tree.edges);
}

TEST(Tree, WithEpsEveryPairMergesInTime) {
  for (const Metric metric : inputs::kMetrics) {
    const std::size_t columns = metric == Metric::haversine ? 2 : 8;
    const PointSet set = metric == Metric::hamming ? inputs::grid(400, 24, 2)
                                                   : inputs::clusters(400, columns, 9, 2.0);
    for (const Search search : inputs::searches(metric, columns)) {
      for (const auto& [eps, min_samples] : {std::pair{0.05, 1}, {1.0, 1}, {0.3, 5}}) {
        SCOPED_TRACE(fmt::format("{}, eps {}", metric_name(metric), eps));
        expect_promise_kept(set, {metric, eps, min_samples, {.search = search}});
      }
    }
  }
}

TEST(Tree, WithEpsTheSearchReallyCutsCorners) {
  PointSet decaying = inputs::gaussian(9000, 200);
  for (std::size_t cell = 0; cell < decaying.values.size(); ++cell) {
    decaying.values[cell] /= static_cast<double>(1 + cell % decaying.columns);
  }
  for (const auto& [set, search] :
       {std::pair{inputs::gaussian(1500, 10), Search::tree}, {decaying, Search::screen}}) {
    const double least = spanning_tree(set.view()).cost;
    const SpanningTreeOptions options{.eps = 1.0, .run = {.search = search}};
    const SpanningTree tree = spanning_tree(set.view(), options);
    EXPECT_GT(tree.cost, least);
    EXPECT_LE(tree.lower_bound, least);
    EXPECT_FALSE(tree.exact);
    EXPECT_NO_THROW(verify(tree, set.view()));
    EXPECT_EQ(
        spanning_tree(set.view(), {.eps = 1.0, .run = {.threads = 3, .search = search}}).edges,
        tree.edges);
  }
}

TEST(Tree, ReadsRowsThatAreNotAdjacent) {
  const std::vector<float> values = {0, 0, -1, 3, 4, -1, 3, 16, -1, 11, 31};
  EXPECT_EQ(spanning_tree({values.data(), 4, 2, 3}).weights, (std::vector<double>{5, 12, 17}));
}

TEST(Tree, BadInputIsNamed) {
  PointSet set = inputs::gaussian(6, 2);
  const auto error = [&](const SpanningTreeOptions& options) {
    return inputs::error_of([&] { static_cast<void>(spanning_tree(set.view(), options)); });
  };
  EXPECT_THAT(error({.eps = -1.0}), HasSubstr("eps must be"));
  EXPECT_THAT(error({.min_samples = 7}), HasSubstr("rows, 6, but it is 7"));
  EXPECT_THAT(error({.run = {.threads = -2}}), HasSubstr("threads must be"));
  EXPECT_THAT(error({.metric = Metric::hamming, .run = {.search = Search::tree}}),
              HasSubstr("tree"));
  set.at(4, 1) = 1.7e308;
  EXPECT_THAT(error({}), HasSubstr("X, row 4, column 1: float64 cannot hold"));
  std::ranges::fill(set.values, -1.7e308);
  set.at(0, 0) = 1.7e308;
  EXPECT_THAT(error({}), HasSubstr("too far apart"));
  set.at(3, 1) = -std::numeric_limits<double>::infinity();
  EXPECT_THAT(error({}), HasSubstr("X, row 3, column 1: -inf"));
  set.rows = kMaxRows + 1;
  EXPECT_THAT(error({}), HasSubstr("the limit is 268435456"));
  set.rows = 0;
  EXPECT_THAT(error({}), HasSubstr("no rows"));
}

}  // namespace
}  // namespace lowdist
