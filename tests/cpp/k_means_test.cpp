#include "lowdist/k_means.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::IsSubstring;

double key_to(const Facilities& result, PointsView points, std::size_t row, std::size_t center) {
  double key = 0.0;
  for (std::size_t column = 0; column < points.columns(); ++column) {
    key += std::pow(points(row, column) - result.centers[center * result.columns + column], 2);
  }
  return key;
}

void expect_nearest_labels(const Facilities& result, PointsView points) {
  double cost = 0.0;
  for (std::size_t row = 0; row < points.rows(); ++row) {
    double least = INFINITY;
    for (std::size_t center = 0; center < result.size(); ++center) {
      least = std::min(least, key_to(result, points, row, center));
    }
    ASSERT_LE(key_to(result, points, row, result.labels[row]), least * (1.0 + 1e-13)) << row;
    cost += least;
  }
  EXPECT_NEAR(result.cost, cost, 1e-12 * cost);
}

/// Prices every subset as one cluster, and then the best way to cover all rows with k of them.
double optimum_of(PointsView points, const std::vector<double>& weights, int k) {
  std::vector<double> alone(std::size_t{1} << points.rows());
  for (std::size_t set = 1; set < alone.size(); ++set) {
    double mass = 0.0;
    for (std::size_t row = 0; row < points.rows(); ++row) {
      if ((set >> row & 1) == 0) continue;
      mass += weights[row];
      for (std::size_t cell = 0; cell < row * points.columns(); ++cell) {
        const std::size_t other = cell / points.columns();
        const std::size_t column = cell % points.columns();
        alone[set] += static_cast<double>(set >> other & 1) * weights[row] * weights[other] *
                      std::pow(points(row, column) - points(other, column), 2);
      }
    }
    alone[set] = mass > 0.0 ? alone[set] / mass : 0.0;
  }
  std::vector<double> best = alone;
  while (--k > 0) {
    for (std::size_t set = best.size() - 1; set > 0; --set) {
      for (std::size_t part = set; part > 0; part = (part - 1) & set) {
        best[set] = std::min(best[set], alone[part] + best[set ^ part]);
      }
    }
  }
  return best.back();
}

TEST(KMeans, TheBoundAndTheCostBracketTheOptimum) {
  int optimal = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const std::size_t columns = seed % 6 == 0 ? 2 : 4 + seed % 3 * 10;
    const PointSet points =
        seed % 2 == 0 ? inputs::gaussian(10, columns, seed) : inputs::grid(10, columns, 2, seed);
    Random random(seed, 0);
    std::vector<double> weights(10, 1.0);
    for (std::size_t row = 1; row < 10; ++row) weights[row] = static_cast<double>(random.below(4));
    const int k = 1 + static_cast<int>(seed % 5);
    const Facilities result = k_means(points.view(), k, {.weights = weights});
    const double optimum = optimum_of(points.view(), weights, k);
    EXPECT_LE(result.lower_bound, optimum * (1.0 + 1e-13));
    EXPECT_GE(result.cost, optimum * (1.0 - 1e-13));
    EXPECT_LT(result.ratio, 1.5);
    EXPECT_NO_THROW(verify(result, points.view(), {.brute = seed % 4 < 2}));
    optimal += result.cost <= optimum * (1.0 + 1e-12) ? 1 : 0;
  }
  EXPECT_GE(optimal, 57);
}

class KMeansKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(KMeansKernels);

TEST_P(KMeansKernels, AwkwardInputsGetTheirNearestCentres) {
  for (const std::size_t columns : {3, 37}) {
    for (const PointSet& points : inputs::awkward(150, columns, Metric::euclidean)) {
      SCOPED_TRACE(points.name);
      const auto call = [&] { return k_means(points.view(), 11, {}, Certify::never); };
      if (points.name.starts_with("huge") || points.name.starts_with("tiny")) {
        EXPECT_PRED_FORMAT2(IsSubstring, "for float64", error_of(call));
      } else {
        expect_nearest_labels(call(), points.view());
      }
    }
  }
}

TEST(KMeans, SeparateClustersAreFoundAndProved) {
  for (const double spread : {30.0, 1e9}) {
    const PointSet points = inputs::clusters(300, 40, 12, spread);
    const Facilities result = k_means(points.view(), 12);
    for (std::size_t row = 12; row < 300; ++row)
      ASSERT_EQ(result.labels[row], result.labels[row % 12]);
    EXPECT_EQ(result.witness.proof, Proof::spectrum);
    EXPECT_LT(result.ratio, 1.0 + 1e-6);
    EXPECT_NO_THROW(verify(result, points.view()));
  }
}

TEST(KMeans, RowsThatASampleWouldMissGetTheirOwnCentres) {
  PointSet points = inputs::gaussian(20000, 18);
  points.at(5, 0) = 1e12;
  points.at(7777, 3) = -1e7;
  points.at(19999, 17) = 3e3;
  const Facilities result = k_means(points.view(), 6, {.run = {.threads = 1}});
  for (const std::size_t row : {5, 7777, 19999}) EXPECT_EQ(result.distances[row], 0.0);
  expect_nearest_labels(result, points.view());
  EXPECT_EQ(result.centers, k_means(points.view(), 6, {.run = {.threads = 3}}).centers);
}

TEST(KMeans, NoMoreCentresThanDistinctRows) {
  const PointSet points = inputs::grid(10000, 2, 3);
  const Facilities result = k_means(points.view(), 20);
  EXPECT_EQ(result.size(), 9);
  EXPECT_EQ(result.cost, 0.0);
  EXPECT_TRUE(result.exact);
}

TEST(KMeans, VerifyRefusesAFalseSpectralBound) {
  const PointSet points = inputs::low_rank(120, 8, 3);
  const Facilities honest = k_means(points.view(), 4);
  const auto refuses = [&](const char* cause, const std::function<void(Facilities&)>& tamper) {
    Facilities result = honest;
    tamper(result);
    result.ratio = result.cost / result.lower_bound;
    for (const bool brute : {false, true}) {
      EXPECT_PRED_FORMAT2(IsSubstring, cause,
                          error_of([&] { verify(result, points.view(), {.brute = brute}); }));
    }
  };
  refuses("proves only", [](Facilities& result) { result.lower_bound *= 1.0 + 1e-7; });
  refuses("proves only", [](Facilities& result) { result.problem.k = 5; });
  refuses("proves only", [](Facilities& result) { std::ranges::fill(result.witness.radii, 0.1); });
  refuses("proves only", [](Facilities& result) { result.witness.batches[3] = 1; });
  refuses("one batch for each row", [](Facilities& result) { result.witness.batches.clear(); });
  refuses("none negative", [](Facilities& result) { result.witness.radii[0] = -1.0; });
}

}  // namespace
}  // namespace lowdist
