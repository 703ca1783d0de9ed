#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "kernels/probe.h"
#include "lowdist/error.h"
#include "lowdist/index.h"
#include "neighbors/calibration.h"
#include "support/fuzz.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using inputs::PointSet;

Index reloaded(const Index& index) { return Index::from_bytes(index.to_bytes()); }

/// `knn` is tested against a full sort, and must give the same bits.
void expect_as_knn(const Index& index, PointsView points, PointsView queries, Metric metric) {
  const Neighbors truth = knn(points, queries, 9, {metric});
  const Neighbors found = index.search(queries, 9);
  ASSERT_EQ(found.rows, truth.rows);
  ASSERT_EQ(found.distances, truth.distances);

  const double radius = truth.distances[4];
  const Matches matches = index.within(queries, radius);
  for (std::size_t query = 0; query < queries.rows(); ++query) {
    const std::int64_t first = matches.offsets[query];
    for (std::int64_t rank = 0; rank < 9; ++rank) {
      const double distance = truth.distances[query * 9 + rank];
      ASSERT_EQ(first + rank < matches.offsets[query + 1], distance <= radius);
      ASSERT_TRUE(distance > radius || matches.distances[first + rank] == distance);
    }
  }
}

class LastingIndex : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(LastingIndex);

TEST_P(LastingIndex, AnswersLaterQueriesAsKnnDoes) {
  for (const Metric metric : inputs::kMetrics) {
    for (const PointSet& set : inputs::awkward(110, 7, metric, 2)) {
      for (const Search search : inputs::searches(metric, set.columns)) {
        SCOPED_TRACE(
            fmt::format("{}, {}, {}", set.name, metric_name(metric), static_cast<int>(search)));
        const PointsView points = set.slice(20, 90);
        const Index index = reloaded(Index(points, {metric, false, {.search = search}}));
        expect_as_knn(index, points, set.slice(0, 30), metric);
        expect_as_knn(index, points, set.slice(3, 1), metric);
      }
    }
  }
}

TEST_P(LastingIndex, AProbeOfEveryCellFindsTheTrueNeighbours) {
  for (const PointSet& set : {inputs::gaussian(1300, 21), inputs::low_rank(2600, 100, 12)}) {
    Executor executor({});
    const neighbors::Space space(set.view(), std::nullopt, Metric::euclidean, executor);
    std::vector<Id> points(set.rows);
    std::iota(points.begin(), points.end(), 0);
    const auto index =
        neighbors::build_lasting_index(space, points, 5, {.search = Search::screen}, executor);
    const Neighbors truth = knn(set.view(), 5);
    const auto expect_true = [&](const neighbors::NeighborList& list) {
      ASSERT_EQ(list.neighbors.size(), 5);
      for (std::size_t cell = index->row(list.query) * 5; const auto& found : list.neighbors) {
        EXPECT_EQ(found.row, truth.rows[cell++]);
      }
    };
    EXPECT_EQ(index->probe({std::span(points).first(77), 5, {1e6, 24}}, expect_true, executor),
              1.0);
  }
}

TEST_P(LastingIndex, PilesKeepTheLeastByKeyAndThenByPoint) {
  Random random(1, 0);
  for (int round = 0; round < 200; ++round) {
    const std::size_t size = 1 + random.below(90);
    const std::size_t count = 1 + random.below(size);
    std::vector<float> keys(size + kernels::kPanel);
    std::vector<Id> points(keys.size());
    std::vector<std::pair<float, Id>> sorted;
    for (std::size_t place = 0; place < size; ++place) {
      keys[place] = static_cast<float>(random.below(round % 2 == 0 ? 5 : 100000));
      points[place] = static_cast<Id>(size - place);
      sorted.emplace_back(keys[place], points[place]);
    }
    std::ranges::sort(sorted);
    sorted.resize(count);
    kernels::Pile pile{keys.data(), points.data(), size, 1e9F};
    kernels::keep_least(pile, count);
    std::vector<std::pair<float, Id>> kept;
    kept.reserve(pile.size);
    for (std::size_t place = 0; place < pile.size; ++place) {
      kept.emplace_back(keys[place], points[place]);
    }
    std::ranges::sort(kept);
    ASSERT_EQ(kept, sorted);
    ASSERT_EQ(pile.limit, sorted.back().first);
  }
}

