#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "core/arguments.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "lowdist/transport.h"
#include "neighbors/distinct.h"
#include "transport/levels.h"
#include "transport/line.h"
#include "transport/masses.h"
#include "transport/portals.h"

namespace lowdist {
namespace transport {
namespace {

constexpr std::string_view kSquaredName = "sqeuclidean";
/// Problems with no more rows than this are over before another thread wakes.
constexpr std::size_t kSerialRows = 1024;

/// Merges equal rows into nodes. Those without mass come last, and the solver does not see them.
struct Merged {
  Merged(const Geometry& geometry, const Sides<std::vector<Mass>>& row_masses, Executor& executor) {
    for (const std::size_t side : {kSources, kSinks}) {
      const std::size_t count = geometry.points(side).count;
      const neighbors::DistinctRows distinct(geometry.points(side), executor);
      std::vector<Mass> sums(count);
      for (std::size_t row = 0; row < count; ++row) {
        sums[distinct.original_of(row)] += row_masses[side][row];
      }
      std::vector<Id> weightless;
      for (const Id row : distinct.originals()) {
        (sums[row] > 0 ? nodes.rows[side] : weightless).push_back(row);
      }
      order_in_clusters(geometry.points(side), nodes.rows[side], executor);
      for (const Id row : nodes.rows[side]) nodes.masses[side].push_back(sums[row]);

      all_rows[side] = nodes.rows[side];
      all_rows[side].insert(all_rows[side].end(), weightless.begin(), weightless.end());
      std::vector<Id>& node_of = groups[side];
      node_of.resize(count);
      for (Id node = 0; node < all_rows[side].size(); ++node) node_of[all_rows[side][node]] = node;
      for (std::size_t row = 0; row < count; ++row)
        node_of[row] = node_of[distinct.original_of(row)];
    }
  }

