#include "lowdist/hdbscan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "lowdist/error.h"

namespace lowdist {
namespace {

using Labels = std::vector<std::int64_t>;
using Values = std::vector<double>;
constexpr double kInf = std::numeric_limits<double>::infinity();

PointsView column(const Values& values) { return {values.data(), values.size(), 1}; }

Hdbscan cluster(const Values& values, std::int64_t min_cluster_size, std::int64_t min_samples) {
  return hdbscan(column(values),
                 {.selection = {.min_cluster_size = min_cluster_size}, .min_samples = min_samples});
}

/// A tree in merge order, with row i renamed to names[i] and ties in random order.
SpanningTree shuffled_tree(const std::vector<Edge>& edges, const Values& weights,
                           const Labels& names, std::mt19937& random) {
  std::vector<std::size_t> order(edges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return weights[i]; });
  SpanningTree tree;
  for (const std::size_t i : order) {
    const auto [from, to] = std::minmax(names[edges[i].from], names[edges[i].to]);
    tree.edges.push_back({from, to});
    tree.weights.push_back(weights[i]);
  }
  return tree;
}

template <class T>
std::vector<T> sorted(std::vector<T> values) {
  std::ranges::sort(values);
  return values;
}

TEST(Hdbscan, MatchesAnExampleWorkedByHand) {
  // The gaps are 1 2 | 8 | 1 1 4 | 16.
  const DensityClusters found = cluster({0, 1, 3, 11, 12, 13, 17, 33}, 2, 1).clusters;

  EXPECT_EQ(found.labels, (Labels{0, 0, 0, 1, 1, 1, 1, kNoise}));
  EXPECT_EQ(found.probabilities, (Values{1, 1, 0.5, 1, 1, 1, 0.25, 0}));
  EXPECT_EQ(found.outlier_scores, (Values{0, 0, 0.5, 0, 0, 0, 0.75, 15.0 / 16}));
  EXPECT_EQ(found.condensed.row_heights, (Values{1, 1, 2, 1, 1, 1, 4, 16}));
  EXPECT_EQ(found.condensed.births, (Values{kInf, 8, 8}));
  EXPECT_EQ(found.condensed.stabilities[0], 7.0 / 8 + 1.0 / 16);
  EXPECT_EQ(found.condensed.stabilities[found.selected[0]], 2.5 - 3.0 / 8);
  EXPECT_EQ(found.condensed.stabilities[found.selected[1]], 3.25 - 4.0 / 8);
}

TEST(Hdbscan, ARowMidwayBetweenClustersIsNoiseInEveryOrder) {
  Values values{0, 1, 2, 5, 8, 9, 10};
  do {
    const Labels labels = cluster(values, 3, 2).clusters.labels;
    const bool low_first = values[values[0] == 5 ? 1 : 0] < 5;
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::int64_t side = (values[row] < 5) == low_first ? 0 : 1;
      ASSERT_EQ(labels[row], values[row] == 5 ? kNoise : side) << testing::PrintToString(values);
    }
  } while (std::ranges::next_permutation(values).found);
}

TEST(Hdbscan, EqualGapsSplitAClusterThreeWays) {
  const CondensedTree tree = cluster({0, 1, 5, 6, 10, 11}, 2, 1).clusters.condensed;
  EXPECT_EQ(tree.parents, (std::vector<std::int32_t>{-1, 0, 0, 0}));
  EXPECT_EQ(tree.sizes, (Labels{6, 2, 2, 2}));
}

TEST(Hdbscan, NoBitDependsOnRowOrderOrOnHowTiesAreBroken) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t rows = 2 + random() % 600;
    const std::size_t levels = 2 + random() % 40;
    std::vector<Edge> edges;
    Values weights;
    for (std::size_t row = 1; row < rows; ++row) {
      const auto back = 1 + random() % std::min<std::size_t>(row, 4);
      edges.push_back({static_cast<std::int64_t>(row - back), static_cast<std::int64_t>(row)});
      weights.push_back(0.1 * static_cast<double>(random() % levels + trial % 2));
    }
    const SelectionOptions options{.min_cluster_size = 2 + trial % 9};
    Labels names(rows);
    std::iota(names.begin(), names.end(), 0);
    const auto first = density_clusters(shuffled_tree(edges, weights, names, random), options);
    std::ranges::shuffle(names, random);
    const auto second = density_clusters(shuffled_tree(edges, weights, names, random), options);

    ASSERT_EQ(sorted(first.condensed.stabilities), sorted(second.condensed.stabilities));
    ASSERT_EQ(first.selected.size(), second.selected.size());
    Labels renamed(first.selected.size(), kNoise);
    for (std::size_t row = 0; row < rows; ++row) {
      ASSERT_EQ(first.probabilities[row], second.probabilities[names[row]]);
      ASSERT_EQ(first.outlier_scores[row], second.outlier_scores[names[row]]);
      const std::int64_t label = second.labels[names[row]];
      ASSERT_EQ(first.labels[row] == kNoise, label == kNoise);
      if (label == kNoise) continue;
      if (renamed[first.labels[row]] == kNoise) renamed[first.labels[row]] = label;
      ASSERT_EQ(renamed[first.labels[row]], label);
    }
  }
}

