// The GPU must give the processor's bits. The other files test both against brute force.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "lowdist/farthest_first.h"
#include "lowdist/hausdorff.h"
#include "lowdist/k_center.h"
#include "lowdist/knn.h"
#include "lowdist/similar_pairs.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using inputs::kOnGpu;
using inputs::PointSet;

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!inputs::has_gpu()) GTEST_SKIP() << "no GPU";
  }
  void TearDown() override { unsetenv("LOWDIST_GPU_MEMORY"); }

  static void expect_same_neighbors(const PointSet& set, Metric metric, std::int64_t k,
                                    const RunOptions& run) {
    const auto expect_same = [](const Neighbors& found, const Neighbors& right) {
      EXPECT_TRUE(found.rows == right.rows);
      EXPECT_TRUE(found.distances == right.distances);
    };
    const PointsView queries = set.slice(0, set.rows / 3);
    const PointsView points = set.slice(set.rows / 4, set.rows - set.rows / 4);
    expect_same(knn(set.view(), k, {metric, run}), knn(set.view(), k, {metric}));
    expect_same(knn(points, queries, k, {metric, run}), knn(points, queries, k, {metric}));
  }

  static void expect_same_trees(const PointSet& set, Metric metric, const RunOptions& run) {
    for (const std::int64_t min_samples : {1, 5}) {
      const SpanningTree found = spanning_tree(set.view(), {metric, 0.0, min_samples, run});
      const SpanningTree right = spanning_tree(set.view(), {metric, 0.0, min_samples});
      EXPECT_TRUE(found.edges == right.edges) << min_samples;
      EXPECT_TRUE(found.weights == right.weights) << min_samples;
    }
  }

  static void expect_same_pairs(const PointSet& set, Metric metric, const RunOptions& run) {
    std::vector<double> distances = knn(set.view(), 2, {metric}).distances;
    std::ranges::sort(distances);
    const double radius = distances[distances.size() / 3];
    const JoinOptions options{.metric = metric, .run = run};
    const std::int64_t count = count_similar_pairs(set.view(), radius, {metric});
    EXPECT_EQ(count_similar_pairs(set.view(), radius, options), count);
    if (count > 1'000'000) return;
    const Pairs found = similar_pairs(set.view(), radius, options);
    const Pairs right = similar_pairs(set.view(), radius, {metric});
    EXPECT_TRUE(found.rows == right.rows);
    EXPECT_TRUE(found.distances == right.distances);
  }

  static void expect_same_picks(const PointSet& set, Metric metric, const RunOptions& run) {
    const FarthestFirst found = farthest_first(set.view(), 90, {metric, {7, 3}, run});
    const FarthestFirst right = farthest_first(set.view(), 90, {metric, {7, 3}});
    ASSERT_EQ(found.rows, right.rows);
    EXPECT_EQ(found.radii, right.radii);
    const NearestPicks labels = nearest_picks(set.view(), right.rows, metric, run);
    const NearestPicks right_labels = nearest_picks(set.view(), right.rows, metric);
    EXPECT_TRUE(labels.labels == right_labels.labels);
    EXPECT_TRUE(labels.distances == right_labels.distances);
  }

  static void expect_all_same(const PointSet& set, Metric metric, const RunOptions& run = kOnGpu) {
    SCOPED_TRACE(
        fmt::format("{}, {} x {}, {}", set.name, set.rows, set.columns, metric_name(metric)));
    expect_same_neighbors(set, metric, 7, run);
    expect_same_trees(set, metric, run);
    expect_same_pairs(set, metric, run);
    expect_same_picks(set, metric, run);
  }

  static void expect_same_centers(const PointSet& set, KCenterOptions options,
                                  const RunOptions& run) {
    options.effort = 200;
    const KCenter right = k_center(set.view(), 9, options);
    options.run = run;
    const KCenter found = k_center(set.view(), 9, options);
    EXPECT_EQ(found.rows, right.rows);
    EXPECT_TRUE(found.labels == right.labels);
    EXPECT_EQ(found.lower_bound, right.lower_bound);
  }
};

TEST_F(Gpu, AgreesOnAwkwardInputsOfSizesThatFillNoTile) {
  for (const Metric metric : inputs::kMetrics) {
    for (const auto& [rows, columns] : {std::pair{389, 65}, {257, 130}, {131, 300}}) {
      for (const PointSet& set : inputs::awkward(rows, columns, metric, 2)) {
        expect_all_same(set, metric);
      }
    }
  }
}

