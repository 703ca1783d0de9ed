#include "lowdist/facility.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/random.h"
#include "facility/solve.h"
#include "facility/strategies.h"
#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::PointSet;
using testing::HasSubstr;

/// The least cost of any subset of the candidates.
double enumerated_optimum(PointsView points, PointsView candidates,
                          const FacilityProblem& problem) {
  const oracle::Table distances = oracle::distances(points, candidates, problem.metric);
  const oracle::Table existing = oracle::distances(
      points, facility::as_points(problem.existing, points.columns()), problem.metric);
  double least = kInfinity;
  for (unsigned subset = 0; subset < 1U << candidates.rows(); ++subset) {
    if (problem.k > 0 && std::popcount(subset) + std::ssize(problem.existing_rows) > problem.k)
      continue;
    double cost = 0.0;
    for (std::size_t site = 0; problem.k == 0 && site < candidates.rows(); ++site) {
      if ((subset >> site & 1) != 0)
        cost += problem.opening_costs[site % problem.opening_costs.size()];
    }
    for (std::size_t row = 0; row < points.rows(); ++row) {
      double nearest = existing[row].empty() ? kInfinity : std::ranges::min(existing[row]);
      for (std::size_t site = 0; site < candidates.rows(); ++site) {
        if ((subset >> site & 1) != 0) nearest = std::min(nearest, distances[row][site]);
      }
      if (problem.weights[row] > 0.0)
        cost += problem.weights[row] * std::pow(nearest, problem.power);
    }
    least = std::min(least, cost);
  }
  return least;
}

/// Some are zero.
std::vector<double> random_amounts(std::size_t count, double scale, Random& random) {
  std::vector<double> amounts(count, scale);
  for (std::size_t index = 1; index < count; ++index) {
    amounts[index] *= random.below(6) == 0 ? 0.0 : std::exp(random.normal());
  }
  return amounts;
}

void expect_verified(const Facilities& result, PointsView points) {
  EXPECT_NO_THROW(verify(result, points));
  EXPECT_NO_THROW(verify(result, points, {.brute = true}));
}

class FacilityKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(FacilityKernels);

TEST_P(FacilityKernels, FindsAndBoundsTheEnumeratedOptimum) {
  for (std::uint64_t seed = 0; seed < 72; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, 0);
    const Metric metric = inputs::kMetrics[seed % 6];
    const std::size_t columns =
        metric == Metric::haversine ? 2 : 4 + seed / 6 % 2 * 3;  // 7 get a table.
    const bool has_sites = random.below(2) == 0;
    const PointSet points = inputs::grid(has_sites ? 40 : 9, columns, 5, seed);
    const PointSet others = inputs::grid(9, columns, 5, seed + 100);
    const std::vector<double> weights = random_amounts(points.rows, 1.0, random);
    FacilityOptions options{.metric = metric, .weights = weights, .placement = Placement::rows};
    if (has_sites) options = {metric, weights, Placement::sites, others.slice(0, 8)};
    if (random.below(3) == 0) options.existing = others.slice(8, 1);
    const PointsView candidates = options.sites.value_or(points.view());

    const double scale = oracle::distances(points.view(), others.view(), metric)[0][0] + 0.01;
    const std::size_t cost_count =
        std::array<std::size_t, 3>{0, 1, candidates.rows()}[random.below(3)];
    const std::vector<double> costs = random_amounts(cost_count, 2.0 * scale, random);
    const auto k = static_cast<std::int64_t>(costs.empty() ? 1 + random.below(5) : 0);
    const int power = metric == Metric::euclidean && random.below(2) == 0 ? 2 : 1;
    const FacilityProblem problem = facility::make_problem(points.view(), options, power, k, costs);
    const Facilities result = facility::solve(points.view(), problem, 0.0, {});

    const double optimum = enumerated_optimum(points.view(), candidates, problem);
    EXPECT_LE(result.lower_bound, optimum * (1.0 + 1e-12));
    EXPECT_NEAR(result.cost, optimum, 1e-5 * optimum);
    EXPECT_LE(result.ratio, 1.05);
    expect_verified(result, points.view());
  }
}

