#include "lowdist/k_center.h"

#include <algorithm>
#include <numeric>

#include "centers/bounds.h"
#include "centers/polish.h"
#include "centers/solvers.h"
#include "core/fail.h"
#include "core/ratio.h"

namespace lowdist {
namespace centers {
namespace {

void check_options(const KCenterOptions& options) {
  if (!(options.eps >= 1e-9 && options.eps <= 1.0))
    fail("eps must be from 1e-9 to 1, but it is {}", options.eps);
  if (options.effort < 0) fail("effort must be 0 or more, but it is {}", options.effort);
}

/// The rows that `picks` would leave as outliers.
std::vector<Id> farthest_rows(Problem& problem, std::span<const Id> picks) {
  const Assignment assignment = nearest_assignment(problem.balls, picks);
  const double radius = radius_of(assignment, problem.rules.outliers);
  std::vector<Id> rows;
  for (Id row = 0; row < assignment.size(); ++row) {
    if (assignment[row].key > radius) rows.push_back(row);
  }
  return rows;
}

/// Picks with a guarantee, ignoring `barred`. The key is infinite if it has not been measured.
Solution solve_constraints(Problem& problem, const Pivots& pivots, std::span<const Id> barred,
                           Balancer& balancer) {
  const Rules& rules = problem.rules;
  if (rules.min_size == 1) {
    return {rules.has_quotas ? complete(problem, match_quotas(problem, pivots), barred)
                             : pivots.rows};
  }
  if (!rules.has_quotas) return best_prefix(problem, pivots, balancer);
  if (pivots.start == 1) return solve_backbones(problem, pivots, balancer);
  return solve_backbones(problem, traverse(problem.balls, {pivots.rows[0]}, rules.picks, barred),
                         balancer);
}

/// Finds the outliers as if there were no other constraint, and solves for the other rows.
Solution solve_with_outliers(Problem& problem, const Pivots& pivots, Balancer& balancer) {
  const Rules& rules = problem.rules;
  std::vector<Id> cover = cover_most_weight(problem, pivots);
  const std::vector<Id> barred = farthest_rows(problem, cover);
  const Pivots inliers =
      traverse(problem.balls, rules.required.empty() ? std::vector{cover[0]} : rules.required,
               rules.picks, barred);
  Solution solution = solve_constraints(problem, inliers, barred, balancer);
  if (rules.has_quotas || rules.min_size > 1 || !rules.required.empty()) return solution;
  solution.key = balancer.radius(solution.picks);
  cover = complete(problem, std::move(cover), barred);
  const double key = balancer.radius(cover);
  return key < solution.key ? Solution{std::move(cover), key} : solution;
}

void improve(Problem& problem, const Pivots& pivots, Solution& best, Balancer& balancer) {
  const auto effort = static_cast<double>(problem.options.effort);
  if (best.key == kInfinity && effort == 0.0) return;
  if (best.key == kInfinity) best.key = balancer.radius(best.picks);
  if (effort > 0.0) bound_by_small_groups(problem);
  SizeKeys size_keys(problem);
  bound_by_lonely_rows(problem, pivots.rows, best.key, size_keys, 2000.0 + effort / 4.0);
  if (effort == 0.0 || best.key <= problem.bound) return;
  Incidence incidence(problem, best.key);
  polish(problem, best, incidence, size_keys, balancer);
  bound_by_lonely_rows(problem, incidence.targets(), best.key, size_keys, effort / 4.0);
  bound_by_weights(problem, incidence, best.key, size_keys);
}

/// Spends the picks that the radius did not need, sorts them all and assigns the rows.
KCenter finish(Problem& problem, std::vector<Id> picks, Balancer& balancer) {
  const Rules& rules = problem.rules;
  Assignment assignment;
  const auto assign = [&] {
    std::ranges::sort(picks);
    assignment = nearest_assignment(problem.balls, picks);
    return balancer.balance(picks, assignment).key;
  };
  double key = assign();
  if (const std::size_t count = picks.size(); count < rules.picks && key > 0.0) {
    split_clusters(problem, picks, assignment, key);
    if (picks.size() > count) key = assign();
  }
  KCenter result;
  result.rows.assign(picks.begin(), picks.end());
  NearestPicks labels = labels_of(assignment, key, problem.balls);
  result.labels = std::move(labels.labels);
  result.distances = std::move(labels.distances);
  result.cost = problem.balls.space().distance(key);
  result.lower_bound = problem.balls.space().distance(problem.bound);
  result.ratio = ratio_of(result.cost, result.lower_bound);
  result.exact = result.cost == result.lower_bound;
  result.witness = std::move(problem.witness);
  return result;
}

}  // namespace
}  // namespace centers

CenterMethod parse_center_method(std::string_view name) {
  if (name == "bisection") return CenterMethod::bisection;
  if (name == "backbones") return CenterMethod::backbones;
  fail(R"(method must be "bisection" or "backbones", but it is "{}")", name);
}

KCenter k_center(PointsView points, std::int64_t k, KCenterOptions options) {
  using namespace centers;
  Executor executor(neighbors::host_side(options.run));
  neighbors::Balls balls(points, options.metric, options.run, executor);
  check_options(options);
  const Rules rules(options.constraints, points.rows(), k);
  Problem problem{balls, rules, options, Lengths(balls.space(), options.metric)};

  const Pivots pivots =
      traverse(balls, rules.required.empty() ? std::vector<Id>{0} : rules.required,
               rules.picks + rules.outliers);
  bound_by_pairs(problem, pivots);
  Balancer balancer(problem);
  Solution best = rules.outliers == 0 ? solve_constraints(problem, pivots, {}, balancer)
                                      : solve_with_outliers(problem, pivots, balancer);
  improve(problem, pivots, best, balancer);

  KCenter result = finish(problem, std::move(best.picks), balancer);
  result.k = k;
  result.metric = options.metric;
  result.constraints = std::move(options.constraints);
  return result;
}

}  // namespace lowdist
