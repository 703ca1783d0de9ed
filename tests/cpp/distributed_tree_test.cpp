#include "lowdist/distributed_tree.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "lowdist/dendrogram.h"
#include "support/local_cluster.h"
#include "support/oracle.h"

namespace lowdist::distributed {
namespace {

using inputs::PointSet;
using testing::HasSubstr;
using enum TreeMethod;

struct Solved {
  Solved(const PointSet& points, const TreeOptions& options, std::vector<std::int64_t> ids = {})
      : tree(spanning_tree(cluster, cluster.load(points.view(), std::move(ids)), options)) {
    const Columns table = cluster.table(edges(cluster, tree));
    std::vector<Link> links;
    links.reserve(table.first.size());
    for (std::size_t row = 0; row < table.first.size(); ++row) {
      links.push_back({table.values[row], 0.0, table.first[row], table.second[row]});
    }
    std::sort(links.begin(), links.end());
    for (const Link& link : links) {
      local.edges.push_back({link.low, link.high});
      local.weights.push_back(link.weight);
    }
  }

  LocalCluster cluster;
  Tree tree;
  SpanningTree local;
};

std::set<std::pair<std::int64_t, std::int64_t>> edge_set(const SpanningTree& tree) {
  std::set<std::pair<std::int64_t, std::int64_t>> pairs;
  for (const Edge& edge : tree.edges) pairs.emplace(edge.from, edge.to);
  return pairs;
}

SpanningTree on_one_machine(const PointSet& points, const TreeOptions& options) {
  return lowdist::spanning_tree(points.view(),
                                {options.metric, 0.0, options.min_samples, {.threads = 1}});
}

void expect_exact(const PointSet& points, const TreeOptions& options, bool same_edges) {
  SCOPED_TRACE(fmt::format("{} {}x{}, {}, {}, min_samples {}, {} shares", points.name, points.rows,
                           points.columns, metric_name(options.metric),
                           tree_method_name(options.method), options.min_samples, options.shares));
  const Solved solved(points, options);
  const SpanningTree expected = on_one_machine(points, options);
  ASSERT_EQ(solved.local.weights, expected.weights);
  EXPECT_TRUE(solved.tree.exact);
  EXPECT_NEAR(solved.tree.cost, expected.cost, 1e-12 * expected.cost);
  EXPECT_EQ(cut_into(solved.local, 1).clusters, 1);  // It throws at a cycle.
  if (same_edges) {
    EXPECT_EQ(edge_set(solved.local), edge_set(expected));
  }
}

/// The largest factor by which a pair merges late. The true tree's edges include the worst pair.
double worst_stretch(const PointSet& points, const Solved& solved, const TreeOptions& options) {
  const SpanningTree exact = on_one_machine(points, options);
  const oracle::Table heights = oracle::merge_heights(solved.local);
  double worst = 1.0;
  for (std::size_t rank = 0; rank < exact.edges.size(); ++rank) {
    const double height = heights[exact.edges[rank].from][exact.edges[rank].to];
    if (height > exact.weights[rank]) worst = std::max(worst, height / exact.weights[rank]);
  }
  return worst;
}

PointSet spiral(std::size_t rows) {
  PointSet points = inputs::gaussian(rows, 2);
  for (std::size_t row = 0; row < rows; ++row) {
    const double angle = 20.0 * std::numbers::pi * static_cast<double>(row * 7919 % rows) /
                         static_cast<double>(rows);
    points.at(row, 0) = angle * std::cos(angle) + 0.01 * points.at(row, 0);
    points.at(row, 1) = angle * std::sin(angle) + 0.01 * points.at(row, 1);
  }
  return points;
}

PointSet lattice(std::size_t side) {
  PointSet points = inputs::gaussian(side * side, 2);
  for (std::size_t row = 0; row < points.rows; ++row) {
    const std::size_t site = row * 7919 % points.rows;
    points.at(row, 0) = static_cast<double>(site % side);
    points.at(row, 1) = std::floor(static_cast<double>(site) / static_cast<double>(side));
  }
  return points;
}

TEST(DistributedTree, AwkwardInputsGetTheOneMachineTree) {
  for (const Metric metric : inputs::kMetrics) {
    for (const PointSet& points :
         inputs::awkward(200, metric == Metric::haversine ? 2 : 3, metric)) {
      for (const std::int64_t min_samples : {1, 4}) {
        expect_exact(points, {metric, 0.0, min_samples, pairs, 3}, true);
        if (metric != Metric::hamming)
          expect_exact(points, {metric, 0.0, min_samples, guests, 5}, false);
      }
    }
  }
}

TEST(DistributedTree, HeightsAreThoseOfPrimsAlgorithm) {
  for (const std::size_t columns : {1, 4, 40}) {
    const PointSet points = inputs::clusters(300, columns, 5, 10.0);
    const oracle::Table distances =
        oracle::distances(points.view(), points.view(), Metric::euclidean);
    for (const std::int64_t min_samples : {1, 7, 300}) {
      const Solved solved(points, {.min_samples = min_samples, .shares = 4});
      EXPECT_EQ(solved.tree.method, columns <= 5 ? guests : pairs);
      EXPECT_THAT(solved.local.weights,
                  testing::Pointwise(
                      testing::DoubleNear(1e-12),
                      oracle::prim_heights(oracle::mutual_reachability(distances, min_samples))));
    }
  }
}

TEST(DistributedTree, CellsOfManyGroupsKeepTheEdgesAndTheirTies) {
  for (const PointSet& points :
       {spiral(12000), lattice(110), inputs::clusters(12000, 3, 9, 30.0)}) {
    for (const std::int64_t min_samples : {1, 5})
      expect_exact(points, {.min_samples = min_samples, .shares = 7}, true);
  }
  expect_exact(inputs::grid(12000, 2, 60), {.shares = 7}, false);
}

TEST(DistributedTree, TinyInputsLeaveMostPartsEmpty) {
  for (const std::size_t rows : {1, 2, 3, 9}) {
    for (const TreeMethod method : {guests, pairs}) {
      expect_exact(inputs::gaussian(rows, 2),
                   {.min_samples = rows > 2 ? 3 : 1, .method = method, .shares = 5}, true);
    }
    EXPECT_EQ(Solved(inputs::gaussian(rows, 2), {.method = quadtree}).local.edges.size(), rows - 1);
  }
}

TEST(DistributedTree, FewRowsMoveTwiceAndNoTaskHoldsMany) {
  const Solved plane(inputs::clusters(120000, 2, 30, 20.0), {});
  EXPECT_LT(plane.tree.guests, 0.03 * 120000);
  EXPECT_LT(plane.tree.largest_task, 0.16 * 120000);
  EXPECT_EQ(plane.cluster.shuffles, 2U);
  EXPECT_EQ(plane.cluster.kept.size(), 1U);

  const Solved equal(inputs::grid(20000, 2, 1), {.shares = 8});
  EXPECT_LT(equal.tree.largest_task, 0.16 * 20000);
  EXPECT_EQ(equal.tree.cost, 0.0);
}

TEST(DistributedTree, LongMessagesArriveWhole) {
  PointSet points = inputs::grid(54000, 64, 1);  // Equal rows make the tree itself cheap.
  for (std::size_t row = 0; row < points.rows; ++row)
    points.at(row, 63) = static_cast<double>(row * row % 101);
  expect_exact(points, {}, true);
}

TEST(DistributedTree, BoruvkasRoundsSpareASmallDriver) {
  for (const TreeMethod method : {guests, pairs}) {
    const TreeOptions options{.method = method, .shares = 3, .run = {.memory = 2048}};
    expect_exact(lattice(30), options, true);
    EXPECT_GT(Solved(lattice(30), options).cluster.shuffles, 10U);
  }
}

TEST(DistributedTree, EpsBoundsEveryPairAndSendsFewerGuests) {
  for (const std::uint64_t seed : {0, 1, 2}) {
    const PointSet points = inputs::clusters(900, 2 + 2 * seed, 6, 5.0, seed);
    const TreeOptions options{
        .eps = 1.0, .min_samples = seed == 1 ? 3 : 1, .method = guests, .shares = 8};
    const Solved solved(points, options);
    EXPECT_FALSE(solved.tree.exact);
    EXPECT_LE(worst_stretch(points, solved, options), solved.tree.ratio);
    EXPECT_LE(solved.tree.ratio, 2.0);
    EXPECT_LE(solved.tree.lower_bound, on_one_machine(points, options).cost);
    EXPECT_LT(solved.tree.guests,
              Solved(points, {.min_samples = options.min_samples, .method = guests, .shares = 8})
                  .tree.guests);
  }
}

TEST(DistributedTree, QuadtreesKeepTheBoundThatTheirNetsEarn) {
  double worst = 1.0;
  for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::chebyshev}) {
    for (const std::size_t columns : {1, 2, 3}) {
      for (const PointSet& points : inputs::awkward(120, columns, metric, columns)) {
        SCOPED_TRACE(fmt::format("{}, {} columns, {}", points.name, columns, metric_name(metric)));
        const TreeOptions options{
            metric, 0.0, 1, quadtree, 6, 64, {.seed = columns, .memory = 1 << 20}};
        const Solved solved(points, options);
        const double stretch = worst_stretch(points, solved, options);
        EXPECT_LE(stretch, solved.tree.ratio);
        worst = std::max(worst, stretch);
      }
    }
  }
  EXPECT_GT(worst, 1.0) << "the nets dropped nothing that mattered";
  const TreeOptions options{.eps = 0.25, .method = quadtree};
  const Solved solved(spiral(1000), options);
  EXPECT_LE(worst_stretch(spiral(1000), solved, options), solved.tree.ratio);
  EXPECT_LE(solved.tree.ratio, 1.25);
}