  Nodes nodes;
  Sides<std::vector<Id>> all_rows;
  Groups groups;
};

/// Gives each node without mass the highest potential that is feasible.
void cover_weightless(const Geometry& geometry, const Merged& merged, Potentials& potentials,
                      const RunOptions& run, Executor& executor) {
  Sides<std::span<const Id>> rows = {merged.nodes.rows[kSources], merged.nodes.rows[kSinks]};
  for (const std::size_t side : {kSources, kSinks}) {
    std::vector<double> limits(rows[side].size(), -kInfinity);
    rows[side] = merged.all_rows[side];
    if (limits.size() == rows[side].size()) continue;
    limits.resize(rows[side].size(), kInfinity);
    const auto pricer = make_pricer(geometry, rows, run, executor);
    const auto lists = pricer->cheapest(side, potentials[1 - side], limits, 1);
    for (const Offer& offer : lists.subspan(potentials[side].size())) {
      potentials[side].push_back(offer.total);
    }
  }
}

/// Sets the moves and their cost, from a plan between rows.
void set_plan(Transport& result, std::vector<Flow> plan, long double unit) {
  std::ranges::sort(plan, {},
                    [](const Flow& flow) { return std::uint64_t{flow.source} << 32 | flow.sink; });
  Mass whole = 0;
  for (const Flow& flow : plan) whole += flow.mass;
  const long double each = total_of(result.masses[kSources]) / static_cast<long double>(whole);
  long double cost = 0.0L;
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Flow& flow = plan[index];
    const auto amount = static_cast<double>(static_cast<long double>(flow.mass) * each);
    cost += static_cast<long double>(amount) * flow.cost;
    if (index > 0 && flow.source == plan[index - 1].source && flow.sink == plan[index - 1].sink) {
      result.amounts.back() += amount;
      continue;
    }
    result.sources.push_back(flow.source);
    result.targets.push_back(flow.sink);
    result.amounts.push_back(amount);
    result.move_costs.push_back(finite_cost(flow.cost * unit));
  }
  result.cost = finite_cost(cost * unit);
}

/// Sets the bound from the potentials, allowing for the rounding of them, of the costs and of sums.
void set_bound(Transport& result, std::size_t dims) {
  long double sum = 0.0L;
  long double terms = 0.0L;
  std::size_t count = 0;
  for (const std::size_t side : {kSources, kSinks}) {
    for (std::size_t row = 0; row < result.masses[side].size(); ++row, ++count) {
      const long double mass = result.masses[side][row];
      sum += mass * result.potentials[side][row];
      terms += mass * (std::abs(result.potentials[side][row]) + 0x1p-1020);
    }
  }
  sum -= terms * (0x1p-49L + count * std::numeric_limits<long double>::epsilon());
  sum *= 1.0L - static_cast<long double>(dims + 8) * 0x1p-52L;
  result.lower_bound = static_cast<double>(std::clamp<long double>(sum, 0.0L, result.cost));
  result.ratio = ratio_of(result.cost, result.lower_bound);
  // A mass below the resolution is not moved in full, and the cost then falls short.
  result.exact =
      result.ratio <= 1.0 + kExactTransportGap && sum <= result.cost * (1.0L + kExactTransportGap);
}

Transport solve(PointsView first, PointsView second, const TransportMasses& masses,
                const TransportOptions& options) {
  check_eps(options.eps);
  Executor executor(options.run);
  if (first.rows() + second.rows() <= kSerialRows && first.columns() <= 16) {
    executor.use_one_thread();
  }
  const Geometry geometry(first, second, options.ground.metric, shape_of(options.ground), executor);
  Transport result;
  result.ground = options.ground;
  result.masses = checked_masses(masses, {first.rows(), second.rows()});
  // Scaled masses would have lost the exact proportions of counts.
  Sides<std::vector<Mass>> row_masses =
      whole_masses({masses.a.value_or(result.masses[0]), masses.b.value_or(result.masses[1])});
  const Merged merged(geometry, row_masses, executor);
  const Nodes& nodes = merged.nodes;

  // The final bound allows for a little more rounding than the solver's.
  Goal goal{std::max(options.eps * (1.0 - 0x1p-30) - 0x1p-32, 0.0)};
  goal.reports = true;
  if (options.max_iterations) goal.pivots_left = *options.max_iterations;
  Solution best(nodes.masses);
  const auto pricer =
      make_pricer(geometry, {nodes.rows[kSources], nodes.rows[kSinks]}, options.run, executor);
  if (options.method == TransportMethod::solve_and_sketch) {
    check_for_portals(geometry, options.ground);
    Guess guess = route_by_portals(geometry, nodes, options, executor);
    best.offer(guess.arcs);
    improve({*pricer, nodes.masses}, std::move(guess), goal, best, executor);
  } else {
    solve_if_collinear(geometry, nodes, *pricer, best);
    if (!meets(best, goal)) {
      solve_by_levels(geometry, nodes, *pricer, goal, best, options.run, executor);
    }
  }
  cover_weightless(geometry, merged, best.potentials, options.run, executor);

  const long double unit = cost_unit(geometry.space(kSources), options.ground);
  set_plan(result, split_plan(best.plan, merged.groups, std::move(row_masses)), unit);
  for (const std::size_t side : {kSources, kSinks}) {
    for (const Id node : merged.groups[side]) {
      result.potentials[side].push_back(finite_cost(best.potentials[side][node] * unit));
    }
  }
  set_bound(result, first.columns());
  return result;
}

}  // namespace
}  // namespace transport

GroundCost parse_ground_cost(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  if (std::ranges::equal(name, transport::kSquaredName, {}, lower))
    return {Metric::euclidean, true};
  try {
    return {parse_metric(name)};
  } catch (const Error& error) {
    fail("{}. Transport also takes {}", error.what(), transport::kSquaredName);
  }
}

std::string_view ground_cost_name(GroundCost ground) {
  return ground.squared ? transport::kSquaredName : metric_name(ground.metric);
}

TransportMethod parse_transport_method(std::string_view name) {
  if (name == "simplex") return TransportMethod::simplex;
  if (name == "solve-and-sketch") return TransportMethod::solve_and_sketch;
  fail("method must be simplex or solve-and-sketch, but it is \"{}\"", name);
}

Transport emd(PointsView first, PointsView second, const TransportMasses& masses,
              const TransportOptions& options) {
  return transport::solve(first, second, masses, options);
}

Transport min_cost_matching(PointsView first, PointsView second, const TransportOptions& options) {
  if (first.rows() != second.rows()) {
    fail("a matching needs sets of one size, but A has {} rows and B has {}. Use emd instead",
         first.rows(), second.rows());
  }
  // Whole masses give whole flows.
  const std::vector<double> ones(first.rows(), 1.0);
  return transport::solve(first, second, {ones, ones}, options);
}

}  // namespace lowdist
