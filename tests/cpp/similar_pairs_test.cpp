#include "lowdist/similar_pairs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/basics.h"
#include "core/random.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::HasSubstr;

using Pair = std::tuple<std::int64_t, std::int64_t, double>;

std::vector<Pair> listed(const Pairs& pairs) {
  std::vector<Pair> list;
  list.reserve(pairs.rows.size());
  for (std::size_t index = 0; index < pairs.rows.size(); ++index) {
    list.emplace_back(pairs.rows[index].first, pairs.rows[index].second, pairs.distances[index]);
  }
  return list;
}

std::vector<Pair> all_pairs(const oracle::Table& distances) {
  std::vector<Pair> list;
  for (std::int64_t first = 0; first < std::ssize(distances); ++first) {
    for (std::int64_t second = first + 1; second < std::ssize(distances); ++second) {
      list.emplace_back(first, second, distances[first][second]);
    }
  }
  return list;
}

std::vector<Pair> within(std::vector<Pair> pairs, double radius) {
  std::erase_if(pairs, [&](const Pair& pair) { return std::get<2>(pair) > radius; });
  return pairs;
}

std::vector<Pair> by_distance(std::vector<Pair> pairs) {
  std::ranges::stable_sort(pairs, {}, [](const Pair& pair) { return std::get<2>(pair); });
  return pairs;
}

std::vector<Pair> streamed(const JoinItems& items, double radius, std::size_t size,
                           const JoinOptions& options) {
  PairStream stream(items, radius, options);
  std::vector<Pair> list;
  for (std::size_t last = size; last == size;) {
    const std::vector<Pair> batch = listed(stream.next(size, options.run));
    list.insert(list.end(), batch.begin(), batch.end());
    last = batch.size();
  }
  EXPECT_TRUE(stream.next(size).rows.empty());
  return list;
}

NearDuplicates duplicates_from(const std::vector<Pair>& pairs, std::size_t rows) {
  NearDuplicates right{std::vector<std::int64_t>(rows, -1), {}, std::vector<std::int64_t>(rows)};
  for (std::size_t row = 0; row < rows; ++row) right.groups.push_back(std::int64_t(row));
  for (const auto& [first, second, distance] : pairs) {
    ++right.matches[first];
    ++right.matches[second];
    if (right.duplicate_of[second] < 0) right.duplicate_of[second] = first;
    const auto [low, high] = std::minmax({right.groups[first], right.groups[second]});
    if (low != high) std::ranges::replace(right.groups, high, low);
  }
  return right;
}

/// Every form of the join gives these pairs, which are in row order.
void expect_join(const JoinItems& items, std::size_t rows, double radius,
                 const JoinOptions& options, const std::vector<Pair>& right) {
  SCOPED_TRACE(fmt::format("radius {}", radius));
  ASSERT_EQ(listed(similar_pairs(items, radius, options)), right);
  EXPECT_EQ(count_similar_pairs(items, radius, options), std::ssize(right));
  std::vector<Pair> stream = streamed(items, radius, 97, options);
  std::ranges::sort(stream);
  EXPECT_EQ(stream, right);
  const NearDuplicates found = near_duplicates(items, radius, options);
  const NearDuplicates wanted = duplicates_from(right, rows);
  EXPECT_EQ(std::tie(found.duplicate_of, found.groups, found.matches),
            std::tie(wanted.duplicate_of, wanted.groups, wanted.matches));
}

/// The oracle vouches for each distance to rounding. The radius is one of them, to the bit.
void expect_right_pairs(const PointSet& set, Metric metric) {
  const oracle::Table distances = oracle::distances(set.view(), set.view(), metric);
  const std::vector<Pair> all = listed(similar_pairs(set.view(), kInfinity, {metric}));
  ASSERT_EQ(all.size(), set.rows * (set.rows - 1) / 2);
  for (const auto& [first, second, distance] : all) {
    ASSERT_NEAR(distance, distances[first][second], oracle::rounding(metric, distance));
  }
  const std::vector<Pair> nearest = by_distance(all);
  const double radius = std::get<2>(nearest[3 * set.rows]);
  for (const RunOptions& run : inputs::runs(metric, set.columns)) {
    SCOPED_TRACE(fmt::format("{}, {}, {}", set.name, metric_name(metric), inputs::name_of(run)));
    const JoinOptions options{.metric = metric, .run = run};
    expect_join(set.view(), set.rows, radius, options, within(all, radius));
    const std::vector<Pair> closest = listed(closest_pairs(set.view(), 50, kInfinity, options));
    ASSERT_EQ(closest.size(), 50);
    for (std::size_t rank = 0; rank < closest.size(); ++rank) {
      ASSERT_EQ(std::get<2>(closest[rank]), std::get<2>(nearest[rank]));
      // Pairs whose keys differ may round to one distance, but not on a grid.
      const bool exact_ties = metric != Metric::cosine && metric != Metric::haversine &&
                              (set.name.starts_with("grid") || set.name.starts_with("duplicates"));
      ASSERT_TRUE(!exact_ties || closest[rank] == nearest[rank]) << rank;
    }
  }
}

TEST(SimilarPairs, EqualsAllPairsOnAwkwardInputs) {
  for (const Metric metric : inputs::kMetrics) {
    for (const auto& [rows, columns] : {std::pair{90, 3}, {70, 37}}) {
      for (const PointSet& set : inputs::awkward(rows, columns, metric, 3))
        expect_right_pairs(set, metric);
    }
  }
}

class SimilarPairsKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(SimilarPairsKernels);

TEST_P(SimilarPairsKernels, MeetsEachPairOnceAcrossCells) {
  static const PointSet set = inputs::grid(1300, 8, 4);
  for (const auto& [metric, radius] :
       {std::pair{Metric::euclidean, 2.0}, {Metric::hamming, 0.25}}) {
    static std::map<Metric, std::vector<Pair>> right;
    if (!right.contains(metric)) {
      right[metric] = within(all_pairs(oracle::distances(set.view(), set.view(), metric)), radius);
    }
    for (const RunOptions& run : inputs::runs(metric, set.columns)) {
      const JoinOptions options{.metric = metric, .run = run};
      EXPECT_EQ(listed(similar_pairs(set.view(), radius, options)), right[metric]);
    }
  }
}

TEST(SimilarPairs, StreamsInOneOrderAtAnyThreadCountAndBatchSize) {
  const PointSet set = inputs::grid(2000, 3, 12);
  const std::vector<Pair> order = streamed(set.view(), 1.0, 100'000, {.run = {.threads = 1}});
  EXPECT_EQ(streamed(set.view(), 1.0, 1000, {.run = {.threads = 4}}), order);
}

TEST(SimilarPairs, CopiesCostNothingUntilTheyAreListed) {
  const std::vector<double> zeros(100'000);
  const PointsView points(zeros.data(), zeros.size(), 1);
  EXPECT_EQ(count_similar_pairs(points, 0.0), 4'999'950'000);
  EXPECT_THAT(closest_pairs(points, 2).rows, testing::ElementsAre(RowPair{0, 1}, RowPair{0, 2}));
  EXPECT_EQ(PairStream(points, 0.0).next(3).rows.size(), 3);
  EXPECT_THAT(error_of([&] { std::ignore = similar_pairs(points, 0.0); }),
              HasSubstr("more than 100000000 pairs"));
}

TEST(SimilarPairs, TheLimitIsInclusive) {
  const PointSet set = inputs::gaussian(300, 2);
  const std::int64_t count = count_similar_pairs(set.view(), 0.5);
  EXPECT_EQ(std::ssize(similar_pairs(set.view(), 0.5, {.max_pairs = count}).rows), count);
  for (const std::int64_t most : {count - 1, std::int64_t{0}}) {
    EXPECT_THAT(
        error_of([&] { std::ignore = similar_pairs(set.view(), 0.5, {.max_pairs = most}); }),
        HasSubstr(fmt::format("more than {} pairs", most)));
  }
}

/// Sets of many sizes from a skewed vocabulary, most of them edits of an earlier one.
std::vector<std::vector<std::int64_t>> edited_sets(std::size_t count, std::int64_t spread) {
  Random random(1, count);
  const auto token = [&] { return spread * std::int64_t(random.below(1 + random.below(120))); };
  std::vector<std::vector<std::int64_t>> sets(2);
  while (sets.size() < count) {
    std::vector<std::int64_t> set = sets[random.below(sets.size())];
    set.resize(set.size() - std::min(set.size(), random.below(3)));
    for (std::size_t added = random.below(set.empty() ? 30 : 3); added > 0; --added) {
      set.insert(set.begin(), token());
    }
    sets.push_back(set);
  }
  return sets;
}

TEST(SimilarPairs, JaccardJoinsEqualAllPairs) {
  for (const std::int64_t spread : {std::int64_t{1}, -(std::int64_t{1} << 40)}) {
    std::vector<std::int64_t> offsets = {0};
    std::vector<std::int64_t> tokens;
    std::vector<std::set<std::int64_t>> sets;
    for (const auto& set : edited_sets(200, spread)) {
      tokens.insert(tokens.end(), set.begin(), set.end());
      offsets.push_back(std::ssize(tokens));
      sets.emplace_back(set.begin(), set.end());
    }
    oracle::Table distances;
    for (const auto& first : sets) {
      distances.emplace_back();
      for (const auto& second : sets) {
        const auto shared = double(std::ranges::count_if(
            first, [&](std::int64_t token) { return second.contains(token); }));
        const double both = double(first.size() + second.size()) - shared;
        distances.back().push_back(both == 0.0 ? 0.0 : (both - shared) / both);
      }
    }
    const SetsView view{offsets, tokens};
    const std::vector<Pair> all = all_pairs(distances);
    for (const double radius : {0.0, 0.1, 0.2, 1.0 / 3.0, 0.5, 0.7, 0.99, 1.0}) {
      expect_join(view, sets.size(), radius, {}, within(all, radius));
    }
    const std::vector<Pair> nearest = by_distance(all);
    for (const std::int64_t count : {1, 700, 19'900}) {
      EXPECT_EQ(listed(closest_pairs(view, count)),
                std::vector(nearest.begin(), nearest.begin() + count));
    }
    EXPECT_EQ(listed(closest_pairs(view, 19'900, 0.3)), within(nearest, 0.3));
  }
}

TEST(SimilarPairs, RefusesOffsetsOutsideTheTokens) {
  const std::vector<std::int64_t> tokens = {1, 2, 3};
  for (const auto& offsets : {std::vector<std::int64_t>{}, {-1, 2}, {0, 2, 1}, {0, 4}}) {
    EXPECT_THAT(error_of([&] {
                  std::ignore = similar_pairs(SetsView{offsets, tokens}, 0.5);
                }),
                HasSubstr("offsets"));
  }
}

}  // namespace
}  // namespace lowdist
