#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "core/random.h"
#include "lowdist/error.h"
#include "lowdist/farthest_first.h"
#include "lowdist/k_center.h"
#include "neighbors/traversal.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::HasSubstr;

class Traversals : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(Traversals);

/// Follows a traversal with the plain loop, barring a third of the rows on the way.
void expect_plain_sequence(neighbors::Balls& balls, neighbors::Traversal& traversal,
                           std::size_t picks) {
  std::vector<double> keys(balls.rows(), kInfinity);
  for (Id site = 0; picks-- > 0;) {
    traversal.add(site);
    for (Id row = 0; row < keys.size(); ++row)
      keys[row] = std::min(keys[row], balls.key(row, site));
    for (Id row = 1; picks == 20 && row < keys.size(); row += 3) {
      keys[row] = 0.0;
      traversal.bar({&row, 1});
    }
    site = static_cast<Id>(std::ranges::max_element(keys) - keys.begin());
    const neighbors::NearRow found = traversal.farthest();
    ASSERT_EQ(found.key, keys[site]);
    ASSERT_EQ(found.row, keys[site] > 0.0 ? site : kNoId);
  }
}

TEST_P(Traversals, BothBackEndsFollowThePlainLoop) {
  const RunOptions run{.threads = 2};
  for (const Metric metric : inputs::kMetrics) {
    for (const std::size_t columns : {2, 70}) {
      if (metric == Metric::haversine && columns != 2) continue;
      for (const PointSet& set : inputs::awkward(columns == 2 ? 300 : 100, columns, metric)) {
        SCOPED_TRACE(set.name + " " + std::string(metric_name(metric)) + " " +
                     std::to_string(columns));
        Executor executor(run);
        neighbors::Balls balls(set.view(), metric, run, executor);
        expect_plain_sequence(balls, *neighbors::start_traversal(balls, 1), 36);
        if (metric == Metric::hamming || columns != 2) continue;
        expect_plain_sequence(balls, *neighbors::traverse_buckets(balls.space(), executor), 50);
      }
    }
  }
}

TEST(Traversal, ALargeInputGoesInRounds) {
  const RunOptions run{.threads = 2};
  for (const PointSet& set : inputs::awkward(9000, 3, Metric::euclidean)) {
    SCOPED_TRACE(set.name);
    Executor executor(run);
    neighbors::Balls balls(set.view(), Metric::euclidean, run, executor);
    expect_plain_sequence(balls, *neighbors::start_traversal(balls, 1), 100);
    expect_plain_sequence(balls, *neighbors::traverse_buckets(balls.space(), executor), 100);
  }
}

TEST(Traversal, MostPairsAreNeverCompared) {
  constexpr std::size_t kRows = 50'000;
  constexpr std::size_t kPicks = 500;
  const RunOptions run{.threads = 2};
  const auto share_compared = [&](std::size_t columns) {
    const PointSet set = inputs::gaussian(kRows, columns);
    Executor executor(run);
    neighbors::Balls balls(set.view(), Metric::euclidean, run, executor);
    const auto traversal = neighbors::start_traversal(balls, kPicks);
    for (Id pick = 0, site = 0; pick < kPicks; ++pick, site = traversal->farthest().row) {
      traversal->add(site);
    }
    EXPECT_GE(traversal->pairs().value_or(0), kRows);
    return static_cast<double>(traversal->pairs().value_or(0)) / (kRows * kPicks);
  };
  EXPECT_LT(share_compared(3), 0.1);   // In buckets.
  EXPECT_LT(share_compared(12), 0.6);  // In a pool.
}