TEST(Facility, TheBoundHoldsForDirectionsThatDifferByRoundingAlone) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    PointSet set = inputs::gaussian(9, 3, seed);
    PointSet offsets = set;
    const double spread = seed % 2 == 0 ? 1e-14 : 1e-12;
    // Near (1, 1, 1), cosine distance is a sixth of the squared distance across that direction.
    for (std::size_t row = 0; row < set.rows; ++row) {
      double mean = 0.0;
      for (std::size_t column = 0; column < 3; ++column) {
        set.at(row, column) = 1.0 + spread * set.at(row, column);
        mean += (set.at(row, column) - 1.0) / 3.0;
      }
      for (std::size_t column = 0; column < 3; ++column)
        offsets.at(row, column) = set.at(row, column) - 1.0 - mean;
    }
    const std::vector<double> ones(set.rows, 1.0);
    const FacilityProblem flat =
        facility::make_problem(offsets.view(), {.weights = ones}, 2, 2, {});
    const double optimum = enumerated_optimum(offsets.view(), offsets.view(), flat) / 6.0;
    const Facilities result = k_median(set.view(), 2, {.metric = Metric::cosine});
    EXPECT_LE(result.lower_bound, optimum);
    EXPECT_GE(result.lower_bound, seed % 2 == 0 ? 0.0 : 0.8 * optimum);
  }
}

// Any solution on a fine grid of sites costs at least the optimum of centres anywhere.
TEST_P(FacilityKernels, BoundForCentresAnywhereIsBelowEverySolutionOnAGrid) {
  for (const auto& [metric, power, spread] : {std::tuple(Metric::euclidean, 1, 1.0),
                                              {Metric::euclidean, 2, 1.0},
                                              {Metric::haversine, 1, 1.0},
                                              {Metric::haversine, 1, 25.0}}) {
    PointSet points = inputs::gaussian(40, 2, 3);
    for (double& value : points.values) value = std::clamp(value, -3.0, 3.0) * spread;
    std::vector<double> grid;
    for (int cell = 0; cell < 41 * 41; ++cell) {
      grid.insert(grid.end(),
                  {(std::floor(cell / 41.0) - 20) * 0.1 * spread, (cell % 41 - 20) * 0.1 * spread});
    }
    const auto solve = [&, metric = metric, power = power](std::optional<PointsView> sites) {
      const FacilityOptions options{.metric = metric, .sites = sites};
      return facility::solve(
          points.view(), facility::make_problem(points.view(), options, power, 3, {}), 1e-3, {});
    };
    const Facilities anywhere = solve(std::nullopt);
    const Facilities on_grid = solve(facility::as_points(grid, 2));
    SCOPED_TRACE(fmt::format("{}, power {}, spread {}", metric_name(metric), power, spread));
    EXPECT_EQ(anywhere.witness.proof, Proof::boxes);
    EXPECT_LE(anywhere.lower_bound, on_grid.cost);
    EXPECT_LE(anywhere.cost, on_grid.cost * (1.0 + 1e-3));
    EXPECT_LE(anywhere.ratio, 1.002);
    expect_verified(anywhere, points.view());
  }
}

TEST(Facility, SolvesAwkwardInputsWithinEps) {
  for (const Metric metric : inputs::kMetrics) {
    for (const PointSet& points : inputs::awkward(120, 2, metric)) {
      SCOPED_TRACE(fmt::format("{}, {}", metric_name(metric), points.name));
      const Facilities medians = k_median(points.view(), 6, {.metric = metric, .eps = 0.03});
      const Facilities depots =
          facility_location(points.view(), medians.cost / 12.0, {.metric = metric, .eps = 0.03});
      for (const Facilities& result : {medians, depots}) {
        // At an offset, directions differ by little more than their rounding.
        EXPECT_LE(result.ratio,
                  metric == Metric::cosine && points.name.starts_with("offset") ? 1.1 : 1.03);
        EXPECT_NO_THROW(verify(result, points.view()));
      }
    }
  }
}

