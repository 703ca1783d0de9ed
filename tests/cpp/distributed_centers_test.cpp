#include "lowdist/distributed_centers.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "distributed/witnesses.h"
#include "support/local_cluster.h"
#include "support/oracle.h"

namespace lowdist::distributed {
namespace {

using inputs::PointSet;
using testing::HasSubstr;

/// Each row's distance to the nearest centre, after checking the labels against it.
std::vector<double> checked_distances(LocalCluster& cluster, const Centers& result,
                                      const PointSet& points, Metric metric) {
  const PointsView centers(result.centers.data(), result.loads.size(), result.columns);
  const oracle::Table table = oracle::distances(points.view(), centers, metric);
  const std::vector<std::int64_t> labels = cluster.labels(result.labels);
  std::vector<double> nearest;
  for (std::size_t row = 0; row < points.rows; ++row) {
    nearest.push_back(std::ranges::min(table[row]));
    EXPECT_NEAR(table[row].at(labels.at(row)), nearest[row],
                oracle::rounding(metric, nearest[row]));
  }
  return nearest;
}

/// The least of `cost(subset, each row's distance to it)` over all subsets of the rows.
template <class Cost>
double best_subset(const PointSet& points, Metric metric, const Cost& cost) {
  const oracle::Table table = oracle::distances(points.view(), points.view(), metric);
  double best = INFINITY;
  std::vector<double> nearest;
  for (unsigned subset = 1; subset >> points.rows == 0; ++subset) {
    nearest.assign(points.rows, INFINITY);
    for (unsigned rest = subset; rest != 0; rest &= rest - 1) {
      std::ranges::transform(nearest, table[std::countr_zero(rest)], nearest.begin(),
                             std::ranges::min);
    }
    best = std::min(best, cost(subset, nearest));
  }
  return best;
}

double sum(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

TEST(DistributedCenters, KCenterBracketsTheBestSubsetUnderQuotas) {
  constexpr unsigned kRare = 0b0001'0001'0001;
  std::vector<double> groups;
  groups.reserve(12);
  for (unsigned row = 0; row < 12; ++row) groups.push_back(kRare >> row & 1);
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const Metric metric = inputs::kMetrics[seed % inputs::kMetrics.size()];
    const PointSet points =
        metric == Metric::hamming ? inputs::grid(12, 6, 3, seed) : inputs::gaussian(12, 2, seed);
    const int least = seed < 12 ? 0 : 1;
    SCOPED_TRACE(seed);
    LocalCluster cluster;
    const Centers result = k_center(cluster, cluster.load(points.view(), {}, groups), 2,
                                    {metric, {"common", "rare"}, {{}, {least, 1}}});
    const double best =
        best_subset(points, metric, [&](unsigned subset, std::span<const double> nearest) {
          const int rare = std::popcount(subset & kRare);
          return std::popcount(subset) <= 2 && rare >= least && rare <= 1
                     ? std::ranges::max(nearest)
                     : double{INFINITY};
        });
    EXPECT_THAT(sum(std::vector<double>(result.groups.begin(), result.groups.end())),
                testing::AnyOf(least, 1));
    EXPECT_NEAR(result.cost, std::ranges::max(checked_distances(cluster, result, points, metric)),
                1e-9);
    EXPECT_LE(result.lower_bound, best + 1e-9);
    EXPECT_GE(result.cost, best - 1e-9);
    EXPECT_GT(result.lower_bound, 0.2 * best);
  }
}

TEST(DistributedCenters, KCenterOnManyRowsIsCloseToOneMachine) {
  const PointSet points = inputs::clusters(6000, 2, 12, 8.0);
  LocalCluster cluster;
  const Centers result = k_center(cluster, cluster.load(points.view()), 10);
  const KCenter local = lowdist::k_center(points.view(), 10);
  EXPECT_LE(result.lower_bound, local.cost);
  EXPECT_LT(result.cost, 1.15 * local.cost);
  EXPECT_LT(result.ratio, 1.6);
  EXPECT_EQ(sum(result.loads), 6000.0);
  EXPECT_EQ(cluster.shuffles, 0U);
}

Block block_of(const PointSet& points, std::size_t groups) {
  const auto bytes = std::as_bytes(std::span(points.values));
  Block block{points.columns, false, std::vector<std::int64_t>(points.rows), {}, {}};
  std::ranges::transform(bytes, std::back_inserter(block.values), std::to_integer<char>);
  for (std::size_t row = 0; row < points.rows; ++row)
    block.tags.push_back(static_cast<double>(row % groups));
  return block;
}

TEST(DistributedCenters, WitnessesGiveTheRadiusAtWhichTheBestRowsCarryThem) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const std::size_t groups = 1 + seed % 3;
    const auto make = [&](std::size_t rows) {
      return seed < 3 ? inputs::gaussian(rows, 3, seed + rows)
                      : inputs::grid(rows, 4, 9, seed + rows);
    };
    const PointSet points = make(5000), marked = make(60);
    Witness witness{block_of(marked, 1), std::vector<std::int64_t>(marked.rows)};
    std::iota(witness.weights.begin(), witness.weights.end(), 1);
    const auto k = static_cast<std::int64_t>(2 * groups);
    const Witnesses witnesses{k, std::vector<Quota>(groups, {2, 2}), 6.0, {witness}};
    const RunOptions run{.threads = 1};
    Task task({}, {}, run);
    const double bound =
        witnesses.bound({}, witnesses.loads({}, block_of(points, groups), task), task.executor);

