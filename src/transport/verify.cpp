// Checks a transport plan and its potentials. None of the solver's logic is used.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/executor.h"
#include "core/fail.h"
#include "core/plain_distance.h"
#include "lowdist/transport.h"
#include "transport/extend.h"
#include "transport/pricer.h"

namespace lowdist {
namespace {

using Wide = long double;
using verification::Tolerance;

constexpr std::array<std::string_view, 2> kSetNames = {"A", "B"};
constexpr Wide kRelative = Tolerance::kRelative;
/// What rounding may add to a sum of potentials, as a share of their sizes.
constexpr double kSumRounding = 0x1p-50;

class CheckedCosts {
 public:
  CheckedCosts(PointsView first, PointsView second, GroundCost ground)
      : distances_(first, second, ground.metric), tolerance_(ground.metric), ground_(ground) {}

  [[nodiscard]] Wide operator()(std::size_t source, std::size_t target) const {
    const Wide distance = distances_(source, target);
    return ground_.squared ? distance * distance : distance;
  }

  /// How far two right computations of a cost may differ.
  [[nodiscard]] double rounding(Wide cost) const {
    return tolerance_.around(static_cast<double>(std::clamp(cost, 0.0L, 0x1p1023L)));
  }

 private:
  verification::PlainDistances distances_;
  Tolerance tolerance_;
  GroundCost ground_;
};

void check_shapes(const Transport& result, std::array<std::size_t, 2> rows) {
  for (const std::size_t side : {0, 1}) {
    if (result.masses[side].size() != rows[side] || result.potentials[side].size() != rows[side]) {
      fail("the result has {} masses and {} potentials for {}, which has {} rows",
           result.masses[side].size(), result.potentials[side].size(), kSetNames[side], rows[side]);
    }
    for (std::size_t row = 0; row < rows[side]; ++row) {
      if (std::isfinite(result.potentials[side][row] * result.masses[side][row])) continue;
      fail("{}, row {}: its mass or its potential is not finite", kSetNames[side], row);
    }
  }
  for (const std::size_t size :
       {result.sources.size(), result.targets.size(), result.move_costs.size()}) {
    if (size == result.amounts.size()) continue;
    fail("the plan has {} amounts, but {} ends or costs for them", result.amounts.size(), size);
  }
}

void check_marginals(const Transport& result) {
  for (const std::size_t side : {0, 1}) {
    const std::vector<double>& masses = result.masses[side];
    const std::vector<std::int64_t>& ends = side == 0 ? result.sources : result.targets;
    std::vector<Wide> moved(masses.size());
    for (std::size_t move = 0; move < ends.size(); ++move) {
      if (ends[move] < 0 || ends[move] >= std::ssize(masses)) {
        fail("move {} uses row {} of {}, which does not exist", move, ends[move], kSetNames[side]);
      }
      if (!(result.amounts[move] >= 0.0)) fail("move {} carries {}", move, result.amounts[move]);
      moved[static_cast<std::size_t>(ends[move])] += result.amounts[move];
    }
    const Wide resolution = 0x1p-56L * std::accumulate(masses.begin(), masses.end(), 0.0L);
    for (std::size_t row = 0; row < masses.size(); ++row) {
      if (std::abs(moved[row] - masses[row]) <= kRelative * masses[row] + resolution) continue;
      fail("{}, row {}: its mass is {}, but the plan moves {}", kSetNames[side], row, masses[row],
           static_cast<double>(moved[row]));
    }
  }
}

void check_cost(const Transport& result, const CheckedCosts& costs) {
  Wide total = 0.0L;
  Wide rounding = 0x1p-1070L;
  for (std::size_t move = 0; move < result.amounts.size(); ++move) {
    const Wide cost = costs(static_cast<std::size_t>(result.sources[move]),
                            static_cast<std::size_t>(result.targets[move]));
    if (!(std::abs(cost - result.move_costs[move]) <= costs.rounding(cost))) {
      fail("move {} costs {}, not {}", move, static_cast<double>(cost), result.move_costs[move]);
    }
    total += cost * result.amounts[move];
    rounding += Wide{costs.rounding(cost)} * result.amounts[move];
  }
  if (!(std::abs(total - result.cost) <= rounding)) {
    fail("cost is {}, but the plan costs {}", result.cost, static_cast<double>(total));
  }
}

void check_bound(const Transport& result) {
  Wide proved = 0.0L;
  Wide terms = 0.0L;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t row = 0; row < result.masses[side].size(); ++row) {
      const Wide term = Wide{result.masses[side][row]} * result.potentials[side][row];
      proved += term;
      terms += std::abs(term);
    }
  }
  // Huge potentials must not hide a false bound in the tolerance of the other checks.
  proved = std::max(proved - kSumRounding * terms, 0.0L);
  if (!(result.lower_bound >= 0.0 && result.lower_bound <= proved + 0x1p-1074L)) {
    fail("lower_bound is {}, but the potentials prove {}", result.lower_bound,
         static_cast<double>(proved));
  }
  const double ratio = result.cost == 0.0 ? 1.0 : result.cost / result.lower_bound;
  if (result.ratio != ratio) fail("ratio is {}, but cost over bound is {}", result.ratio, ratio);
  if (result.exact && ratio > 1.0 + kExactTransportGap) {
    fail("the result claims to be exact, but its ratio is {}", ratio);
  }
  if (result.exact && proved > result.cost * (1.0L + 2 * kExactTransportGap) + 0x1p-1070L) {
    fail("the result claims to be exact, but the potentials prove more than its cost");
  }
}

/// Whether u + v is at most `cost`, to rounding.
bool is_feasible(Wide u, Wide v, Wide cost, const CheckedCosts& costs) {
  return u + v <= cost ||
         u + v - cost <= costs.rounding(cost) + kSumRounding * (std::abs(u) + std::abs(v));
}

void check_pairs_of(std::size_t source, const Transport& result, const CheckedCosts& costs) {
  const auto& [u, v] = result.potentials;
  for (std::size_t target = 0; target < v.size(); ++target) {
    const Wide cost = costs(source, target);
    if (is_feasible(u[source], v[target], cost, costs)) continue;
    fail("row {} of A and row {} of B have potentials that sum to {}, above their cost of {}",
         source, target, u[source] + v[target], static_cast<double>(cost));
  }
}

}  // namespace

void verify(const Transport& transport, PointsView first, PointsView second,
            const VerifyOptions& options) {
  Executor executor(options.run);
  const transport::Geometry checked_input(first, second, transport.ground.metric,
                                          transport::shape_of(transport.ground), executor);
  check_shapes(transport, {first.rows(), second.rows()});
  check_marginals(transport);
  const CheckedCosts costs(first, second, transport.ground);
  check_cost(transport, costs);
  check_bound(transport);

  // A search clears a row if no pair comes above its potential. Plain loops settle the others.
  std::vector<Id> doubtful(first.rows());
  std::iota(doubtful.begin(), doubtful.end(), 0);
  if (!options.brute) {
    const auto& [u, v] = transport.potentials;
    const std::vector<double> highest =
        transport::extend_up_to(second, v, first, u, transport.ground, options.run);
    std::erase_if(doubtful, [&, &u = u](Id row) {
      return u[row] <= highest[row] + kSumRounding * std::abs(u[row]);
    });
  }
  executor.stage("checking all pairs");
  executor.for_tracked_blocks(doubtful.size(), block_for(second.rows() * second.columns()), 1.0,
                              [&](std::size_t begin, std::size_t end) {
                                for (; begin < end; ++begin) {
                                  check_pairs_of(doubtful[begin], transport, costs);
                                }
                              });
}

}  // namespace lowdist