TEST_P(Traversals, LabelsAreTheNearestPicks) {
  for (const std::size_t columns : {3, 70}) {
    for (const PointSet& set : inputs::awkward(200, columns, Metric::euclidean)) {
      SCOPED_TRACE(set.name);
      const FarthestFirst order = farthest_first(set.view(), 70, {.start = {7, 3}});
      verify(order, set.view(), {.brute = true});
      const NearestPicks found = nearest_picks(set.view(), order.rows, Metric::euclidean);
      const oracle::Table table = oracle::distances(set.view(), set.view(), Metric::euclidean);
      for (std::size_t row = 0; row < set.rows; ++row) {
        double least = kInfinity;
        for (const std::int64_t pick : order.rows) least = std::min(least, table[row][pick]);
        ASSERT_NEAR(found.distances[row], least, oracle::rounding(Metric::euclidean, least));
        ASSERT_NEAR(table[row][order.rows[found.labels[row]]], least,
                    oracle::rounding(Metric::euclidean, least));
      }
    }
  }
}

TEST(NearestPicks, TiesGoToTheLowerRowInAnyOrderOfThePicks) {
  const PointSet set = inputs::gaussian(200, 5);  // Any two rows differ in every column.
  std::vector<std::int64_t> picks(100);
  std::iota(picks.rbegin(), picks.rend(), 0);
  const NearestPicks found = nearest_picks(set.view(), picks, Metric::hamming);
  for (std::size_t row = picks.size(); row < set.rows; ++row)
    EXPECT_EQ(picks[found.labels[row]], 0);
}

/// By Hall's theorem, each subset of the picks needs its minimum sizes' worth of rows in reach.
double best_radius(const oracle::Table& table, unsigned picks,
                   const CenterConstraints& constraints) {
  const auto order_statistic = [&](unsigned subset, std::size_t rank) {
    std::vector<double> reach(table.size(), kInfinity);
    for (std::size_t row = 0; row < table.size(); ++row) {
      for (unsigned bits = subset; bits != 0; bits &= bits - 1)
        reach[row] = std::min(reach[row], table[row][std::countr_zero(bits)]);
    }
    std::ranges::sort(reach);
    return rank <= reach.size() ? reach[rank - 1] : kInfinity;
  };
  double radius = order_statistic(picks, table.size() - constraints.outliers);
  for (unsigned subset = picks; subset != 0 && constraints.min_size > 1;
       subset = (subset - 1) & picks) {
    radius =
        std::max(radius, order_statistic(subset, std::popcount(subset) * constraints.min_size));
  }
  return radius;
}

bool is_permitted(unsigned picks, int k, const CenterConstraints& constraints) {
  std::vector<std::int64_t> counts(constraints.quotas.size());
  for (unsigned bits = picks; bits != 0 && !counts.empty(); bits &= bits - 1)
    ++counts[constraints.groups.of_row[std::countr_zero(bits)]];
  for (std::size_t group = 0; group < counts.size(); ++group) {
    if (counts[group] < constraints.quotas[group].least ||
        counts[group] > constraints.quotas[group].most)
      return false;
  }
  return std::popcount(picks) <= k && std::ranges::all_of(constraints.required, [&](auto row) {
           return (picks >> row) % 2 == 1;
         });
}

struct Puzzle {
  explicit Puzzle(std::uint64_t seed) {
    Random random(seed, 0);
    const auto below = [&](std::size_t count) { return static_cast<int>(random.below(count)); };
    const std::size_t rows = 3 + random.below(8);
    const int shape = below(4);
    points = shape == 0   ? inputs::grid(rows, 2, 4, seed)
             : shape == 1 ? inputs::clusters(rows, 2, 3, 12.0, seed)
                          : inputs::gaussian(rows, 2, seed);
    for (double& value : points.values) value = shape == 3 ? std::exp(2.0 * value) : value;
    // Far towns that are too small for the picks that they must supply.
    for (std::size_t row = 0; seed % 3 == 0 && row < rows; ++row)
      points.at(row, 0) += 100.0 * static_cast<double>(row - row % 3);
    options.metric = inputs::kMetrics[below(6)];
    for (double& value : points.values)
      value = options.metric == Metric::haversine ? std::fmod(20.0 * value, 90.0) : value;
    k = 1 + below(4) + (seed % 3 == 0 ? 1 : 0);
    options.effort = below(2) * 200;
    options.method = below(2) == 0 ? CenterMethod::bisection : CenterMethod::backbones;
    CenterConstraints& constraints = options.constraints;
    for (int group = below(4); group > 0; --group) {
      const int least = below(5) / 2;
      constraints.groups.names.push_back(std::to_string(group));
      constraints.quotas.push_back({least, least + below(3)});
    }
    for (std::size_t row = 0; row < rows && !constraints.quotas.empty(); ++row)
      constraints.groups.of_row.push_back(
          seed % 3 == 0 ? static_cast<int>(row / 3 % constraints.quotas.size())
                        : below(constraints.quotas.size()));
    constraints.min_size = seed % 3 == 0 ? 2 : below(2) * (2 + below(3));
    for (int row = below(6 * rows); std::cmp_less(row, rows); row += 1 + below(rows))
      constraints.required.push_back(row);
    constraints.outliers = below(5) == 0 ? 1 + below(2) : 0;
  }

