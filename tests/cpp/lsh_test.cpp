#include "lowdist/lsh.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist::lsh {
namespace {

using inputs::PointSet;

class LshKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(LshKernels);

TEST_P(LshKernels, TheScanOfSketchesEqualsASort) {
  for (const std::int64_t bits : {5, 64, 200}) {
    const BitSketch sketcher({.columns = 6, .bits = bits});
    const std::size_t words = sketcher.words();
    const std::vector<std::uint64_t> base = sketcher.sketch(inputs::gaussian(2101, 6).view());
    // The zero sketch would match the padding best.
    std::vector<std::uint64_t> queries = sketcher.sketch(inputs::gaussian(2, 6, 1).view());
    queries.resize(3 * words);
    const Neighbors found = sketcher.nearest(base, queries, 40);
    for (std::size_t query = 0; query < 3; ++query) {
      std::vector<std::pair<int, std::int64_t>> order(2101);
      for (std::size_t cell = 0; cell < base.size(); ++cell) {
        order[cell / words].first +=
            std::popcount(base[cell] ^ queries[query * words + cell % words]);
        order[cell / words].second = static_cast<std::int64_t>(cell / words);
      }
      std::ranges::sort(order);
      for (std::size_t rank = 0; rank < found.k; ++rank) {
        ASSERT_EQ(found.rows[query * found.k + rank], order[rank].second);
        ASSERT_NEAR(found.distances[query * found.k + rank],
                    1.0 - std::cos(M_PI * order[rank].first / static_cast<double>(bits)), 1e-12);
      }
    }
  }
}

TEST_P(LshKernels, TheMinHashOfAUnionIsTheLesserOnEveryProcessor) {
  const std::vector<std::int64_t> tokens = {5, -1, 77, 0, 12, 0, 12, 77, -1, 5, 5};
  const std::vector<std::int64_t> offsets = {0, 2, 5, 11};
  const HashFamily family({.family = Family::min_hash, .hashes = 70});
  const std::vector<std::int64_t> values = family.hash(SetsView{offsets, tokens});
  for (std::size_t hash = 0; hash < 70; ++hash) {
    EXPECT_EQ(values[140 + hash], std::min(values[hash], values[70 + hash]));
  }
  use_kernels("portable");
  EXPECT_EQ(family.hash(SetsView{offsets, tokens}), values);
}

struct Kind {
  Distance distance;
  Metric metric;
  Method method;
};

const std::vector<Kind> kKinds = {{Distance::euclidean, Metric::euclidean, Method::standard},
                                  {Distance::euclidean, Metric::euclidean, Method::recentred},
                                  {Distance::manhattan, Metric::manhattan, Method::standard},
                                  {Distance::hamming, Metric::hamming, Method::standard},
                                  {Distance::cosine, Metric::cosine, Method::standard},
                                  {Distance::cosine, Metric::cosine, Method::cross_polytope},
                                  {Distance::cosine, Metric::cosine, Method::recentred}};

TEST(LshIndex, ANearlyCertainRecallGivesTheExactAnswerOnAwkwardInputs) {
  constexpr std::size_t kLength = 3;
  for (const auto [distance, metric, method] : kKinds) {
    for (const PointSet& set : inputs::awkward(110, 9, metric)) {
      SCOPED_TRACE(fmt::format("{}, {}, method {}", set.name, metric_name(metric), int(method)));
      const IndexOptions options{distance, method, 8};
      if (metric != Metric::cosine &&
          (set.name.starts_with("huge") || set.name.starts_with("tiny"))) {
        EXPECT_THAT(inputs::error_of([&] { Index(set.view(), options); }),
                    testing::HasSubstr("Scale the data"));
        continue;
      }
      const PointsView points = set.slice(10, 100);
      const PointsView queries = set.slice(0, 20);
      const Index index(points, options);
      const oracle::Table all = oracle::distances(queries, points, metric);
      for (const double recall : {1.0 - 1e-9, 1.0}) {
        const Neighbors found = index.search(queries, kLength, recall).neighbors;
        for (std::size_t cell = 0; cell < found.rows.size(); ++cell) {
          std::vector<double> sorted = all[cell / kLength];
          std::ranges::sort(sorted);
          const double right = sorted[cell % kLength];
          ASSERT_NEAR(found.distances[cell], right, oracle::rounding(metric, right));
          ASSERT_NEAR(all[cell / kLength].at(found.rows[cell]), right,
                      oracle::rounding(metric, right));
        }
      }
    }
  }
}

TEST(LshIndex, TheThreadCountChangesNothing) {
  const PointSet set = inputs::clusters(2600, 8, 5, 6.0);
  for (const Method method : {Method::standard, Method::recentred}) {
    const auto search = [&](int threads) {
      const RunOptions run{.threads = threads};
      return Index(set.slice(300, 2300), {.method = method, .tables = 4, .run = run})
          .search(set.slice(0, 300), 2, 0.5, run);
    };
    const Found one = search(1);
    const Found four = search(4);
    EXPECT_EQ(one.neighbors.rows, four.neighbors.rows);
    EXPECT_EQ(one.checked, four.checked);
  }
}

TEST(OneProbeTable, AGridWithoutAProjectionNeverMisses) {
  for (const std::size_t columns : {1, 2, 4}) {
    const PointSet set = inputs::clusters(500, columns, 3, 1e6);
    const PointsView points = set.slice(0, 100);
    const oracle::Table all = oracle::distances(set.view(), points, Metric::euclidean);
    const double radius = std::ranges::min(all.back());
    const auto table = OneProbeTable::grid(points, {.radius = radius, .eps = 0.7});
    EXPECT_TRUE(table.guaranteed());
    const Matches matches = table.query(set.view());
    for (std::size_t query = 0; query < set.rows; ++query) {
      if (matches.rows[query] < 0) {
        ASSERT_GT(std::ranges::min(all[query]), radius);
      } else {
        ASSERT_NEAR(matches.distances[query], all[query][matches.rows[query]], 1e-12);
        ASSERT_LE(matches.distances[query], 1.7 * radius);
      }
    }
  }
}

TEST(OneProbeTable, ADecisionTableHoldsTheNearestSketch) {
  const PointSet set = inputs::gaussian(400, 12);
  const PointsView points = set.slice(0, 50);
  // Every row is within 1 + eps times the radius, so none is withheld.
  const auto table = OneProbeTable::decision(
      points, {.distance = Distance::cosine, .radius = 0.5, .eps = 3.0, .size = 20});
  EXPECT_FALSE(table.guaranteed());
  const BitSketch sketcher({.columns = 12, .bits = 20});
  EXPECT_EQ(table.query(set.view()).rows,
            sketcher.nearest(sketcher.sketch(points), sketcher.sketch(set.view()), 1).rows);
}

}  // namespace
}  // namespace lowdist::lsh