TEST(DistributedTree, SubsetsOfColumnsGiveTheExactHammingTree) {
  for (const std::size_t levels : {1, 2, 6, 1000}) {
    expect_exact(inputs::grid(300, 5, levels), {Metric::hamming, 0.0, 1, quadtree, 3}, false);
  }
}

TEST(DistributedTree, OneCycleIsToldFromTwo) {
  constexpr std::size_t kRows = 60;
  for (const std::size_t length : {kRows, kRows / 2}) {
    PointSet points{"cycles", kRows, kRows, std::vector<double>(kRows * kRows), {}};
    for (std::size_t row = 0; row < kRows; ++row) {
      const std::size_t next = row - row % length + (row + 1) % length;
      points.at(row, row) = 1.0;
      points.at(row, next) = points.at(next, row) = std::sqrt(0.5);
    }
    EXPECT_NEAR(Solved(points, {}).tree.longest[0].weight, length == kRows ? 1.0823922 : 2.0, 1e-7);
  }
}

TEST(DistributedTree, CutsGiveTheOneMachineLabels) {
  for (const auto& [points, options] :
       {std::pair(lattice(70), TreeOptions{.shares = 3}),
        {inputs::gaussian(4900, 3), {.min_samples = 4, .shares = 2}},
        {inputs::gaussian(4900, 6), {}}}) {
    Solved solved(points, options);
    const SpanningTree local = on_one_machine(points, options);
    const auto expect_same = [&](const Cut& cut, const Clustering& expected) {
      ASSERT_EQ(solved.cluster.labels(cut.labels), expected.labels);
      EXPECT_EQ(cut.clusters, static_cast<std::size_t>(expected.clusters));
      EXPECT_EQ(cut.tied, expected.tied);
      EXPECT_EQ(cut.sizes[0], std::ranges::count(expected.labels, 0));
    };
    for (const std::int64_t clusters : {1, 2, 1024, 1025, 3000, 4899, 4900}) {
      expect_same(cut_into(solved.cluster, solved.tree, clusters),
                  lowdist::cut_into(local, clusters));
    }
    for (const double distance : {0.0, local.weights[2000], local.weights[4890], 1e9}) {
      expect_same(cut_at(solved.cluster, solved.tree, distance), lowdist::cut_at(local, distance));
    }
  }
}

