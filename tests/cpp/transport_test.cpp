#include "lowdist/transport.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::IsSubstring;

/// The cheapest matching by the Hungarian method, in long doubles.
long double least_matching(const oracle::Table& costs) {
  const std::size_t size = costs.size();
  std::vector<long double> prices(size);
  std::vector<std::size_t> owners(size, size);
  for (std::size_t row = 0; row < size; ++row) {
    std::vector<long double> lengths(size);
    std::vector<std::size_t> before(size, size);
    std::vector<bool> reached(size);
    for (std::size_t to = 0; to < size; ++to) lengths[to] = costs[row][to] - prices[to];
    std::size_t end = 0;
    for (;;) {
      end = size;
      for (std::size_t to = 0; to < size; ++to) {
        if (!reached[to] && (end == size || lengths[to] < lengths[end])) end = to;
      }
      if (owners[end] == size) break;
      reached[end] = true;
      const std::vector<double>& own = costs[owners[end]];
      for (std::size_t to = 0; to < size; ++to) {
        const long double length = lengths[end] + (own[to] - prices[to]) - (own[end] - prices[end]);
        if (reached[to] || length >= lengths[to]) continue;
        lengths[to] = length;
        before[to] = end;
      }
    }
    for (std::size_t to = 0; to < size; ++to) {
      if (reached[to]) prices[to] += lengths[to] - lengths[end];
    }
    for (; before[end] != size; end = before[end]) owners[end] = owners[before[end]];
    owners[end] = row;
  }
  long double total = 0.0L;
  for (std::size_t to = 0; to < size; ++to) total += costs[owners[to]][to];
  return total;
}

void expect_optimal(const Transport& result, double optimum, Metric metric, std::size_t moves) {
  const double rounding = 1e-9 * optimum + static_cast<double>(moves) * oracle::rounding(metric, 0);
  EXPECT_TRUE(result.exact) << result.ratio - 1.0;
  EXPECT_NEAR(result.cost, optimum, rounding);
  EXPECT_LE(result.lower_bound, optimum + rounding);
}

TEST(Transport, MatchesTheHungarianMethodOnAwkwardInputs) {
  constexpr std::size_t kSize = 140;  // Enough for a coarse level and an index.
  for (const Metric metric : inputs::kMetrics) {
    for (const std::size_t columns : {2, 14}) {
      if (metric == Metric::haversine && columns != 2) continue;
      for (const PointSet& set : inputs::awkward(2 * kSize, columns, metric)) {
        SCOPED_TRACE(testing::Message()
                     << metric_name(metric) << ' ' << columns << ' ' << set.name);
        const PointsView first = set.slice(0, kSize);
        const PointsView second = set.slice(kSize, kSize);
        const Transport result = min_cost_matching(first, second, {.ground = {metric}});
        const long double optimum = least_matching(oracle::distances(first, second, metric));
        expect_optimal(result, static_cast<double>(optimum), metric, kSize);
        EXPECT_EQ(result.amounts, std::vector(kSize, 1.0));
        verify(result, first, second);
      }
    }
  }
}

/// Row i of each set has mass i % 3, so the optimum is a matching of repeated rows.
class WholeMasses : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(WholeMasses);

TEST_P(WholeMasses, CostAsMuchAsRepeatedRows) {
  const PointSet first = inputs::gaussian(90, 3, 1);
  const PointSet second = inputs::clusters(30, 3, 4, 3.0, 2);
  std::vector<double> a(90);
  std::vector<double> b(30);
  for (std::size_t row = 0; row < 90; ++row) a[row] = static_cast<double>(row % 3);
  for (std::size_t row = 0; row < 30; ++row) b[row] = static_cast<double>(row % 3 * 3);
  const oracle::Table distances = oracle::distances(first.view(), second.view(), Metric::euclidean);
  for (const bool squared : {false, true}) {
    oracle::Table repeated;
    for (std::size_t row = 0; row < 90; ++row) {
      std::vector<double> line;
      for (std::size_t to = 0; to < 30; ++to) {
        line.insert(line.end(), to % 3 * 3, std::pow(distances[row][to], squared ? 2 : 1));
      }
      repeated.insert(repeated.end(), row % 3, line);
    }
    for (const Search search : {Search::automatic, Search::tree, Search::screen}) {
      const Transport result = emd(first.view(), second.view(), {a, b},
                                   {.ground = {.squared = squared}, .run = {.search = search}});
      expect_optimal(result, static_cast<double>(least_matching(repeated)), Metric::euclidean, 0);
      verify(result, first.view(), second.view(), {.brute = true});
    }
  }
}

