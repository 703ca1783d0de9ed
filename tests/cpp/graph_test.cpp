#include "lowdist/graph.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/basics.h"
#include "core/random.h"
#include "lowdist/connectivity.h"
#include "lowdist/distance_oracle.h"
#include "lowdist/error.h"
#include "support/fuzz.h"
#include "support/inputs.h"

namespace lowdist::graph {
namespace {

Edge random_edge(Random& random, std::size_t vertices) {
  return {static_cast<std::int64_t>(random.below(vertices)),
          static_cast<std::int64_t>(random.below(vertices))};
}

/// With loops, parallel edges and often several components. The seed also picks the weights: all
/// equal, small and whole with zeros, or over 18 orders of magnitude.
Graph random_graph(std::uint64_t seed, std::size_t vertices, std::size_t edges) {
  Random random(seed, 99);
  Graph graph{static_cast<std::int64_t>(vertices), {}, {}};
  for (std::size_t index = 0; index < edges; ++index) {
    graph.edges.push_back(random_edge(random, vertices));
    graph.weights.push_back(seed % 3 == 0   ? 2.0
                            : seed % 3 == 1 ? static_cast<double>(random.below(8))
                                            : std::exp2(60 * random.uniform()));
  }
  return graph;
}

std::vector<double> floyd_warshall(const Graph& graph) {
  const std::int64_t n = graph.vertices;
  std::vector<double> table(n * n, kInfinity);
  for (std::int64_t vertex = 0; vertex < n; ++vertex) table[vertex * n + vertex] = 0.0;
  for (std::size_t index = 0; const auto [u, v] : graph.edges) {
    table[u * n + v] = table[v * n + u] = std::min(table[u * n + v], graph.weights[index++]);
  }
  for (std::int64_t via = 0; via < n; ++via) {
    for (std::int64_t u = 0; u < n; ++u) {
      for (std::int64_t v = 0; v < n; ++v) {
        table[u * n + v] = std::min(table[u * n + v], table[u * n + via] + table[via * n + v]);
      }
    }
  }
  return table;
}

std::vector<Edge> every_pair(std::int64_t vertices) {
  std::vector<Edge> pairs;
  pairs.reserve(vertices * vertices);
  for (std::int64_t cell = 0; cell < vertices * vertices; ++cell) {
    pairs.push_back({cell / vertices, cell % vertices});
  }
  return pairs;
}

/// Each vertex's least relative, by relabelling a whole component for each edge.
std::vector<std::int64_t> least_relatives(std::int64_t vertices, const std::vector<Edge>& edges) {
  std::vector<std::int64_t> labels(vertices);
  std::iota(labels.begin(), labels.end(), 0);
  for (const auto [u, v] : edges) {
    const std::int64_t low = std::min(labels[u], labels[v]), high = std::max(labels[u], labels[v]);
    if (low != high) std::ranges::replace(labels, high, low);
  }
  return labels;
}

constexpr double kPathSlack = 1 + 1e-12;

TEST(GraphSpanner, KeepsEveryDistanceWithinTheStretchThatItMeasures) {
  for (std::uint64_t seed = 0; seed < 18; ++seed) {
    const Graph graph = random_graph(seed, 40, 30 + 25 * seed);
    const std::vector<double> truth = floyd_warshall(graph);
    for (const auto method : {SpannerMethod::greedy, SpannerMethod::baswana_sen}) {
      for (const double bound : {1.0, 2.5, 3.0, 5.0}) {
        SCOPED_TRACE(fmt::format("seed {}, method {}, {}", seed, static_cast<int>(method), bound));
        const Graph kept = spanner(graph.view(), bound, method, {.seed = seed});
        double worst = 1.0;
        for (std::size_t pair = 0; const double distance : floyd_warshall(kept)) {
          if (distance != truth[pair]) worst = std::max(worst, distance / truth[pair]);
          ++pair;
        }
        EXPECT_LE(worst, bound * kPathSlack);
        EXPECT_NEAR(stretch(graph.view(), kept.view()), worst, 1e-12);
      }
    }
  }
}

TEST(GraphSpanner, GreedyKeepsNoEdgeThatAShortPathReplaces) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Graph kept = spanner(random_graph(seed, 30, 90).view(), 3.0);
    for (std::size_t index = 0; index < kept.edges.size(); ++index) {
      Graph rest = kept;
      rest.weights[index] = kInfinity;
      const auto [u, v] = kept.edges[index];
      for (double& weight : rest.weights) {
        if (weight >= kept.weights[index] && seed != 0) weight = kInfinity;
      }
      EXPECT_GT(floyd_warshall(rest)[u * kept.vertices + v], 3 * kept.weights[index]);
    }
  }
}