// The corners of a simplex are as far from one another, against their centre, as any points can be.
TEST(Facility, BoundInManyColumnsIsTightForASimplex) {
  constexpr std::size_t kCorners = 50;
  std::vector<double> corners(kCorners * kCorners);
  for (std::size_t corner = 0; corner < kCorners; ++corner) corners[corner * (kCorners + 1)] = 1.0;
  const PointsView points(corners.data(), kCorners, kCorners);
  const double optimum = std::sqrt(kCorners * (kCorners - 1.0));
  const Facilities result = k_median(points, 1);
  EXPECT_EQ(result.witness.proof, Proof::members);
  EXPECT_NEAR(result.cost, optimum, 1e-4 * optimum);
  EXPECT_LE(result.lower_bound, optimum);
  EXPECT_GE(result.lower_bound, 0.96 * optimum);
  expect_verified(result, points);
}

/// Runs one strategy on the rows themselves, and checks its result in full.
template <class Strategy>
Facilities solve_with(const PointSet& points, const FacilityProblem& problem,
                      const Strategy& strategy) {
  const RunOptions run;
  Executor executor(run);
  const facility::Demand demand{points.view(),
                                std::vector(points.rows, 1.0),
                                {},
                                problem.metric,
                                1,
                                static_cast<std::size_t>(problem.k)};
  const bool anywhere = problem.placement == Placement::anywhere;
  const facility::Solution solution = strategy(
      demand, facility::Sites{points.view(), demand.clients(), problem.opening_costs, anywhere},
      facility::Context{run, executor});
  const std::vector<std::int64_t> rows(solution.rows.begin(),
                                       anywhere ? solution.rows.begin() : solution.rows.end());
  Facilities result = facility::assign(points.view(), problem, solution.centers.values, rows, run);
  EXPECT_LE(solution.bound.value, result.cost);
  facility::set_bound(result, solution.bound.value, solution.bound.witness);
  EXPECT_NO_THROW(verify(result, points.view()));
  return result;
}

TEST(Facility, CellsAndBatchesAgreeWithTheDirectSolver) {
  const PointSet points = inputs::clusters(1500, 2, 4, 4.0);
  const double cost = 100.0;
  for (const auto& [metric, placement, k] : {std::tuple(Metric::euclidean, Placement::anywhere, 3),
                                             {Metric::euclidean, Placement::anywhere, 0},
                                             {Metric::manhattan, Placement::rows, 3},
                                             {Metric::chebyshev, Placement::rows, 0}}) {
    SCOPED_TRACE(fmt::format("{}, k {}", metric_name(metric), k));
    const FacilityProblem problem = facility::make_problem(points.view(), {metric, {}, placement},
                                                           1, k, {&cost, k == 0 ? 1U : 0U});
    const Facilities direct = facility::solve(points.view(), problem, 0.01, {});
    const Facilities cells =
        solve_with(points, problem, [](auto& demand, const auto& sites, const auto& context) {
          return solve_by_cells(demand, sites, 4.0, 600, 0.04, context);
        });
    const Facilities batches =
        solve_with(points, problem, [](auto& demand, const auto& sites, const auto& context) {
          return solve_in_batches(demand, sites, 6, 0.02, context);
        });
    EXPECT_EQ(cells.witness.proof, Proof::boxes);
    EXPECT_LE(cells.lower_bound, direct.cost);
    EXPECT_LE(cells.ratio, 1.04);
    EXPECT_LE(batches.lower_bound, direct.cost);
    EXPECT_LE(batches.cost, 1.05 * direct.cost);
    EXPECT_LE(batches.ratio, 2.2);
  }
}

TEST(Facility, ThinsOutSitesWhereOneCentreServesMostRows) {
  PointSet points = inputs::gaussian(3000, 2);
  for (std::size_t cell = 800; cell < points.values.size(); ++cell) points.values[cell] *= 1e-6;
  const Facilities result = k_median(points.view(), 60, {.placement = Placement::rows});
  EXPECT_LE(result.ratio, 1.005);
  EXPECT_GE(std::ranges::max(result.loads), 2600.0);
  EXPECT_NO_THROW(verify(result, points.view()));
}