TEST(DistributedTree, TooManyClustersToOrderAreStillNumberedWithoutGaps) {
  const PointSet points = inputs::gaussian(2000, 2);
  Solved solved(points, {.shares = 5});
  const Cut cut = cut_into(solved.cluster, solved.tree, 700, 10);
  const std::vector<std::int64_t> labels = solved.cluster.labels(cut.labels);
  const std::vector<std::int64_t> expected =
      lowdist::cut_into(on_one_machine(points, {}), 700).labels;
  std::set<std::pair<std::int64_t, std::int64_t>> matches;
  for (std::size_t row = 0; row < points.rows; ++row) matches.emplace(labels[row], expected[row]);
  EXPECT_EQ(matches.size(), 700U);
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), 700U);
  EXPECT_EQ(std::ranges::max(labels), 699);
  EXPECT_TRUE(cut.sizes.empty());
}

TEST(DistributedTree, IdsMayBeAnyDistinctIntegers) {
  const PointSet points = inputs::gaussian(500, 2);
  std::vector<std::int64_t> ids;
  ids.reserve(points.rows);
  for (std::uint64_t row = 0; row < points.rows; ++row)
    ids.push_back(static_cast<std::int64_t>(row * 0x9E3779B97F4A7C15));
  std::set<std::pair<std::int64_t, std::int64_t>> expected;
  for (const Edge& edge : on_one_machine(points, {}).edges)
    expected.insert(std::minmax(ids[edge.from], ids[edge.to]));
  for (const TreeMethod method : {guests, pairs}) {
    EXPECT_EQ(edge_set(Solved(points, {.method = method}, ids).local), expected);
  }
  ids[17] = ids[400] = -5;
  for (const TreeOptions& options : {TreeOptions{},
                                     {.min_samples = 2},
                                     {.method = pairs},
                                     {.method = quadtree},
                                     {.metric = Metric::hamming, .method = quadtree}}) {
    EXPECT_THAT(inputs::error_of([&] { Solved(points, options, ids); }),
                HasSubstr("id -5 is repeated"));
  }
}