TEST_F(Gpu, AgreesAcrossManyCells) {
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    for (const PointSet& set : inputs::awkward(15001, 70, metric, 1)) expect_all_same(set, metric);
  }
  expect_all_same(inputs::clusters(70001, 40, 30, 1000.0), Metric::euclidean);
  expect_all_same(inputs::clusters(40000, 200, 700, 3.0), Metric::euclidean);
  expect_all_same(inputs::low_rank(30000, 150, 3), Metric::euclidean);
  expect_all_same(inputs::clusters(20000, 20, 9, 10.0), Metric::manhattan);
  expect_all_same(inputs::grid(20000, 45, 50), Metric::hamming);
}

TEST_F(Gpu, AgreesOnOneRowAndOnListsOfAllRows) {
  const PointSet set = inputs::gaussian(700, 12);
  EXPECT_TRUE(spanning_tree(set.slice(0, 1), {.run = kOnGpu}).edges.empty());
  EXPECT_THAT(farthest_first(set.slice(0, 1), 1, {.run = kOnGpu}).rows, testing::ElementsAre(0));
  EXPECT_EQ(knn(set.view(), 699, {.run = kOnGpu}).rows, knn(set.view(), 699).rows);
  EXPECT_EQ(farthest_first(set.view(), 700, {.run = kOnGpu}).rows,
            farthest_first(set.view(), 700).rows);
}

TEST_F(Gpu, ProductsOfVeryLongRowsDoNotOverflow) {
  PointSet set = inputs::grid(100, 150000, 2);
  for (std::size_t row = 0; row < set.rows; ++row) {
    for (std::size_t column = 50; column < set.columns; ++column) set.at(row, column) = row % 2;
  }
  expect_same_neighbors(set, Metric::euclidean, 3, kOnGpu);
}

TEST_F(Gpu, WorksInTilesWhenRowsAndSurvivorsExceedItsMemory) {
  setenv("LOWDIST_GPU_MEMORY", "12000000", 1);
  RunOptions run = kOnGpu;
  run.memory = 0;
  const PointSet set = inputs::clusters(20000, 70, 12, 8.0);
  expect_all_same(set, Metric::euclidean, run);
  expect_all_same(inputs::grid(16000, 70, 3), Metric::chebyshev, run);
  expect_same_centers(set, {.constraints = {.min_size = 500}}, run);
}

TEST_F(Gpu, KCenterAgreesUnderEveryConstraint) {
  for (const PointSet& set : {inputs::clusters(6000, 70, 7, 2.0), inputs::grid(900, 10, 3)}) {
    Groups groups{{"a", "b", "c"}, {}};
    for (std::size_t row = 0; row < set.rows; ++row) groups.of_row.push_back(row % 7 % 3);
    const std::vector<Quota> quotas(3, {3, 3});
    for (const CenterConstraints& constraints : {CenterConstraints{},
                                                 {groups, quotas},
                                                 {.min_size = 80},
                                                 {groups, quotas, 60},
                                                 {.required = {5, 11}, .outliers = 6}}) {
      expect_same_centers(set, {.constraints = constraints}, kOnGpu);
    }
  }
}

TEST_F(Gpu, StopsWhenAskedAndWorksAfterwards) {
  const PointSet set = inputs::gaussian(150000, 128);
  RunOptions run = kOnGpu;
  run.progress = [](std::string_view, double) { throw std::runtime_error("stop"); };
  EXPECT_THROW(static_cast<void>(knn(set.view(), 50, {.run = run})), std::runtime_error);
  expect_same_neighbors(inputs::gaussian(500, 20), Metric::euclidean, 3, kOnGpu);
}

TEST(Devices, AGpuIsNeverReplacedSilently) {
  const PointSet set = inputs::gaussian(20, 2);
  const RunOptions run{.device = Device::cuda};
  EXPECT_THAT(
      inputs::error_of([&] { static_cast<void>(hausdorff(set.view(), set.view(), {.run = run})); }),
      testing::HasSubstr("cannot run on device"));
  if (inputs::has_gpu()) return;
  EXPECT_THAT(inputs::error_of([&] { static_cast<void>(knn(set.view(), 1, {.run = run})); }),
              testing::HasSubstr(R"(device "cuda" needs)"));
}

}  // namespace
}  // namespace lowdist