  [[nodiscard]] double factor() const {
    const CenterConstraints& constraints = options.constraints;
    const bool quotas = !constraints.quotas.empty();
    const bool sizes = constraints.min_size > 1;
    if (constraints.outliers > 0)
      return quotas || sizes || !constraints.required.empty() ? kInfinity : 17 * 1.05;
    if (quotas && sizes) return options.method == CenterMethod::backbones ? 15 : 15 * 1.05;
    return quotas ? 3 : 2;
  }

  PointSet points;
  int k;
  KCenterOptions options;
};

TEST(KCenter, MeetsConstraintsAndFactorsAndBracketsTheOptimum) {
  int solved = 0;
  int with_districts = 0;
  for (std::uint64_t seed = 0; seed < 5000; ++seed) {
    SCOPED_TRACE(seed);
    const Puzzle instance(seed);
    const auto& [points, k, options] = instance;
    const oracle::Table table = oracle::distances(points.view(), points.view(), options.metric);
    double optimum = kInfinity;
    for (unsigned picks = 1; picks < 1U << points.rows; ++picks) {
      if (is_permitted(picks, k, options.constraints))
        optimum = std::min(optimum, best_radius(table, picks, options.constraints));
    }
    if (optimum == kInfinity) {
      ASSERT_THROW(static_cast<void>(k_center(points.view(), k, options)), Error);
      continue;
    }
    const KCenter result = k_center(points.view(), k, options);
    unsigned picks = 0;
    for (const std::int64_t row : result.rows) picks |= 1U << row;
    ASSERT_TRUE(is_permitted(picks, k, options.constraints));
    ASSERT_NEAR(result.cost, best_radius(table, picks, options.constraints),
                oracle::rounding(options.metric, result.cost));
    const double rounding = oracle::rounding(options.metric, optimum);
    ASSERT_LE(result.lower_bound, optimum + rounding);
    if (instance.factor() < kInfinity) {
      const double factor = std::pow(instance.factor(), options.metric == Metric::cosine ? 2 : 1);
      ASSERT_LE(result.cost, factor * (optimum + rounding));
      ASSERT_TRUE(options.constraints.outliers > 0 || result.ratio <= factor * 1.06)
          << result.ratio;
    }
    ASSERT_EQ(
        error_of([&, &set = points] { verify(result, set.view(), {.brute = seed % 2 == 0}); }),
        error_of([] {}));

    // No witness can prove more than the optimum.
    KCenter boastful = result;
    boastful.lower_bound = (optimum + result.cost) / 2;
    boastful.ratio = boastful.cost / boastful.lower_bound;
    if (boastful.lower_bound > optimum + 8 * rounding) {
      ASSERT_THROW(verify(boastful, points.view()), Error);
    }
    ++solved;
    with_districts += result.witness.districts.empty() ? 0 : 1;
  }
  EXPECT_GT(solved, 2000);
  EXPECT_GT(with_districts, 10);
}