TEST(DistributedTree, BadRowsAreNamedByTheirIds) {
  const auto error_for = [](std::vector<std::vector<double>> rows, std::size_t split,
                            Metric metric) {
    std::vector<std::vector<Message>> parts(2);
    for (std::size_t part = 0; part < 2; ++part) {
      std::vector<std::int64_t> ids;
      std::vector<std::int64_t> lengths;
      std::vector<double> values;
      for (std::size_t row = part * split; row < (part == 0 ? split : rows.size()); ++row) {
        ids.push_back(70 + static_cast<std::int64_t>(row));
        lengths.push_back(rows[row].empty() ? -1 : std::ssize(rows[row]));
        values.insert(values.end(), rows[row].begin(), rows[row].end());
      }
      parts[part].push_back(
          {0, pack_rows({ids, lengths, PointsView(values.data(), values.size(), 1)})});
    }
    LocalCluster cluster;
    return inputs::error_of(
        [&] { static_cast<void>(spanning_tree(cluster, cluster.add(parts), {metric})); });
  };
  using enum Metric;
  EXPECT_THAT(error_for({}, 0, euclidean), HasSubstr("no rows"));
  EXPECT_THAT(error_for({{1, 2}, {}}, 1, euclidean), HasSubstr("id 71: the vector is null"));
  for (const std::size_t split : {1, 2}) {
    EXPECT_THAT(error_for({{1, 2}, {3, 4}, {5}}, split, euclidean),
                HasSubstr("id 72 has a vector of length 1"));
  }
  EXPECT_THAT(error_for({{1, 2}, {3, 4}, {5, NAN}}, 1, euclidean),
              HasSubstr("id 72, column 1: NaN"));
  EXPECT_THAT(error_for({{1, 2}, {0, 0}}, 1, cosine), HasSubstr("id 71: it is a zero vector"));
  EXPECT_THAT(error_for({{1, 2}, {122, 37}}, 1, haversine),
              HasSubstr("id 71, column 0: latitude 122"));
  EXPECT_THAT(error_for({{1e-200}, {0}, {1e300}}, 2, euclidean),
              HasSubstr("id 72, column 0: float64 cannot"));
}

TEST(DistributedTree, OptionsThatCannotBeKeptAreRefused) {
  const auto error_for = [](const TreeOptions& options, std::size_t columns = 3) {
    return inputs::error_of([&] { Solved(inputs::gaussian(10, columns), options); });
  };
  EXPECT_THAT(error_for({.min_samples = 11}), HasSubstr("number of rows, 10"));
  EXPECT_THAT(error_for({.eps = -1.0}), HasSubstr("eps must be"));
  EXPECT_THAT(error_for({.net_size = 5}), HasSubstr("net_size is for"));
  EXPECT_THAT(error_for({.method = guests}, 13), HasSubstr("at most 12 columns"));
  EXPECT_THAT(error_for({.method = quadtree}, 6), HasSubstr("at most 5 columns"));
  EXPECT_THAT(error_for({.metric = Metric::cosine, .method = quadtree}),
              HasSubstr("does not take cosine"));
  EXPECT_THAT(error_for({.eps = 0.01, .method = quadtree}), HasSubstr("too many for a task"));
}

}  // namespace
}  // namespace lowdist::distributed
