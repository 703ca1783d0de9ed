#include "lowdist/knn.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::PointSet;

/// `distances` has a row for each query. With `exact_ties`, equal distances are equal to the bit.
void expect_nearest(const Neighbors& found, const oracle::Table& distances, Metric metric,
                    bool skip_self, bool exact_ties) {
  ASSERT_EQ(found.rows.size(), distances.size() * found.k);
  for (std::int64_t query = 0; query < std::ssize(distances); ++query) {
    const std::vector<double>& to = distances[query];
    std::vector<std::int64_t> order(to.size());
    std::iota(order.begin(), order.end(), 0);
    if (skip_self) std::erase(order, query);
    std::ranges::stable_sort(order, {}, [&](std::int64_t row) { return to[row]; });
    std::set<std::int64_t> seen;
    if (skip_self) seen.insert(query);
    for (std::size_t rank = 0; rank < found.k; ++rank) {
      const std::int64_t row = found.rows[query * found.k + rank];
      const double right = to[order[rank]];
      const double rounding = oracle::rounding(metric, right);
      ASSERT_NEAR(found.distances[query * found.k + rank], right, rounding) << query << ' ' << rank;
      ASSERT_NEAR(to.at(row), right, rounding);
      ASSERT_TRUE(seen.insert(row).second);
      ASSERT_TRUE(!exact_ties || row == order[rank]) << query << ' ' << rank;
    }
  }
}

void expect_right(const PointSet& set, Metric metric, std::initializer_list<std::int64_t> lengths) {
  const PointsView queries = set.slice(0, set.rows / 4);
  const PointsView points = set.slice(set.rows / 5, set.rows - set.rows / 5);
  const oracle::Table among = oracle::distances(points, points, metric);
  const oracle::Table between = oracle::distances(queries, points, metric);
  const bool exact_ties =
      set.name.starts_with("grid") && metric != Metric::cosine && metric != Metric::haversine;
  for (const RunOptions& run : inputs::runs(metric, set.columns)) {
    for (const std::int64_t k : lengths) {
      SCOPED_TRACE(
          fmt::format("{}, {}, k {}, {}", set.name, metric_name(metric), k, inputs::name_of(run)));
      const KnnOptions options{metric, run};
      expect_nearest(knn(points, k, options), among, metric, true, exact_ties);
      expect_nearest(knn(points, queries, k, options), between, metric, false, exact_ties);
    }
  }
}

class Knn : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(Knn);

TEST_P(Knn, EqualsAFullSortOnAwkwardInputs) {
  for (const Metric metric : inputs::kMetrics) {
    for (const auto& [rows, columns] : {std::pair{90, 3}, {83, 37}}) {
      for (const PointSet& set : inputs::awkward(rows, columns, metric, 5)) {
        expect_right(set, metric, {1, 11});
      }
    }
  }
}

TEST_P(Knn, EqualsAFullSortFromATable) {
  for (const PointSet& set : inputs::awkward(45, inputs::kTabledColumns, Metric::euclidean)) {
    expect_right(set, Metric::euclidean, {1, 30});
  }
}

TEST(Knn, EqualsAFullSortForLongListsAndManyCells) {
  expect_right(inputs::gaussian(800, 4), Metric::euclidean, {300, 639});
  expect_right(inputs::gaussian(1600, 14), Metric::euclidean, {20});
  expect_right(inputs::grid(1500, 40, 3), Metric::hamming, {7});
  expect_right(inputs::grid(1500, 6, 4), Metric::chebyshev, {7});
}

TEST(Knn, MixesPrecisions) {
  const std::vector<double> points = {1.0 + 0x1p-30, -1.0};
  const std::vector<float> query = {0.0F};
  for (const RunOptions& run : inputs::runs(Metric::euclidean, 1)) {
    const Neighbors found = knn({points.data(), 2, 1}, {query.data(), 1, 1}, 2, {.run = run});
    EXPECT_THAT(found.rows, testing::ElementsAre(1, 0));
    EXPECT_THAT(found.distances, testing::ElementsAre(1.0, 1.0 + 0x1p-30));
  }
}

}  // namespace
}  // namespace lowdist