TEST(Facility, AnswerDoesNotDependOnTheThreads) {
  for (const PointSet& points : {inputs::gaussian(2200, 2), inputs::gaussian(2200, 12)}) {
    const Facilities one = k_median(points.view(), 16, {.eps = 0.02, .run = {.threads = 1}});
    const Facilities many = k_median(points.view(), 16, {.eps = 0.02, .run = {.threads = 3}});
    EXPECT_EQ(one.centers, many.centers);
    EXPECT_EQ(one.witness.radii, many.witness.radii);
    EXPECT_EQ(one.lower_bound, many.lower_bound);
  }
}

TEST(Facility, VerifyRejectsEachFalseClaim) {
  const PointSet plane = inputs::gaussian(80, 2);
  const PointSet space = inputs::gaussian(80, 10);
  const std::vector<std::int64_t> existing = {7};
  for (const auto& [points, placement] : {std::pair(plane.view(), Placement::rows),
                                          {plane.view(), Placement::anywhere},
                                          {space.view(), Placement::anywhere}}) {
    const FacilityOptions options{.placement = placement, .existing_rows = existing};
    for (const Facilities& honest :
         {k_median(points, 5, options), facility_location(points, 4.0, options)}) {
      const auto rejects = [&, points = points](const char* cause,
                                                const std::function<void(Facilities&)>& tamper) {
        Facilities result = honest;
        tamper(result);
        for (const bool brute : {false, true}) {
          EXPECT_THAT(inputs::error_of([&] { verify(result, points, {.brute = brute}); }),
                      HasSubstr(cause));
        }
      };
      const auto claim_optimal = [](Facilities& result) {
        result.lower_bound = result.cost;
        result.ratio = 1.0;
      };
      expect_verified(honest, points);
      rejects("label",
              [](Facilities& result) { result.labels[3] = result.labels[3] == 0 ? 1 : 0; });
      rejects("distance", [](Facilities& result) { result.distances[3] += 1e-6; });
      rejects("load of centre", [](Facilities& result) { result.loads[1] += 1.0; });
      rejects("the cost", [](Facilities& result) { result.cost *= 0.9999; });
      rejects("the ratio", [](Facilities& result) { result.ratio = 1.0; });
      rejects("exact", [](Facilities& result) { result.exact = true; });
      rejects("existing", [](Facilities& result) { result.centers[0] += 1.0; });
      rejects("proves only", [](Facilities& result) {
        for (double& radius : result.witness.radii) radius *= 0.5;
      });
      rejects("costs nothing", [](Facilities& result) { result.witness.radii[7] = 0.1; });
      rejects("one radius for each", [](Facilities& result) { result.witness.radii.pop_back(); });
      rejects("witness", [&](Facilities& result) {
        for (std::size_t row = 0; row < result.labels.size(); ++row) {
          if (result.labels[row] == 1) result.witness.radii[row] *= 1.05;
        }
        claim_optimal(result);
      });
      if (honest.problem.k > 0) rejects("k is 4", [](Facilities& result) { result.problem.k = 4; });
      if (placement == Placement::rows) {
        rejects("is not row", [](Facilities& result) { result.rows[1] ^= 1; });
      } else {
        rejects("prove nothing", [](Facilities& result) { result.witness.proof = Proof::sites; });
      }
    }
  }
}

// Only the middle of a triangle is overloaded: each corner has a load of 0.9.
TEST(Facility, VerifyFindsAnOverloadBetweenTheRows) {
  const std::vector<double> corners = {0.0, 0.0, 1.0, 0.0, 0.5, std::sqrt(0.75)};
  const PointsView points(corners.data(), 3, 2);
  Facilities result = facility_location(points, 0.9);
  EXPECT_NEAR(result.cost, 0.9 + std::sqrt(3.0), 1e-3);
  result.witness.radii.assign(3, 0.9);
  EXPECT_THAT(inputs::error_of([&] { verify(result, points); }), HasSubstr("times the load"));
}

}  // namespace
}  // namespace lowdist