TEST(GraphOracle, BoundsHoldOnEveryPair) {
  using enum OracleMethod;
  const std::vector<Edge> pairs = every_pair(45);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Graph graph = random_graph(seed, 45, 30 + 12 * seed);
    const std::vector<double> truth = floyd_warshall(graph);
    const double slack = seed % 3 == 2 ? kPathSlack : 1.0;
    for (const auto& [method, bound] :
         std::vector<std::pair<OracleMethod, double>>{{exact, 1},
                                                      {thorup_zwick, 1},
                                                      {thorup_zwick, 3},
                                                      {thorup_zwick, 7},
                                                      {mendel_naor, 5},
                                                      {mendel_naor, 128}}) {
      SCOPED_TRACE(fmt::format("seed {}, method {}, {}", seed, static_cast<int>(method), bound));
      const DistanceOracle built(graph.view(), {bound, method, "", {.threads = 1, .seed = seed}});
      const auto oracle = DistanceOracle::from_bytes(built.to_bytes());
      const std::vector<double> found = oracle.query(pairs);
      const auto [lower, upper] = oracle.bounds(pairs);
      ASSERT_EQ(oracle.stretch(), bound);
      for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
        ASSERT_TRUE(lower[pair] <= truth[pair] && truth[pair] <= upper[pair]) << pair;
        ASSERT_TRUE(truth[pair] <= found[pair] * slack) << pair;
        ASSERT_TRUE(found[pair] <= bound * truth[pair] * slack) << pair;
      }
    }
  }
}

TEST(GraphOracle, IsSmallOnAPathAndTheSameOnAnyThreads) {
  Graph path{2000, {}, {}};
  for (std::int64_t vertex = 1; vertex < 2000; ++vertex) path.edges.push_back({vertex - 1, vertex});
  for (const auto method : {OracleMethod::exact, OracleMethod::thorup_zwick}) {
    const DistanceOracle one(path.view(), {7.0, method, "", {.threads = 1}});
    const DistanceOracle many(path.view(), {7.0, method, "", {.threads = 3}});
    EXPECT_EQ(one.to_bytes(), many.to_bytes());
    EXPECT_LT(one.bytes(), 2000 * 40 * 12);
  }
}

/// Checks the ratios that an embedding reports against all pairs.
void expect_true_ratios(const Embedding& embedding, const Graph& graph) {
  const std::vector<double> truth = floyd_warshall(graph);
  double least = kInfinity, largest = 0.0;
  for (std::size_t pair = 0; const auto [u, v] : every_pair(graph.vertices)) {
    const double distance = truth[pair++];
    if (distance == 0.0 || distance == kInfinity) continue;
    double sum = 0.0, squares = 0.0, most = 0.0;
    for (std::size_t dim = 0; dim < embedding.dim; ++dim) {
      const double gap = std::abs(embedding.vectors[u * embedding.dim + dim] -
                                  embedding.vectors[v * embedding.dim + dim]);
      sum += gap;
      squares += gap * gap;
      most = std::max(most, gap);
    }
    const double apart = embedding.metric == Metric::chebyshev   ? most
                         : embedding.metric == Metric::manhattan ? sum
                                                                 : std::sqrt(squares);
    least = std::min(least, apart / distance);
    largest = std::max(largest, apart / distance);
  }
  EXPECT_NEAR(embedding.min_ratio, least, 1e-12);
  EXPECT_NEAR(embedding.max_ratio, largest, 1e-12);
  EXPECT_LE(largest, kPathSlack);
}

TEST(GraphEmbedding, ReportsItsTrueDistortion) {
  for (const std::uint64_t seed : {0, 1, 3, 4}) {
    const Graph graph = random_graph(seed, 70, 60 + 30 * seed);
    for (const double bound : {1.0, 3.0, 5.0}) {
      const Embedding embedding = matousek(graph.view(), bound);
      expect_true_ratios(embedding, graph);
      EXPECT_LE(embedding.distortion(), bound * kPathSlack);
    }
    expect_true_ratios(matousek(graph.view(), 3.0, {.dim = 5}), graph);
    for (const Metric metric : {Metric::euclidean, Metric::manhattan}) {
      const Embedding embedding = bourgain(graph.view(), metric);
      expect_true_ratios(embedding, graph);
      EXPECT_LE(embedding.distortion(), 4 * std::log2(70));
    }
  }
}

void change_edges(Connectivity& sketch, const std::vector<Edge>& edges, std::int64_t count,
                  int threads = 1) {
  sketch.update({edges, {&count, 1}}, {.threads = threads});
}

TEST(GraphConnectivity, FollowsEachUpdateAsListOrAsTables) {
  constexpr std::int64_t kCount = 40;
  const std::vector<Edge> pairs = every_pair(kCount);
  for (const std::int64_t capacity : {0, 25, 1000}) {
    Connectivity sketch(kCount, {.seed = 5, .capacity = capacity});
    Random random(capacity, 0);
    std::vector<Edge> edges;
    for (int step = 0; step < 600; ++step) {
      if (random.below(90) < edges.size()) {
        std::swap(edges[random.below(edges.size())], edges.back());
        change_edges(sketch, {{edges.back().to, edges.back().from}}, -6);
        edges.pop_back();
      } else {
        edges.push_back(step % 7 == 3 ? edges.at(0) : random_edge(random, kCount));
        change_edges(sketch, {edges.back()}, 6);
      }
      const std::vector<std::int64_t> truth = least_relatives(kCount, edges);
      const std::vector<std::uint8_t> joined = sketch.connected(pairs);
      for (std::size_t pair = 0; const auto [u, v] : pairs) {
        ASSERT_TRUE(joined[pair++] == (truth[u] == truth[v])) << capacity << " " << step;
      }
      if (step % 50 != 0) continue;
      const Graph forest = sketch.forest();
      EXPECT_EQ(least_relatives(kCount, forest.edges), truth);
      EXPECT_EQ(std::ssize(forest.edges), kCount - 1 - std::ranges::max(sketch.components()));
    }
    EXPECT_EQ(sketch.exact(), capacity == 1000);
  }
}