    const oracle::Table table = oracle::distances(points.view(), marked.view(), Metric::euclidean);
    const auto carried = [&](double radius) {
      std::vector<double> most(groups);
      for (std::size_t row = 0; row < points.rows; ++row) {
        double load = 0.0;
        for (std::size_t other = 0; other < marked.rows; ++other)
          load += table[row][other] <= radius ? static_cast<double>(other + 1) : 0.0;
        most[row % groups] = std::max(most[row % groups], load);
      }
      return 2.0 * sum(most);
    };
    SCOPED_TRACE(seed);
    EXPECT_LT(carried(bound - 1e-9), 60 * 61 / 2);
    EXPECT_GE(carried(bound + 1e-9), 60 * 61 / 2);
  }
}

TEST(DistributedCenters, AGroupOfOneRowKeepsItsPick) {
  PointSet points = inputs::gaussian(1001, 1);
  std::vector<double> groups(1001);
  for (std::size_t row = 0; row < points.rows; ++row)
    points.at(row, 0) = static_cast<double>(row % 1000);
  groups[1000] = 1.0;
  LocalCluster cluster;
  const Data input = cluster.load(points.view(), {}, groups);
  const Centers result =
      k_center(cluster, input, 2, {.groups = {"a", "b"}, .quotas = {{1, 1}, {1, 1}}});
  EXPECT_EQ(result.ids.back(), 1000);
  EXPECT_LE(result.lower_bound, 333.0);
  EXPECT_NEAR(result.cost, 333.0, 15.0);
  EXPECT_THAT(inputs::error_of([&] {
                static_cast<void>(
                    k_center(cluster, input, 3, {.groups = {"a", "b"}, .quotas = {{}, {2, 2}}}));
              }),
              HasSubstr("1 row"));
}

TEST(DistributedCenters, FacilitiesBracketTheBestSubset) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Metric metric = inputs::kMetrics[seed % inputs::kMetrics.size()];
    const PointSet points =
        metric == Metric::hamming ? inputs::grid(11, 6, 3, seed) : inputs::gaussian(11, 2, seed);
    const FacilityOptions options =
        seed < 6 ? FacilityOptions{metric, Placement::rows, std::nullopt, 0.01, 2}
                 : FacilityOptions{metric, Placement::sites, points.view(), 0.01, 3};
    SCOPED_TRACE(seed);
    LocalCluster cluster;
    for (const double price : {0.0, 1.5}) {
      const Data input = cluster.load(points.view());
      const Centers result = price == 0.0 ? k_median(cluster, input, 2, options)
                                          : facility_location(cluster, input, price, options);
      const double best =
          best_subset(points, metric, [&](unsigned subset, std::span<const double> nearest) {
            return price == 0.0 && std::popcount(subset) > 2
                       ? double{INFINITY}
                       : sum(nearest) + price * std::popcount(subset);
          });
      EXPECT_NEAR(result.cost,
                  sum(checked_distances(cluster, result, points, metric)) +
                      price * static_cast<double>(result.ids.size()),
                  1e-8);
      EXPECT_EQ(result.centers[0], points.view()(result.ids[0], 0));
      EXPECT_GT(result.lower_bound, 0.0);
      EXPECT_LE(result.lower_bound, best);
      EXPECT_GE(result.cost, best - 1e-8);
    }
  }
}

TEST(DistributedCenters, FewLargeAndManySmallClustersBothGetTightBounds) {
  const PointSet points = inputs::gaussian(2400, 2);
  std::vector<double> weights;
  weights.reserve(points.rows);
  for (std::size_t row = 0; row < points.rows; ++row)
    weights.push_back(static_cast<double>(row % 3));
  for (const double price : {200.0, 0.3}) {
    SCOPED_TRACE(price);
    LocalCluster cluster;
    const Centers result = facility_location(cluster, cluster.load(points.view(), {}, weights),
                                             price, {.eps = 0.02, .shares = 4});
    const Facilities local =
        lowdist::facility_location(points.view(), price, {.weights = weights, .eps = 0.02});
    const std::vector<double> nearest =
        checked_distances(cluster, result, points, Metric::euclidean);
    EXPECT_NEAR(
        result.cost,
        std::inner_product(weights.begin(), weights.end(), nearest.begin(), result.opening_cost),
        1e-7);
    EXPECT_LE(result.lower_bound, local.cost);
    EXPECT_LT(result.cost, 1.03 * local.cost);
    EXPECT_LT(result.ratio, 1.12);
    EXPECT_EQ(cluster.shuffles, price > 1.0 ? 1U : 2U);
  }
}

TEST(DistributedCenters, BadInputIsNamed) {
  const PointSet points = inputs::gaussian(4, 2);
  const auto error_for = [&](std::vector<std::int64_t> ids, const std::vector<double>& weights,
                             std::int64_t k) {
    LocalCluster cluster;
    const Data input = cluster.load(points.view(), std::move(ids), weights);
    return inputs::error_of([&] {
      static_cast<void>(weights.empty() ? k_center(cluster, input, k)
                                        : k_median(cluster, input, k));
    });
  };
  EXPECT_THAT(error_for({5, 6, 7, 5}, {}, 2), HasSubstr("id 5 is repeated"));
  EXPECT_THAT(error_for({5, 6, 7, 5}, {1, 1, 1, 1}, 2), HasSubstr("id 5 is repeated"));
  EXPECT_THAT(error_for({5, 6, 7, 8}, {1, 1, -1, 1}, 2), HasSubstr("id 7: its weight"));
  EXPECT_THAT(error_for({}, {0, 0, 0, 0}, 2), HasSubstr("all zero"));
  EXPECT_THAT(error_for({}, {}, 5), HasSubstr("number of rows, 4"));
  EXPECT_THAT(error_for({}, {1, 1, 1, 1}, 0), HasSubstr("number of rows, 4"));
}

}  // namespace
}  // namespace lowdist::distributed