TEST(Hdbscan, ScalingTheHeightsChangesNoLabelOrScore) {
  const Hdbscan plain = cluster({0, 1, 3, 4, 20, 21, 24, 25, 26, 60, 61, 200}, 2, 1);
  for (const int exponent : {-1070, -1022, 1015}) {
    SpanningTree tree = plain.tree;
    for (double& weight : tree.weights) weight = std::ldexp(weight, exponent);
    const DensityClusters scaled = density_clusters(tree, plain.clusters.selection);
    EXPECT_EQ(scaled.labels, plain.clusters.labels) << exponent;
    EXPECT_EQ(scaled.probabilities, plain.clusters.probabilities) << exponent;
    EXPECT_EQ(scaled.outlier_scores, plain.clusters.outlier_scores) << exponent;
  }
}

TEST(Hdbscan, HeightsOfEveryMagnitudeTogetherGiveNoNan) {
  const std::vector<Edge> edges{{0, 1}, {2, 3}, {4, 5}, {3, 4}, {1, 2},
                                {6, 7}, {8, 9}, {5, 6}, {7, 8}};
  const Values weights{0, 5e-324, 1e-323, 2e-323, 1, 1e307, 1.5e307, 1.7e308, 1.7e308};
  const DensityClusters found = density_clusters({edges, weights}, {.min_cluster_size = 2});
  EXPECT_EQ(found.labels, (Labels{0, 0, 1, 1, 1, 1, 2, 2, 3, 3}));
  for (const auto& values :
       {found.probabilities, found.outlier_scores, found.condensed.stabilities}) {
    for (const double value : values) EXPECT_GE(value, 0.0);
  }
}

TEST(Hdbscan, ATreeAsDeepAsItsRowsNeedsNoStack) {
  constexpr std::int64_t kPairs = 300'000;
  SpanningTree tree;
  for (std::int64_t i = 0; i < kPairs; ++i) tree.edges.push_back({2 * i, 2 * i + 1});
  tree.weights.assign(kPairs, 1.0);
  for (std::int64_t i = 1; i < kPairs; ++i) {
    tree.edges.push_back({0, 2 * i});
    tree.weights.push_back(static_cast<double>(10 + i));
  }
  const DensityClusters found = density_clusters(tree, {.min_cluster_size = 2});
  EXPECT_EQ(found.selected.size(), kPairs);
  EXPECT_EQ(found.condensed.parents.size(), 2 * kPairs - 1);
}

TEST(Hdbscan, RefusesEdgesThatAreNoTree) {
  const auto refused = [](const std::vector<Edge>& edges, const Values& weights) {
    for (const std::int64_t size : {2, 4}) {
      EXPECT_THROW((void)density_clusters({edges, weights}, {.min_cluster_size = size}), Error);
    }
  };
  refused({{0, 1}, {1, 2}, {0, 2}}, {1, 2, 3});
  refused({{0, 1}, {1, 2}, {2, 4}}, {1, 2, 3});
  refused({{0, 1}, {1, 2}, {2, 3}}, {1, 3, 2});
  refused({{0, 1}, {1, 2}, {2, 3}}, {1, std::nan(""), 3});
  refused({{0, 1}, {1, 2}, {2, 3}}, {-1, 2, 3});
  refused({{0, 1}, {1, 2}, {2, 3}}, {1, 2});
}

TEST(Hdbscan, PredictsByTheHeightAtWhichAClusterIsReached) {
  const Values values{0, 1, 3, 11, 12, 13, 17, 33};
  const Values queries{0.5, -4, -8, 3, 19, 33, 32};
  const Prediction found = predict(cluster(values, 2, 1), column(values), column(queries));
  EXPECT_EQ(found.labels, (Labels{0, 0, kNoise, 0, 1, kNoise, kNoise}));
  EXPECT_EQ(found.probabilities, (Values{1, 0.25, 0, 0.5, 0.25, 0, 0}));
}

TEST(Hdbscan, VerifyRejectsEachKindOfTampering) {
  const Values values{0, 1, 3, 11, 12, 13, 17, 33};
  const Hdbscan honest = cluster(values, 2, 1);
  EXPECT_NO_THROW(verify(honest, column(values)));

  using Change = std::function<void(DensityClusters&)>;
  const std::vector<std::pair<std::string, Change>> changes{
      {"label", [](auto& c) { c.labels[7] = 1; }},
      {"probability", [](auto& c) { c.probabilities[2] = 1; }},
      {"score", [](auto& c) { c.outlier_scores[7] = 0; }},
      {"selected", [](auto& c) { c.selected[0] = 0; }},
      {"option", [](auto& c) { c.selection.min_cluster_size = 4; }},
      {"parent", [](auto& c) { c.condensed.parents[2] = 1; }},
      {"wild parent", [](auto& c) { c.condensed.parents[2] = 99; }},
      {"size", [](auto& c) { ++c.condensed.sizes[1]; }},
      {"birth", [](auto& c) { c.condensed.births[1] = 9; }},
      {"death", [](auto& c) { c.condensed.deaths[0] = 7; }},
      {"stability", [](auto& c) { c.condensed.stabilities[1] *= 1.001; }},
      {"row cluster", [](auto& c) { c.condensed.row_clusters[7] = 1; }},
      {"wild row cluster", [](auto& c) { c.condensed.row_clusters[7] = -5; }},
      {"row height", [](auto& c) { c.condensed.row_heights[2] = 1; }},
      {"length", [](auto& c) { c.condensed.row_heights.pop_back(); }},
  };
  for (const auto& [name, change] : changes) {
    Hdbscan tampered = honest;
    change(tampered.clusters);
    EXPECT_THROW(verify(tampered, column(values)), Error) << name;
  }

  Hdbscan tampered = honest;
  tampered.tree.weights.back() = 15;
  tampered.clusters = density_clusters(tampered.tree, honest.clusters.selection);
  EXPECT_THROW(verify(tampered, column(values)), Error);
}

}  // namespace
}  // namespace lowdist
