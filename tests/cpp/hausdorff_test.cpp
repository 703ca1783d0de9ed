#include "lowdist/hausdorff.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

double directed_percentile(const oracle::Table& table, double percentile) {
  std::vector<double> gaps;
  for (const auto& row : table) gaps.push_back(std::ranges::min(row));
  std::ranges::sort(gaps);
  const double position = static_cast<double>(gaps.size() - 1) * percentile / 100.0;
  return std::lerp(gaps[static_cast<std::size_t>(position)],
                   gaps[static_cast<std::size_t>(std::ceil(position))], std::fmod(position, 1.0));
}

class Hausdorffs : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(Hausdorffs);

TEST(Hausdorff, EqualsThePlainComputationOnAwkwardInputs) {
  for (const Metric metric : inputs::kMetrics) {
    for (const std::size_t columns : {2, 9}) {
      if (metric == Metric::haversine && columns != 2) continue;
      for (const inputs::PointSet& set : inputs::awkward(340, columns, metric)) {
        const PointsView a = set.slice(0, set.rows - set.rows / 8);
        const PointsView b = set.slice(a.rows(), set.rows / 8);
        if (b.rows() == 0) continue;
        const oracle::Table from_a = oracle::distances(a, b, metric);
        const oracle::Table from_b = oracle::distances(b, a, metric);
        for (const Search search : inputs::searches(metric, columns)) {
          for (const double percentile : {100.0, columns == 2 ? 99.8 : 50.0}) {
            SCOPED_TRACE(fmt::format("{}, {}, {}", set.name, metric_name(metric), percentile));
            const double directed = directed_percentile(from_a, percentile);
            const double both = std::max(directed, directed_percentile(from_b, percentile));
            HausdorffOptions options{metric, false, percentile, {.search = search}};
            const Hausdorff found = hausdorff(a, b, options);
            EXPECT_NEAR(found.distance, both, 100 * oracle::rounding(metric, both));
            EXPECT_NEAR(found.pair_distance, from_a[found.a_row][found.b_row],
                        oracle::rounding(metric, found.pair_distance));
            options.directed = true;
            EXPECT_NEAR(hausdorff(a, b, options).distance, directed,
                        100 * oracle::rounding(metric, directed));
          }
        }
      }
    }
  }
}

TEST_P(Hausdorffs, TiesGoToTheLowestRowsAtAnyThreadCount) {
  const inputs::PointSet set = inputs::grid(5300, 3, 12);
  const PointsView a = set.slice(0, 5000);
  const PointsView b = set.slice(5000, 300);
  const Neighbors nearest = knn(b, a, 1, {Metric::chebyshev});
  const auto farthest = std::ranges::max_element(nearest.distances) - nearest.distances.begin();
  for (const Search search : {Search::tree, Search::screen}) {
    for (const bool directed : {true, false}) {
      const Hausdorff found = hausdorff(
          a, b,
          {Metric::chebyshev, directed, 100, {.threads = directed ? 1 : 3, .search = search}});
      EXPECT_EQ(found.a_row, farthest);
      EXPECT_EQ(found.b_row, nearest.rows[farthest]);
    }
  }
}

TEST(Hausdorff, SamplingFindsThePairThatTheIndexFinds) {
  for (const Metric metric : {Metric::euclidean, Metric::chebyshev, Metric::cosine}) {
    for (const inputs::PointSet& set : inputs::awkward(500, 17, metric)) {
      SCOPED_TRACE(fmt::format("{}, {}", set.name, metric_name(metric)));
      const PointsView a = set.slice(0, set.rows / 3);
      const PointsView b = set.slice(a.rows(), set.rows - a.rows());
      const auto answer = [&](Search search) {
        const Hausdorff found = hausdorff(a, b, {metric, false, 100, {.search = search}});
        return std::tuple(found.distance, found.a_row, found.b_row);
      };
      EXPECT_EQ(answer(Search::automatic), answer(Search::screen));
    }
  }
}

TEST_P(Hausdorffs, TheNearestSetsAreThoseOfEveryComparison) {
  for (const Metric metric : inputs::kMetrics) {
    const std::size_t columns = metric == Metric::manhattan ? 70 : 2;
    const inputs::PointSet all = inputs::grid(700, columns, 9);
    Random random(1, 0);
    std::vector<std::int64_t> offsets = {0};
    while (offsets.back() < 700) {
      const std::size_t most = offsets.size() % 16 == 0 ? 40 : 4;
      offsets.push_back(std::min<std::int64_t>(offsets.back() + 1 + random.below(most), 700));
    }
    const PointSetsView sets{all.view(), offsets};
    const PointSetsView one{all.slice(0, offsets[1]), std::span(offsets).first(2)};
    const Neighbors found = nearest_sets_by_hausdorff(sets, std::nullopt, 3, {metric});
    for (std::size_t query = 0; query < sets.size(); query += 150) {
      std::vector<std::pair<double, std::int64_t>> ranked;
      for (std::size_t set = 0; set < sets.size(); ++set) {
        if (set != query)
          ranked.emplace_back(hausdorff(sets[query], sets[set], {metric}).distance, set);
      }
      std::ranges::sort(ranked);
      for (std::size_t rank = 0; rank < 3; ++rank) {
        const std::size_t cell = 3 * query + rank;
        EXPECT_EQ(std::pair(found.distances[cell], found.rows[cell]), ranked[rank])
            << metric_name(metric);
      }
    }
    // The threads share a lone query. It is the first set, which it finds before its neighbours.
    const Neighbors shared = nearest_sets_by_hausdorff(sets, one, 4, {metric, {.threads = 3}});
    EXPECT_EQ(std::vector(shared.rows.begin() + 1, shared.rows.end()),
              std::vector(found.rows.begin(), found.rows.begin() + 3));
  }
}

}  // namespace
}  // namespace lowdist