/// The least radius for fixed picks, by matching rows to their seats one at a time.
bool seats_fill(const oracle::Table& table, const KCenter& result, double radius) {
  std::vector<std::int64_t> seat_of(table.size(), -1);
  std::vector<bool> seen;
  const auto seat = [&](const auto& self, std::int64_t pick) -> bool {
    for (std::size_t row = 0; row < table.size(); ++row) {
      if (seen[row] || table[pick][row] > radius) continue;
      seen[row] = true;
      if (seat_of[row] >= 0 && !self(self, seat_of[row])) continue;
      seat_of[row] = pick;
      return true;
    }
    return false;
  };
  for (std::int64_t index = 0; index < std::ssize(result.rows) * result.constraints.min_size;
       ++index) {
    seen.assign(table.size(), false);
    if (!seat(seat, result.rows[index % result.rows.size()])) return false;
  }
  return true;
}

TEST(KCenter, AssignsRequiredPicksAtTheLeastRadius) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const PointSet points = inputs::clusters(120, 2, 4, 5.0, seed);
    KCenterOptions options{.constraints = {.min_size = 9 + static_cast<int>(seed % 2)},
                           .effort = 0};
    options.constraints.required.resize(12);
    std::iota(options.constraints.required.begin(), options.constraints.required.end(), 0);
    const KCenter result = k_center(points.view(), 12, options);
    verify(result, points.view(), {.brute = true});
    const oracle::Table table = oracle::distances(points.view(), points.view(), Metric::euclidean);
    const NearestPicks nearest = nearest_picks(points.view(), result.rows, Metric::euclidean);
    EXPECT_TRUE(std::ranges::max(nearest.distances) == result.cost ||
                !seats_fill(table, result, result.cost * (1 - 1e-9)))
        << seed;
  }
}

TEST(KCenter, IsTheSameAtAnyThreadCount) {
  const PointSet points = inputs::clusters(4200, 4, 9, 4.0);
  KCenterOptions options{.constraints = {{{"a", "b", "c"}, {}}, {{2, 4}, {5, 5}, {0, 9}}},
                         .effort = 300};
  for (std::size_t row = 0; row < points.rows; ++row)
    options.constraints.groups.of_row.push_back(static_cast<int>(row * row % 7 % 3));
  for (const auto& [min_size, outliers] : {std::pair(0, 0), {60, 0}, {30, 20}}) {
    options.constraints.min_size = min_size;
    options.constraints.outliers = outliers;
    options.run.threads = 1;
    const KCenter alone = k_center(points.view(), 17, options);
    options.run.threads = 3;
    const KCenter shared = k_center(points.view(), 17, options);
    EXPECT_EQ(alone.rows, shared.rows);
    EXPECT_EQ(alone.labels, shared.labels);
    EXPECT_EQ(alone.lower_bound, shared.lower_bound);
    verify(shared, points.view());
  }
}

TEST(KCenter, ManyPicksGoThroughTheIndex) {
  const PointSet points = inputs::gaussian(6000, 2);
  const KCenter result = k_center(points.view(), 3300, {.effort = 0});
  const FarthestFirst order = farthest_first(points.view(), 3300);
  EXPECT_THAT(result.rows,
              testing::ElementsAreArray(std::set(order.rows.begin(), order.rows.end())));
  EXPECT_EQ(result.cost, order.cost);
  EXPECT_GE(result.lower_bound, order.lower_bound);
  verify(result, points.view());
}

TEST(KCenter, RefusesMalformedGroups) {
  const PointSet points = inputs::gaussian(3, 1);
  const auto refusal = [&](CenterConstraints constraints) {
    return error_of(
        [&] { static_cast<void>(k_center(points.view(), 2, {.constraints = constraints})); });
  };
  EXPECT_THAT(refusal({{{"a"}, {0, 1, 0}}, {{1, 1}}}),
              HasSubstr("row 1: group 1 is not one of the 1 named"));
  EXPECT_THAT(refusal({{{"a"}, {0, 0, 0}}, {{1, 1}, {1, 1}}}), HasSubstr("2 quotas for 1 group"));
  EXPECT_THAT(refusal({{{"a", "c"}, {0, 0, 0}}, {{1, 1}, {1, 1}}}),
              HasSubstr("group \"c\" has no rows"));
}

}  // namespace
}  // namespace lowdist