TEST(GraphConnectivity, TablesAreRightOnLongCyclesAndPaths) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::int64_t count = 1000 + static_cast<std::int64_t>(seed);
    std::vector<Edge> cycle(count);
    for (std::int64_t vertex = 0; vertex < count; ++vertex) {
      cycle[vertex] = {vertex, (vertex + 1) % count};
    }
    Connectivity sketch(count, {.seed = seed, .capacity = 0});
    change_edges(sketch, cycle, 1);
    EXPECT_EQ(std::ssize(sketch.forest().edges), count - 1);
    EXPECT_EQ(sketch.is_bipartite(), count % 2 == 0);
    change_edges(sketch, {cycle.back(), cycle[499]}, -1);
    std::vector<std::int64_t> halves(count, 1);
    std::fill_n(halves.begin(), 500, 0);
    EXPECT_EQ(sketch.components(), halves);
    EXPECT_TRUE(sketch.is_bipartite());
  }
}

TEST(GraphConnectivity, BytesDependOnTheSurvivingEdgesAlone) {
  const std::vector<Edge> noise = random_graph(1, 100, 3000).edges;
  for (const std::size_t size : {0, 150, 900}) {
    const std::vector<Edge> edges = random_graph(2, 100, size).edges;
    Connectivity direct(100, {.capacity = 200}), long_way(100, {.capacity = 200});
    Connectivity part(100, {.capacity = 200});
    for (const Edge edge : edges) change_edges(direct, {edge}, 1);
    change_edges(long_way, noise, -kMaxEdgeCount, 3);
    change_edges(part, edges, 1);
    long_way.merge(Connectivity::from_bytes(part.to_bytes()));
    change_edges(long_way, noise, kMaxEdgeCount);
    EXPECT_EQ(long_way.to_bytes(), direct.to_bytes());
    long_way.merge(long_way);
    long_way.subtract(direct);
    EXPECT_EQ(long_way.to_bytes(), direct.to_bytes());
  }
}

class GraphBatches : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(GraphBatches);

TEST_P(GraphBatches, GiveTheCellsOfSingleUpdates) {
  std::vector<Edge> edges = random_graph(1, 60, 1500).edges;
  for (std::size_t index = 0; index < 700; ++index) edges[index].from = 30;
  Connectivity batched(60, {.capacity = 0}), single(60, {.capacity = 0});
  change_edges(batched, edges, -3);
  for (const Edge edge : edges) change_edges(single, {edge}, -3);
  EXPECT_EQ(batched.to_bytes(), single.to_bytes());
}

TEST(GraphConnectivity, RefusesAnEdgeThatWasNeverInserted) {
  for (const std::int64_t capacity : {0, 10}) {
    Connectivity sketch(5, {.capacity = capacity});
    const std::vector<Edge> edge = {{1, 3}};
    EXPECT_FALSE(sketch.connected(edge)[0]);
    change_edges(sketch, edge, -1);
    EXPECT_NE(inputs::error_of([&] { (void)sketch.connected(edge); }).find("from 1 to 3"),
              std::string::npos);
    change_edges(sketch, edge, 1);
    EXPECT_FALSE(sketch.connected(edge)[0]);
  }
}

TEST(GraphFiles, DamageIsRefusedAndForgeryIsHarmless) {
  const Graph graph = random_graph(1, 12, 20);
  const std::vector<Edge> pairs = every_pair(12);
  for (const auto method : {OracleMethod::thorup_zwick, OracleMethod::mendel_naor}) {
    inputs::fuzz_file(DistanceOracle(graph.view(), {5.0, method, "names"}).to_bytes(), 150,
                      [&](auto bytes) { (void)DistanceOracle::from_bytes(bytes).bounds(pairs); });
  }
  for (const std::int64_t capacity : {3, 100}) {
    Connectivity sketch(12, {.capacity = capacity});
    sketch.update({graph.edges, {}, std::span(graph.weights).first(capacity == 3 ? 1 : 20)});
    inputs::fuzz_file(sketch.to_bytes(), 150, [&](auto bytes) {
      const auto loaded = Connectivity::from_bytes(bytes);
      (void)loaded.to_bytes();
      if (loaded.vertices() > 1000) return;
      (void)loaded.connected(pairs);
      (void)loaded.is_bipartite();
      (void)loaded.tree_weight();
    });
  }
}

}  // namespace
}  // namespace lowdist::graph
