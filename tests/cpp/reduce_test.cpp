#include <gmock/gmock.h>

#include <cmath>

#include "lowdist/dimension.h"
#include "lowdist/distortion.h"
#include "lowdist/target_dimension.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::PointSet;

PointsView first_columns(PointsView points, std::size_t count) {
  return points.visit(
      [&](const auto* data) { return PointsView(data, points.rows(), count, points.stride()); });
}

/// Stores every value of a set as an entry.
struct AllEntries {
  explicit AllEntries(const PointSet& points) {
    for (std::size_t cell = 0; cell <= points.values.size(); ++cell) {
      if (cell % points.columns == 0) offsets.push_back(static_cast<std::int64_t>(cell));
      indices.push_back(static_cast<std::int64_t>(cell % points.columns));
    }
    indices.pop_back();
  }

  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> indices;
};

TEST(Distortion, FindsTheExtremesOfAllPairs) {
  for (const PointSet& points : inputs::awkward(460, 5, Metric::euclidean)) {
    SCOPED_TRACE(points.name);
    const PointsView images = first_columns(points.view(), 3);
    const oracle::Table before = oracle::distances(points.view(), points.view(), Metric::euclidean);
    const oracle::Table after = oracle::distances(images, images, Metric::euclidean);
    std::vector<double> ratios;
    for (std::size_t second = 1; second < points.rows; ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const double length = before[first][second];
        if (length > 0) ratios.push_back(after[first][second] / length);
      }
    }
    const AllEntries entries(points);
    const SparseView sparse = points.view().visit([&](const auto* data) {
      return SparseView(entries.offsets, entries.indices, data, points.columns);
    });
    for (const DenseOrSparse& rows : {DenseOrSparse(points.view()), DenseOrSparse(sparse)}) {
      const Distortion report = distortion(rows, images);
      ASSERT_EQ(report.pairs, ratios.size());
      if (ratios.empty()) continue;
      EXPECT_NEAR(report.min_ratio, std::ranges::min(ratios), 1e-12);
      EXPECT_NEAR(report.max_ratio, std::ranges::max(ratios), 1e-12);
      const auto [first, second] = report.min_pair;
      EXPECT_NEAR(report.min_ratio, after[first][second] / before[first][second], 1e-12);
    }
  }
}

TEST(Dimension, GrowsWithTheRankAndStaysInRangeOnAwkwardInput) {
  const PointSet plane = inputs::gaussian(400, 2);
  const PointSet space = inputs::gaussian(400, 6);
  EXPECT_NEAR(intrinsic_dimension(plane.view()), 2, 0.2);
  EXPECT_NEAR(intrinsic_dimension(space.view()), 6, 0.8);
  EXPECT_LT(doubling_dimension(plane.view()).value + 1, doubling_dimension(space.view()).value);
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::hamming}) {
    for (const PointSet& points : inputs::awkward(50, 4, metric)) {
      SCOPED_TRACE(points.name);
      using testing::AllOf, testing::Ge, testing::Le;
      EXPECT_THAT(intrinsic_dimension(points.view(), 5, {metric}), AllOf(Ge(0), Le(4)));
      EXPECT_THAT(doubling_dimension(points.view(), {metric}).value,
                  AllOf(Ge(0), Le(std::log2(50))));
    }
  }
}

TEST(TargetDimension, EveryProblemLosesLessInMoreDimensions) {
  const PointSet points = inputs::low_rank(120, 32, 5);
  for (const char* name : {"nn", "k_center", "k_median", "k_means", "max_cut", "mst", "ufl"}) {
    SCOPED_TRACE(name);
    const LossOptions options{.k = 3, .sample = 60, .trials = 2};
    const std::vector<std::int64_t> dims = {1, 32};
    const auto losses = projection_loss(points.view(), parse_problem(name), dims, options);
    EXPECT_GT(losses[0], 0.02);
    EXPECT_NEAR(losses[1], 0, 0.01);
  }
  EXPECT_LT(target_dimension(points.view(), Problem::spanning_tree, 0.5),
            target_dimension(points.view(), Problem::spanning_tree, 0.02));
}

}  // namespace
}  // namespace lowdist
