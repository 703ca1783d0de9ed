#include "lowdist/partition.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/plain_distance.h"
#include "facility/partition/parts.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using inputs::PointSet;
using verification::PlainDistances;

/// Unweighted rows, and what the steps of the scheme need to work on them.
struct Instance {
  explicit Instance(PointSet given) : points(std::move(given)) {}

  [[nodiscard]] sketch::FirstWithin search() const {
    return partition::first_within(demand, context);
  }

  PointSet points;
  PlainDistances distance{points.view(), Metric::euclidean};
  facility::Demand demand{
      points.view(), std::vector(points.rows, 1.0), {}, Metric::euclidean, 1, 0};
  RunOptions run{.threads = 1};
  Executor executor{run};
  facility::Context context{run, executor};
};

TEST(Partition, ANetIsWhatOneRowAtATimeWouldKeep) {
  for (const std::size_t columns : {2, 20}) {
    const Instance instance(inputs::clusters(700, columns, 4, 3.0));
    std::vector<double> radii;
    std::vector<Id> expected;
    for (Id row = 0; row < 700; ++row) {
      radii.push_back((columns == 2 ? 0.2 : 4.0) * (row < 300 ? 1.0 : 1.2));
      const auto covers = [&](Id kept) { return instance.distance(row, kept) <= radii.back(); };
      if (std::ranges::none_of(expected, covers)) expected.push_back(row);
    }
    std::vector<Id> net = sketch::greedy_net(instance.demand.clients(), radii, instance.search());
    std::ranges::sort(net);
    EXPECT_EQ(net, expected);
  }
}

TEST(Partition, ClustersAreNestedAndNarrowAndRarelyPartNearRows) {
  const Instance instance(inputs::gaussian(150, 2));
  double cuts = 0.0;
  double expected_at_most = 0.0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed, 0);
    const auto levels =
        sketch::random_hierarchy(instance.demand.clients(), 0.05, instance.search(), random);
    for (std::size_t cell = 0; cell < 150 * 150; ++cell) {
      const double distance = instance.distance(cell / 150, cell % 150);
      bool were_together = false;
      for (const auto& [scale, clusters] : levels) {
        const bool together = clusters[cell / 150] == clusters[cell % 150];
        ASSERT_TRUE(together ? distance <= 2.0 * scale : !were_together);
        were_together = together;
        if (distance > scale / 16.0) continue;
        cuts += together ? 0.0 : 1.0;
        expected_at_most += 3.0 * distance / scale;
      }
      ASSERT_TRUE(were_together);
    }
  }
  EXPECT_GT(cuts, 0.0);
  EXPECT_LT(cuts, expected_at_most);
}

TEST(Partition, PartsHaveBoundedCostAndKeepRowsWithTheirRoughCentres) {
  constexpr double kCost = 0.5;
  const Instance instance(inputs::gaussian(3000, 2));
  const partition::RoughSolution rough =
      partition::solve_roughly(instance.demand, kCost, instance.context);
  const Facilities best =
      facility_location(instance.points.view(), kCost, {.placement = Placement::rows});
  const double rough_cost = std::reduce(rough.distances.begin(), rough.distances.end(),
                                        kCost * static_cast<double>(rough.centers.size()));
  EXPECT_LT(rough_cost, 1.5 * best.lower_bound);
  EXPECT_NEAR(std::reduce(rough.radii.begin(), rough.radii.end()), best.cost, 0.3 * best.cost);

  std::vector<std::size_t> parted_by_repair;
  for (const double repair : {0.0, 8.0, 1e9}) {
    const auto parts = partition::cut_into_parts(
        instance.demand, rough, kCost, {.threshold = 10.0, .repair = repair}, instance.context);
    ASSERT_GT(parts.size(), 10);
    std::vector<Id> part_of(3000, kNoId);
    for (Id part = 0; part < parts.size(); ++part) {
      double estimate = 0.0;
      for (const Id row : parts[part]) {
        ASSERT_EQ(std::exchange(part_of[row], part), kNoId);
        estimate += rough.radii[row];
      }
      EXPECT_TRUE(estimate >= 10.0 * kCost || part + 1 == parts.size());
      EXPECT_LT(estimate, 16 * 10.0 * kCost);
    }
    EXPECT_EQ(std::ranges::count(part_of, kNoId), 0);
    std::size_t parted = 0;
    for (Id row = 0; row < 3000; ++row) {
      parted += part_of[row] != part_of[rough.centers[rough.nearest[row]]] ? 1 : 0;
    }
    parted_by_repair.push_back(parted);
  }
  EXPECT_EQ(parted_by_repair[0], 0);
  EXPECT_GT(parted_by_repair[1], 0);
  EXPECT_LT(parted_by_repair[1], parted_by_repair[2]);
}

TEST(Partition, AwkwardInputsGetValidResultsNearTheDefault) {
  for (const std::size_t columns : {2, 24}) {
    for (const PointSet& points : inputs::awkward(120, columns, Metric::euclidean)) {
      SCOPED_TRACE(points.name);
      const double cost = PlainDistances(points.view(), Metric::euclidean)(10, 119);
      const FacilityOptions options{
          .placement = columns == 2 ? Placement::rows : Placement::anywhere, .eps = 0.02};
      const Facilities result = facility_location_by_partition(
          points.view(), cost, options, {.threshold = 20.0, .repair = 2.0, .dim = 16});
      EXPECT_NO_THROW(verify(result, points.view()));
      EXPECT_LT(result.cost, 1.1 * facility_location(points.view(), cost, options).cost + 1e-300);
    }
  }
}

}  // namespace
}  // namespace lowdist
