#include "transport/solution.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lowdist::transport {

std::vector<Flow> split_plan(std::span<const Flow> plan, const Groups& groups,
                             Sides<std::vector<Mass>> part_masses) {
  // The parts of each group that still have mass, as linked lists.
  Sides<std::vector<Id>> first;
  Sides<std::vector<Id>> next;
  for (const std::size_t side : {kSources, kSinks}) {
    first[side].assign(groups[side].size(), kNoId);
    next[side].resize(groups[side].size());
    for (auto part = static_cast<Id>(groups[side].size()); part-- > 0;) {
      if (part_masses[side][part] == 0) continue;
      next[side][part] = std::exchange(first[side][groups[side][part]], part);
    }
  }
  std::vector<Flow> parts;
  parts.reserve(groups[kSources].size() + groups[kSinks].size());
  for (Flow flow : plan) {
    Id& source = first[kSources][flow.source];
    Id& sink = first[kSinks][flow.sink];
    while (flow.mass > 0) {
      Mass& supply = part_masses[kSources][source];
      Mass& demand = part_masses[kSinks][sink];
      const Mass mass = std::min({flow.mass, supply, demand});
      parts.push_back({source, sink, mass, flow.cost});
      flow.mass -= mass;
      supply -= mass;
      demand -= mass;
      if (supply == 0) source = next[kSources][source];
      if (demand == 0) sink = next[kSinks][sink];
    }
  }
  return parts;
}

std::vector<Flow> pour_in_order(const Sides<std::vector<Mass>>& masses) {
  const Flow all{0, 0, std::reduce(masses[kSources].begin(), masses[kSources].end()), 0.0};
  return split_plan(
      {&all, 1}, {std::vector<Id>(masses[kSources].size()), std::vector<Id>(masses[kSinks].size())},
      masses);
}

std::vector<Mass> supplies_of(const Sides<std::vector<Mass>>& masses) {
  std::vector<Mass> supplies = masses[kSources];
  for (const Mass mass : masses[kSinks]) supplies.push_back(-mass);
  return supplies;
}

}  // namespace lowdist::transport
