// A slow path that gives right answers would pass every other test, so these count the work done.
#include "neighbors/index.h"

#include <atomic>

#include "neighbors/distinct.h"
#include "neighbors/kd_tree.h"
#include "neighbors/nearest_heaps.h"
#include "support/inputs.h"

namespace lowdist::neighbors {
namespace {

using inputs::PointSet;

struct Indexed {
  explicit Indexed(const PointSet& set, Metric metric = Metric::euclidean,
                   Search search = Search::automatic)
      : space(set.view(), std::nullopt, metric, executor),
        distinct(space.points(), executor),
        index(build_index(space, distinct.originals(), 8, {.search = search}, executor)) {}

  [[nodiscard]] const KdTree* tree() const { return dynamic_cast<const KdTree*>(index.get()); }

  Executor executor{{}};
  Space space;
  DistinctRows distinct;
  std::unique_ptr<Index> index;
};

class CountingHeaps : public NearestHeaps {
 public:
  using NearestHeaps::NearestHeaps;

  void visit(std::size_t slot, Id point, double key) override {
    ++exact_keys;
    NearestHeaps::visit(slot, point, key);
  }

  std::atomic<std::size_t> exact_keys = 0;
};

std::size_t exact_keys_per_query(const PointSet& set, Metric metric) {
  Indexed indexed(set, metric, Search::screen);
  std::vector<Id> queries;
  queries.reserve(128);
  for (Id point = 0; point < 128; ++point) queries.push_back(point);
  CountingHeaps heaps(*indexed.index, queries.size(), 1);
  indexed.index->scan(queries, heaps, indexed.executor);
  return heaps.exact_keys / queries.size();
}

class IndexWork : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(IndexWork);

TEST_P(IndexWork, TheScreenLeavesFewExactKeys) {
  PointSet outlier = inputs::gaussian(3000, 64);
  outlier.at(5, 5) = 1e12;
  PointSet filled = outlier;
  filled.at(5, 5) = 9.97e36;
  for (const PointSet& set : {outlier, filled, inputs::clusters(3000, 64, 3, 1e6)}) {
    for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::chebyshev}) {
      EXPECT_LT(exact_keys_per_query(set, metric), 30) << set.name << ' ' << metric_name(metric);
    }
  }
}

TEST(IndexWork, HeavyTailsAreStillScreened) {
  PointSet set = inputs::gaussian(3000, 64);
  for (double& value : set.values) value = 1.0 / value;
  for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::chebyshev}) {
    EXPECT_LT(exact_keys_per_query(set, metric), 100) << metric_name(metric);
  }
}

TEST(IndexWork, TiesAreNotAllChecked) {
  EXPECT_LT(exact_keys_per_query(inputs::grid(6000, 40, 2), Metric::chebyshev), 600);
  EXPECT_LT(exact_keys_per_query(inputs::gaussian(6000, 8), Metric::hamming), 600);
}

TEST_P(IndexWork, TheTreeLooksAtFewPointsAtAnyOffsetOrScale) {
  for (const PointSet& set : inputs::awkward(8000, 3, Metric::euclidean)) {
    const Indexed indexed(set);
    ASSERT_NE(indexed.tree(), nullptr);
    EXPECT_LT(indexed.tree()->points_per_query(8, kInfinity), 900.0) << set.name;
  }
}

TEST(IndexWork, TheTreeSkipsSubtreesThatLoseATie) {
  PointSet set = inputs::gaussian(20000, 3);
  for (std::size_t row = 0; row < set.rows; ++row) set.at(row, 0) = row % 2 == 0 ? 0.0 : 100.0;
  Indexed indexed(set, Metric::chebyshev);
  std::vector<Id> sides;
  sides.reserve(set.rows);
  for (Id point = 0; point < set.rows; ++point) sides.push_back(indexed.index->row(point) % 2);
  indexed.index->set_labels(sides, indexed.executor);
  const std::vector<Id> queries = {5, 15000};
  CountingHeaps heaps(*indexed.index, queries.size(), 1);
  indexed.index->scan(queries, heaps, indexed.executor);
  EXPECT_LT(heaps.exact_keys, 100);
  for (const std::size_t slot : {0, 1})
    EXPECT_EQ(heaps.sorted(slot)[0].row, 1 - sides[queries[slot]]);
}

TEST(IndexChoice, FollowsTheIntrinsicDimension) {
  EXPECT_NE(Indexed(inputs::low_rank(30000, 16, 1)).tree(), nullptr);
  EXPECT_EQ(Indexed(inputs::gaussian(30000, 16)).tree(), nullptr);
}

TEST(DistinctRows, FindsTheFirstEqualRow) {
  PointSet set = inputs::grid(200000, 1, 1000);
  set.at(0, 0) = 0.0;
  set.at(1, 0) = -0.0;
  const Indexed indexed(set);
  std::vector<Id> first(1001, kNoId);
  for (Id row = 0; row < set.rows; ++row) {
    Id& original = first[static_cast<std::size_t>(set.at(row, 0))];
    original = std::min(original, row);
    ASSERT_EQ(indexed.distinct.original_of(row), original);
  }
  EXPECT_EQ(indexed.index->members(), 1001);
}

}  // namespace
}  // namespace lowdist::neighbors