TEST(Transport, EveryEarlyStopBracketsTheOptimum) {
  const PointSet first = inputs::gaussian(700, 2, 1);
  const PointSet second = inputs::clusters(600, 2, 3, 4.0, 2);
  const double optimum = emd(first.view(), second.view()).cost;
  const auto solve = [&](const TransportOptions& options) {
    Transport result = emd(first.view(), second.view(), {}, options);
    verify(result, first.view(), second.view());
    EXPECT_LE(result.lower_bound, optimum);
    EXPECT_GE(result.cost, optimum * (1.0 - 1e-12));
    return result;
  };
  for (const auto method : {TransportMethod::simplex, TransportMethod::solve_and_sketch}) {
    for (const std::uint64_t limit : {0, 1, 100, 3000}) {
      EXPECT_FALSE(solve({.method = method, .max_iterations = limit}).exact);
    }
    for (const double eps : {1.0, 0.25, method == TransportMethod::simplex ? 1e-4 : 0.0}) {
      EXPECT_LE(solve({.eps = eps, .method = method}).ratio, 1.0 + eps + 1e-9);
    }
  }
}

// A slow path that gives right answers would pass every other test, so this counts the work.
TEST(Transport, NeedsFewPivots) {
  const PointSet first = inputs::gaussian(2000, 2, 1);
  const auto is_exact = [&](const PointSet& second, std::uint64_t pivots_per_row) {
    return emd(first.view(), second.view(), {}, {.max_iterations = 2000 * pivots_per_row}).exact;
  };
  EXPECT_TRUE(is_exact(inputs::gaussian(2000, 2, 2), 20));
  EXPECT_TRUE(is_exact(inputs::clusters(2000, 2, 5, 5.0, 2), 60));

  PointSet line = inputs::gaussian(4000, 3, 3);
  for (std::size_t row = 0; row < line.rows; ++row) {
    line.at(row, 0) = 7.0;
    line.at(row, 1) = -2.0 * line.at(row, 2);
  }
  EXPECT_TRUE(emd(line.slice(0, 1500), line.slice(1500, 2500), {}, {.max_iterations = 0}).exact);
}

TEST(Transport, FinerPortalsBringTheSchemeNearTheOptimum) {
  const PointSet first = inputs::gaussian(300, 2, 1);
  const PointSet second = inputs::gaussian(300, 2, 2);
  const double optimum = emd(first.view(), second.view()).cost;
  const auto mean_excess = [&](double eps) {
    double sum = 0.0;
    for (std::uint64_t seed = 0; seed < 2; ++seed) {
      const TransportOptions options{{}, eps, TransportMethod::solve_and_sketch, 0, {.seed = seed}};
      sum += emd(first.view(), second.view(), {}, options).cost / optimum - 1.0;
    }
    return sum / 2.0;
  };
  for (const double eps : {0.5, 0.25, 0.125}) EXPECT_LT(mean_excess(eps), 1.2 * eps);
}

TEST(Transport, ResolvesCostsFarBelowTheSpacing) {
  const PointSet first = inputs::gaussian(500, 2, 1);
  PointSet second = first;
  second.at(17, 0) += 0x1p-30;
  for (const bool squared : {false, true}) {
    const Transport result =
        min_cost_matching(first.view(), second.view(), {.ground = {.squared = squared}});
    const double gap = second.at(17, 0) - first.values[34];
    expect_optimal(result, squared ? gap * gap : gap, Metric::euclidean, 0);
  }
  EXPECT_TRUE(emd(first.view(), first.view()).exact);
}

