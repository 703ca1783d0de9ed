#include "lowdist/partition.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "facility/medians.h"
#include "facility/partition/parts.h"
#include "facility/pricing.h"
#include "facility/solve.h"
#include "facility/strategies.h"
#include "facility/subproblems.h"
#include "lowdist/knn.h"
#include "lowdist/projection.h"

namespace lowdist {
namespace partition {
namespace {

using facility::Context;
using facility::Demand;
using facility::Places;
using facility::Sites;
using facility::Solution;
using facility::Subset;

/// Cutting loses about this much, so nothing is solved more closely.
constexpr double kLeastEps = 0.01;
constexpr double kMedianTolerance = 1e-4;
constexpr int kRepairRounds = 2;

/// Opens the median of a group in the original space, or the group's row nearest to that.
void lift(const Demand& part, std::span<const Id> group, bool anywhere, Solution& solution,
          const Context& context) {
  Subset members(part, group);
  members.demand.ceilings.clear();
  Places median(part.points.columns());
  median.add(part.points, group[0]);
  facility::move_to_medians(members.demand, median, kMedianTolerance, context);
  const std::int64_t nearest =
      knn(members.demand.points, median.view(), 1, {part.metric, context.run}).rows[0];
  solution.rows.push_back(group[static_cast<std::size_t>(nearest)]);
  solution.centers.add(anywhere ? median.view() : part.points, anywhere ? 0 : solution.rows.back());
}

/// Keeps only the grouping that is found in the projection.
Solution solve_projected(const Demand& part, const Sites& sites, const Projection& projection,
                         double eps, const Context& context) {
  Places image(projection.dim());
  image.values.resize(part.points.rows() * projection.dim());
  projection.transform(part.points, std::span(image.values), context.run);
  Demand projected = part;
  projected.points = image.view();
  const Solution found =
      facility::solve_demand(projected, {projected.points, sites.rows, sites.costs}, eps, context);

  Solution solution(part.points.columns());
  if (found.centers.size() == 0) return solution;
  const Neighbors nearest =
      knn(found.centers.view(), projected.points, 1, {part.metric, context.run});
  std::vector<std::vector<Id>> groups(found.centers.size());
  for (Id row = 0; row < nearest.rows.size(); ++row) {
    if (nearest.distances[row] >= part.ceiling(row)) continue;
    groups[static_cast<std::size_t>(nearest.rows[row])].push_back(row);
  }
  for (const std::vector<Id>& group : groups) {
    if (!group.empty()) lift(part, group, sites.anywhere, solution, context);
  }
  return solution;
}

/// The rows of the result are the part's own.
Solution solve_part(const Demand& whole, const Sites& all_sites, std::span<const Id> rows,
                    const PartitionOptions& options, double eps, const Context& context) {
  const Subset subset(whole, rows);
  const Demand& part = subset.demand;
  const Sites sites{part.points, part.clients(), all_sites.costs, all_sites.anywhere};
  const auto columns = static_cast<std::int64_t>(part.points.columns());
  if (part.metric != Metric::euclidean || columns <= options.dim) {
    return facility::solve_demand(part, sites, eps, context);
  }
  const Projection projection(columns, options.dim, {.seed = mix_bits(context.run.seed) + rows[0]});
  return solve_projected(part, sites, projection, eps, context);
}

/// A place near a border has a load from each side, so the joined radii must shrink there. A load
/// grows like a power of the radii, and pricing assumes the first, so its early rounds are damped.
facility::Bound join_bounds(const Demand& demand, const Sites& sites, std::vector<double> radii,
                            const Context& context) {
  const double damping = 1.0 / static_cast<double>(demand.points.columns() + 1);
  for (int round = 0;; ++round) {
    facility::Bound bound =
        facility::price_by_boxes(demand, sites, radii, 0.0, {kLeastEps, kLeastEps}, context).bound;
    if (round == kRepairRounds) return bound;
    for (std::size_t row = 0; row < radii.size(); ++row) {
      if (radii[row] > 0.0) radii[row] *= std::pow(bound.witness.radii[row] / radii[row], damping);
    }
  }
}

Solution solve_by_parts(const Demand& demand, const Sites& sites, const PartitionOptions& options,
                        double eps, const Context& context) {
  const double cost = sites.cost(0);
  std::vector<std::vector<Id>> parts =
      cut_into_parts(demand, solve_roughly(demand, cost, context), cost, options, context);
  std::ranges::stable_sort(parts, std::greater(), &std::vector<Id>::size);

  std::vector<Solution> solutions(parts.size(), Solution(demand.points.columns()));
  context.executor.stage("solving the parts");
  facility::for_subproblems(parts.size(), context, [&](std::size_t part, const Context& own) {
    solutions[part] = solve_part(demand, sites, parts[part], options, eps, own);
  });

  Solution joined(demand.points.columns());
  std::vector<double> radii(demand.weights.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Solution& solution = solutions[part];
    joined.centers.add(solution.centers.view());
    for (const Id row : solution.rows) joined.rows.push_back(sites.anywhere ? 0 : parts[part][row]);
    for (std::size_t place = 0; place < solution.bound.witness.radii.size(); ++place) {
      radii[parts[part][place]] = solution.bound.witness.radii[place];
    }
  }
  facility::finish(joined, demand, sites, eps, context);
  if (!options.bound) return joined;

  // Radii that were found in a projection, or that boxes cannot price, are of no use.
  const bool can_join = facility::boxes_apply(demand, sites) &&
                        demand.points.columns() <= static_cast<std::size_t>(options.dim);
  joined.bound = can_join ? join_bounds(demand, sites, std::move(radii), context)
                          : facility::solve_demand(demand, sites, 2.0 * eps, context).bound;
  return joined;
}

void check(const PartitionOptions& options) {
  if (!(options.threshold > 0.0))
    fail("threshold must be above 0, but it is {}", options.threshold);
  if (!(options.repair >= 0.0) || std::isinf(options.repair)) {
    fail("repair must be a finite number, 0 or more, but it is {}", options.repair);
  }
  if (options.dim < 1) fail("dim must be at least 1, but it is {}", options.dim);
}

}  // namespace
}  // namespace partition

Facilities facility_location_by_partition(PointsView points, double opening_cost,
                                          const FacilityOptions& options,
                                          const PartitionOptions& partition) {
  partition::check(partition);
  if (options.sites) {
    fail("the partition method places centres anywhere or among the rows, not at given sites");
  }
  const FacilityProblem problem = facility::make_problem(points, options, 1, 0, {&opening_cost, 1});
  return facility::solve(
      points, problem, options.eps, options.run,
      [&](const auto& demand, const auto& sites, double eps, const auto& context) {
        return partition::solve_by_parts(demand, sites, partition,
                                         std::max(eps, partition::kLeastEps), context);
      });
}

}  // namespace lowdist
