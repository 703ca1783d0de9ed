#include "facility/strategies.h"

#include <algorithm>
#include <cmath>

#include "facility/medians.h"
#include "facility/pricing.h"

namespace lowdist::facility {
namespace {

/// The work of one pricing by scan, in units of about a nanosecond, beyond which a weaker bound in
/// linear time is preferred.
constexpr double kMostScanWork = 2.5e10;
/// With fewer sites to a centre, lists are short however many clients there are.
constexpr double kFewSites = 32.0;
/// Batches seldom prove less.
constexpr double kGapOfBatches = 0.2;

std::size_t batches_for(double clients, double centers) {
  return static_cast<std::size_t>(std::max(clients / std::max(1024.0, 64.0 * centers), 1.0));
}

}  // namespace

Solution solve_demand(const Demand& demand, const Sites& sites, double eps,
                      const Context& context) {
  const double centers = expected_centers(demand, sites, context);
  const auto clients = static_cast<double>(demand.clients().size());
  const double sites_each = static_cast<double>(sites.rows.size()) / centers;
  const double scan_work =
      clients * sites_each * (10.0 + static_cast<double>(demand.points.columns()) / 16.0);
  const std::size_t batches = batches_for(clients, centers);
  const bool can_scan = !sites.anywhere && (scan_work <= kMostScanWork || batches == 1);
  if (can_scan && !boxes_are_cheap(demand, sites))
    return generate_sites(demand, sites, centers, eps, context);
  if (!boxes_apply(demand, sites)) return solve_in_batches(demand, sites, batches, eps, context);

  const double cells = std::max(centers * std::min(1.2 / eps, 4096.0), 4096.0);
  Solution solution =
      sites_each > kFewSites && clients > 2.0 * cells
          ? solve_by_cells(demand, sites, centers, static_cast<std::size_t>(cells), eps, context)
          : generate_sites(demand, sites, centers, eps, context);
  if (!can_scan && solution.gap() > std::max(eps, kGapOfBatches)) {
    keep_better(solution, solve_in_batches(demand, sites, batches, eps, context));
  }
  return solution;
}

void finish(Solution& solution, const Demand& demand, const Sites& sites, double eps,
            const Context& context) {
  const double tolerance = std::clamp(eps / 50.0, 1e-8, 1e-3);
  solution.cost = sites.anywhere ? move_to_medians(demand, solution.centers, tolerance, context)
                                 : service_cost(demand, solution.centers, context);
  for (const Id row : solution.rows) solution.cost += sites.cost(row);
}

void keep_better(Solution& best, Solution other) {
  if (other.bound.value > best.bound.value) best.bound = std::move(other.bound);
  if (other.cost >= best.cost) return;
  best.centers = std::move(other.centers);
  best.rows = std::move(other.rows);
  best.cost = other.cost;
}

}  // namespace lowdist::facility