TEST(Transport, IsTheSameAtAnyThreadCount) {
  for (const std::size_t columns : {2, 30}) {
    const PointSet first = inputs::grid(900, columns, 40, 1);
    const PointSet second = inputs::grid(700, columns, 40, 2);
    const Transport one = emd(first.view(), second.view(), {}, {.run = {.threads = 1}});
    const Transport four = emd(first.view(), second.view(), {}, {.run = {.threads = 4}});
    EXPECT_EQ(one.targets, four.targets);
    EXPECT_EQ(one.potentials, four.potentials);
  }
}

TEST(Transport, VerifyCatchesEachFalseClaim) {
  const PointSet first = inputs::gaussian(60, 2, 1);
  const PointSet second = inputs::gaussian(50, 2, 2);
  const Transport good = emd(first.view(), second.view());
  const auto expect_caught = [&](const char* words, const auto& tamper) {
    Transport bad = good;
    tamper(bad);
    for (const bool brute : {false, true}) {
      EXPECT_PRED_FORMAT2(IsSubstring, words,
                          error_of([&] { verify(bad, first.view(), second.view(), {brute}); }));
    }
  };
  expect_caught("the plan moves", [](Transport& bad) { bad.amounts[3] *= 1.000001; });
  expect_caught("the plan moves", [](Transport& bad) { bad.masses[1][7] *= 2.0; });
  expect_caught("carries", [](Transport& bad) { bad.amounts[3] *= -1.0; });
  expect_caught("does not exist", [](Transport& bad) { bad.targets[0] = 50; });
  expect_caught("move 2 costs", [](Transport& bad) { bad.move_costs[2] *= 0.999; });
  expect_caught("the plan costs", [](Transport& bad) { bad.cost *= 1.0 - 1e-8; });
  expect_caught("potentials prove", [](Transport& bad) { bad.lower_bound *= 1.0 + 1e-8; });
  expect_caught("above their cost", [](Transport& bad) { bad.potentials[0][9] += 1e-8; });
  expect_caught("above their cost", [](Transport& bad) { bad.potentials[1][9] += 1e-8; });
  expect_caught("not finite", [](Transport& bad) { bad.potentials[0][9] = std::nan(""); });
  expect_caught("49 potentials", [](Transport& bad) { bad.potentials[1].pop_back(); });
  expect_caught("ratio is", [](Transport& bad) { bad.ratio = 1.0; });
  expect_caught("claims to be exact", [](Transport& bad) {
    bad.lower_bound /= 2.0;
    bad.ratio = bad.cost / bad.lower_bound;
  });
  expect_caught("potentials prove", [](Transport& bad) {
    for (double& u : bad.potentials[0]) u += 1e15;
    for (double& v : bad.potentials[1]) v -= 1e15;
  });
}

TEST(NearestSetsByEmd, AreThoseOfSolvingEveryPair) {
  constexpr std::size_t kSets = 24;
  std::vector<std::int64_t> offsets = {0};
  for (std::size_t set = 0; set < kSets; ++set) offsets.push_back(offsets.back() + 1 + set % 7);
  const auto rows = static_cast<std::size_t>(offsets.back());
  Random random(0, 0);
  std::vector<double> masses(rows);
  for (double& mass : masses) mass = 0.1 + random.uniform();
  masses[offsets[5]] = 0.0;
  for (const Metric metric : inputs::kMetrics) {
    for (const PointSet& set : inputs::awkward(rows, metric == Metric::cosine ? 5 : 2, metric)) {
      SCOPED_TRACE(testing::Message() << metric_name(metric) << ' ' << set.name);
      const PointSetsView sets{set.view(), offsets, masses};
      const Neighbors found = nearest_sets_by_emd(sets, std::nullopt, 3, {{metric}, true});
      for (const std::size_t query : {0, 6, 19}) {
        std::vector<double> all;
        for (std::size_t item = 0; item < kSets; ++item) {
          if (item == query) continue;
          all.push_back(emd(sets[query], sets[item],
                            {sets.masses_of(query), sets.masses_of(item), true}, {{metric}})
                            .cost);
        }
        std::ranges::sort(all);
        for (std::size_t rank = 0; rank < 3; ++rank) {
          EXPECT_NEAR(found.distances[query * 3 + rank], all[rank], 1e-9 * all[rank]);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lowdist
