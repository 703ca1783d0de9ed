#include <algorithm>

#include "centers/quota_flow.h"
#include "centers/solvers.h"
#include "neighbors/traversal.h"

namespace lowdist::centers {
namespace {

void meet_minimums(const Rules& rules, Tally& tally, std::vector<Id>& picks) {
  std::vector<Id> taken = picks;
  std::ranges::sort(taken);
  for (Id group = 0; group < rules.groups(); ++group) {
    for (std::size_t index = 0; tally.is_short(group); ++index) {
      const Id row = (*rules.members(group))[index];
      if (std::ranges::binary_search(taken, row)) continue;
      picks.push_back(row);
      tally.add(group);
    }
  }
}

/// Each pivot's nearest row of each group, at least of those strictly within `reaches`.
Options options_within(Problem& problem, std::span<const Id> pivots,
                       std::span<const double> reaches) {
  const Rules& rules = problem.rules;
  constexpr std::size_t kFewGroups = 64;  // A search of each stops early, but has a fixed cost.
  if (rules.open_groups() <= kFewGroups)
    return nearest_by_group(problem, pivots, rules.open_groups(), 1, kInfinity);
  Options options(pivots.size());
  problem.balls.scan(
      pivots, std::nullopt, [&](std::size_t slot) { return reaches[slot]; },
      [&](std::size_t slot, Id row, double key) {
        options[slot].push_back({key, row});
      });
  std::vector<std::size_t> last_pivot(rules.groups(), pivots.size());
  for (std::size_t pivot = 0; pivot < pivots.size(); ++pivot) {
    std::sort(options[pivot].begin(), options[pivot].end());
    std::erase_if(options[pivot], [&](const NearRow& near) {
      const Id group = rules.group(near.row);
      return group >= rules.open_groups() || std::exchange(last_pivot[group], pivot) == pivot;
    });
  }
  return options;
}

}  // namespace

std::vector<Id> complete(Problem& problem, std::vector<Id> picks, std::span<const Id> barred) {
  const Rules& rules = problem.rules;
  if (picks.size() == rules.picks) return picks;
  Tally tally(rules, picks);
  const auto traversal = neighbors::start_traversal(problem.balls, rules.picks - picks.size());
  traversal->bar(barred);
  for (const Id row : picks) traversal->add(row);
  std::vector<bool> closed(rules.groups());
  while (picks.size() < rules.picks) {
    problem.executor().poll();
    for (Id group = 0; group < rules.groups(); ++group) {
      if (closed[group] || tally.can_add(group)) continue;
      closed[group] = true;
      traversal->bar(*rules.members(group));
    }
    const Id row = traversal->farthest().row;
    if (row == kNoId) break;
    picks.push_back(row);
    tally.add(rules.group(row));
    traversal->add(row);
  }
  meet_minimums(rules, tally, picks);
  return picks;
}

// Below half the distance between the first i pivots, each needs a pick of its own. So the longest
// prefix that can have them, and the reach that it needs, both bound the optimum.
std::vector<Id> match_quotas(Problem& problem, const Pivots& pivots) {
  const Rules& rules = problem.rules;
  problem.executor().stage("meeting quotas");
  const std::size_t given = rules.required.size();
  const std::span<const Id> open = std::span(pivots.rows).subspan(given);
  const auto half = [&](std::size_t count) {
    return problem.lengths.safely_times(0.5, pivots.radii[given + count - 1]);
  };
  std::vector<double> reaches;
  for (std::size_t count = 1; count <= open.size(); ++count) reaches.push_back(half(count));
  const Options options = options_within(problem, open, reaches);
  const auto match_first = [&](std::size_t count, double below) {
    return match(problem, std::span(options).first(count), {}, just_below(below));
  };

  std::size_t count = 0;
  for (std::size_t failing = open.size() + 1; failing - count > 1;) {
    const std::size_t middle = (count + failing + 1) / 2;
    const Matching matching = match_first(middle, half(middle));
    if (!matching.found) problem.prove_without_outliers(half(middle), unserved(open, matching));
    (matching.found ? count : failing) = middle;
  }
  std::vector<Id> picks = rules.required;
  if (count == 0) return picks;
  const auto prefix = std::span(options).first(count);
  const double reach = least_reach(problem, prefix, {}, just_below(half(count)));
  problem.prove_without_outliers(reach, unserved(open, match_first(count, reach)));
  for (const Id row : match(problem, prefix, {}, reach).picks) picks.push_back(row);
  return picks;
}

}  // namespace lowdist::centers
