// Some member of any cluster is a centre at most `factor` times as costly as the best place. So the
// optimum with centres anywhere is at least the optimum among the clients, over that factor. And it
// is at least the sum of the optima of separate batches of clients, each with centres of its own.
#include <algorithm>
#include <numbers>
#include <numeric>

#include "core/random.h"
#include "core/shuffle.h"
#include "facility/strategies.h"
#include "facility/subproblems.h"
#include "lowdist/knn.h"

namespace lowdist::facility {
namespace {

/// The bound is so loose that a batch need not be solved more closely.
constexpr double kBatchEps = 0.02;

double member_factor(const Demand& demand) {
  const bool is_length = demand.metric == Metric::euclidean && demand.power == 1;
  return is_length ? std::numbers::sqrt2 * (1.0 + 0x1p-40) : 2.0;
}

struct Batch {
  std::vector<Id> rows;
  double bound = 0.0;
  std::vector<Id> centers;  ///< Rows of the whole demand.
  std::vector<double> center_weights;
};

std::vector<Batch> deal(const Demand& demand, std::size_t count, std::uint64_t seed) {
  Random random(seed, 3);
  std::vector<Batch> batches(count);
  std::vector<Id> clients = demand.clients();
  shuffle(clients, random);
  for (std::size_t index = 0; index < clients.size(); ++index) {
    batches[index % count].rows.push_back(clients[index]);
  }
  for (Batch& batch : batches) std::ranges::sort(batch.rows);
  return batches;
}

/// Writes the radii of the batch's rows.
void solve_batch(Batch& batch, const Demand& whole, double opening_cost, std::span<double> radii,
                 const Context& context) {
  const double factor = member_factor(whole);
  Subset subset(whole, batch.rows);
  Demand& demand = subset.demand;
  for (double& ceiling : demand.ceilings) ceiling *= factor;
  const double cost = opening_cost * factor;
  const Sites sites{demand.points, demand.clients(), {&cost, 1}};
  const Solution solution =
      generate_sites(demand, sites, expected_centers(demand, sites, context), kBatchEps, context);

  batch.bound = solution.bound.value / factor;
  for (std::size_t index = 0; index < solution.bound.witness.radii.size(); ++index) {
    radii[batch.rows[index]] = solution.bound.witness.radii[index] / factor;
  }
  for (const Id row : solution.rows) batch.centers.push_back(batch.rows[row]);
  batch.center_weights.resize(batch.centers.size());
  if (batch.centers.empty()) return;
  const Neighbors nearest =
      knn(solution.centers.view(), demand.points, 1, {demand.metric, context.run});
  for (std::size_t row = 0; row < batch.rows.size(); ++row) {
    if (raised(nearest.distances[row], demand.power) > demand.ceiling(row)) continue;
    batch.center_weights[static_cast<std::size_t>(nearest.rows[row])] += demand.weights[row];
  }
}

/// Solves for the batches' centres, each with the weight that it served (Guha et al. 2003).
Solution solve_summary(const Demand& demand, const Sites& sites, std::span<const Batch> batches,
                       double eps, const Context& context) {
  Solution solution(demand.points.columns());
  std::vector<Id> rows;
  std::vector<double> weights;
  for (const Batch& batch : batches) {
    rows.insert(rows.end(), batch.centers.begin(), batch.centers.end());
    weights.insert(weights.end(), batch.center_weights.begin(), batch.center_weights.end());
  }
  if (rows.empty()) return solution;
  Subset summary(demand, rows);
  summary.demand.weights = std::move(weights);
  const Sites own{summary.demand.points, summary.demand.clients(), sites.costs};
  return solve_demand(summary.demand, sites.anywhere ? own : sites, std::max(eps, 0.005), context);
}

}  // namespace

Solution solve_in_batches(const Demand& demand, const Sites& sites, std::size_t count, double eps,
                          const Context& context) {
  std::vector<Batch> batches = deal(demand, count, context.run.seed);
  Bound bound{0.0,
              {Proof::members, std::vector<double>(demand.weights.size()), 0.0,
               std::vector<std::int64_t>(demand.weights.size(), -1)}};
  const double opening_cost = sites.least_cost() / static_cast<double>(count);
  context.executor.stage("solving batches");
  for_subproblems(count, context, [&](std::size_t index, const Context& own) {
    solve_batch(batches[index], demand, opening_cost, bound.witness.radii, own);
  });
  for (std::size_t index = 0; index < count; ++index) {
    bound.value += batches[index].bound * (1.0 - 0x1p-30);
    for (const Id row : batches[index].rows)
      bound.witness.batches[row] = static_cast<std::int64_t>(index);
  }

  Solution solution(demand.points.columns());
  if (count > 1) {
    solution = solve_summary(demand, sites, batches, eps, context);
  } else if (demand.k > 0 && demand.ceilings.empty()) {
    solution.open(sites, batches[0].centers);
  } else {  // The batch was solved with its opening cost and ceilings scaled up.
    solution = solve_demand(demand, {sites.points, sites.rows, sites.costs}, kBatchEps, context);
  }
  finish(solution, demand, sites, eps, context);
  solution.bound = std::move(bound);
  return solution;
}

}  // namespace lowdist::facility
