#include "centers/quota_flow.h"

#include <algorithm>
#include <unordered_map>

#include "core/max_flow.h"
#include "core/sort_unique.h"

namespace lowdist::centers {

Options nearest_by_group(Problem& problem, std::span<const Id> pivots, std::size_t groups,
                         std::size_t per_group, double ceiling) {
  Options options(pivots.size());
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t count = std::min(per_group, problem.rules.most[group]);
    if (count == 0) continue;
    const auto lists = problem.balls.nearest_rows(
        pivots, {.count = count, .ceiling = ceiling, .among = problem.rules.members(group)});
    for (std::size_t pivot = 0; pivot < pivots.size(); ++pivot) {
      options[pivot].insert(options[pivot].end(), lists[pivot].begin(), lists[pivot].end());
    }
  }
  for (auto& list : options) std::sort(list.begin(), list.end());
  return options;
}

// Every pick is a unit of flow. Each pivot has one of its own, and the other units go through the
// pivots' further slots or stay unused. A group's minimum is an edge that the total must fill.
Matching match(Problem& problem, std::span<const std::vector<NearRow>> options,
               std::span<const std::size_t> slots, double reach) {
  const Rules& rules = problem.rules;
  MaxFlow network;
  const Id source = network.add_node();
  const Id sink = network.add_node();
  const Id further = network.add_node();
  const Id spare = network.add_node();
  const auto link = [&](Id from, Id to, std::size_t capacity) {
    return network.add_edge(from, to, static_cast<std::int64_t>(capacity));
  };
  const std::size_t units = slots.empty() ? options.size() : rules.picks;
  const std::size_t unlimited = rules.picks + 1;
  link(source, further, units - options.size());
  link(further, spare, unlimited);
  link(spare, sink, rules.spare);

  std::vector<Id> group_nodes(rules.groups());
  for (std::size_t group = 0; group < rules.groups(); ++group) {
    group_nodes[group] = network.add_node();
    link(group_nodes[group], spare, rules.most[group] - rules.least[group]);
    link(group_nodes[group], sink, rules.least[group]);
  }
  std::unordered_map<Id, Id> row_nodes;
  std::vector<std::pair<Id, std::size_t>> row_edges;
  std::vector<Id> pivot_nodes;
  for (std::size_t pivot = 0; pivot < options.size(); ++pivot) {
    pivot_nodes.push_back(network.add_node());
    link(source, pivot_nodes.back(), 1);
    if (!slots.empty()) link(further, pivot_nodes.back(), slots[pivot] - 1);
    // The last edge is tried first, so the nearest rows go last.
    for (auto near = options[pivot].rbegin(); near != options[pivot].rend(); ++near) {
      if (near->key > reach) continue;
      const auto [entry, is_new] = row_nodes.try_emplace(near->row);
      if (is_new) {
        entry->second = network.add_node();
        row_edges.emplace_back(near->row,
                               link(entry->second, group_nodes[rules.group(near->row)], 1));
      }
      link(pivot_nodes.back(), entry->second, unlimited);
    }
  }

  Matching matching;
  matching.found =
      network.push(source, sink, problem.executor()) == static_cast<std::int64_t>(units);
  for (const auto& [row, edge] : row_edges) {
    if (network.flow(edge) > 0) matching.picks.push_back(row);
  }
  for (const Id node : pivot_nodes) matching.reached.push_back(network.is_reached(node));
  matching.minimums_fail = network.is_reached(further);
  return matching;
}

double least_reach(Problem& problem, std::span<const std::vector<NearRow>> options,
                   std::span<const std::size_t> slots, double reach) {
  std::vector<double> keys = {0.0};
  for (const auto& list : options) {
    for (const NearRow& near : list) {
      if (near.key <= reach) keys.push_back(near.key);
    }
  }
  sort_unique(keys);
  return *std::partition_point(keys.begin(), keys.end() - 1, [&](double key) {
    return !match(problem, options, slots, key).found;
  });
}

RadiusWitness unserved(std::span<const Id> pivots, const Matching& failure) {
  std::vector<Id> rows;
  for (std::size_t pivot = 0; pivot < failure.reached.size(); ++pivot) {
    if (failure.reached[pivot]) rows.push_back(pivots[pivot]);
  }
  return unit_weights(rows);
}

}  // namespace lowdist::centers