TEST(PublicIndex, SettledCellsAndAddedRowsGiveExactAnswers) {
  PointSet heavy = inputs::gaussian(3000, 30);
  for (double& value : heavy.values) value = 1.0 / value;
  for (const PointSet& set : {heavy, inputs::low_rank(3000, 100, 8), inputs::grid(3000, 9, 2),
                              inputs::clusters(3000, 40, 5, 1e8)}) {
    SCOPED_TRACE(set.name);
    Index index(set.slice(0, 2400), {.run = {.search = Search::screen}});
    std::size_t rows = 2400;
    for (const std::size_t more : {40, 1, 1, 7, 60, 3, 200}) {
      ASSERT_EQ(index.add(set.slice(rows, more)), rows);
      rows += more;
      index = reloaded(index);
      expect_as_knn(index, set.slice(0, rows), set.slice(2390, 5), Metric::euclidean);
    }
  }
}

TEST(PublicIndex, ACalibratedProbeOfAllRowsMeetsItsRecallWithLittleWork) {
  const PointSet set = inputs::clusters(8000, 24, 4, 1.0);
  Executor executor({});
  const neighbors::Space space(set.view(), std::nullopt, Metric::euclidean, executor);
  std::vector<Id> rows(set.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const auto index = neighbors::build_lasting_index(space, rows, 8, {}, executor);
  const auto calibrated = neighbors::calibrate_on_members(*index, space, {8, 0.9}, 0, executor);
  ASSERT_TRUE(calibrated.effort.has_value());
  EXPECT_LT(calibrated.scanned, 0.25);

  const Neighbors truth = knn(set.view(), 8);
  std::atomic<int> found = 0;
  const auto count = [&](const neighbors::NeighborList& list) {
    const auto* first = &truth.rows[std::size_t{index->row(list.query)} * 8];
    for (const auto& near : list.neighbors) found += std::count(first, first + 8, near.row);
  };
  neighbors::list_neighbors(*index, 8, calibrated.effort, count, executor);
  EXPECT_GE(found, 0.9 * 8 * 8000);
  EXPECT_LT(found, 0.97 * 8 * 8000);
}

TEST(RecallBound, IsSeldomAboveTheMean) {
  // All or nothing is the hardest case. Each mean is just the target, so every yes is a false one.
  Random random(0, 0);
  for (const double mean : {0.5, 0.9, 0.99}) {
    int shown = 0;
    int shown_lower = 0;
    std::vector<double> recalls(400);
    for (int trial = 0; trial < 400; ++trial) {
      for (double& recall : recalls) recall = random.uniform() < mean ? 1.0 : 0.0;
      shown += neighbors::shows_recall_above(recalls, mean, 0.05) ? 1 : 0;
      shown_lower += neighbors::shows_recall_above(recalls, mean - 0.13, 0.05) ? 1 : 0;
    }
    EXPECT_LE(shown, 20) << mean;
    EXPECT_GE(shown_lower, 380) << mean;
  }
}

void fuzz(const PointSet& set, const IndexOptions& options, int rounds) {
  SCOPED_TRACE(set.name);
  Index index(set.slice(3, set.rows - 3), options);
  index.add(set.slice(0, 1));
  index.calibrate(3, 0.7);
  inputs::fuzz_file(index.to_bytes(), rounds, [&](auto bytes) {
    const Index loaded = Index::from_bytes(bytes, {.threads = 1});
    std::vector<std::int64_t> rows = loaded.within(set.slice(0, 3), 0.5).rows;
    for (const double recall : {1.0, 0.7}) {
      std::ranges::copy(loaded.search(set.slice(0, 3), 3, {recall}).rows, std::back_inserter(rows));
    }
    for (const std::int64_t row : rows) ASSERT_LT(static_cast<std::size_t>(row), loaded.rows());
  });
}

TEST(IndexFile, SurvivesForgedChecksums) {
  for (const Metric metric : inputs::kMetrics) {
    const PointSet set = inputs::grid(40, 2, 30);
    for (const Search search : inputs::searches(metric, 2)) {
      fuzz(set, {metric, false, {.search = search}}, 250);
    }
  }
  fuzz(inputs::gaussian(40, 3), {.inner_product = true}, 250);
  fuzz(inputs::low_rank(2600, 72, 3), {}, 60);
}

}  // namespace
}  // namespace lowdist
