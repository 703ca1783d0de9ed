// Most vertices of a road network only lie along a road. They are bypassed, the junctions that are
// left get pruned labels, and each bypassed vertex then merges those of its two neighbours.
#include <atomic>

#include "core/shuffle.h"
#include "graph/labels.h"
#include "graph/pruned_labels.h"

namespace lowdist::graph {
namespace {

/// Random vertices with at most two edges, no two of them adjacent. There are none unless the graph
/// is thin and they are many: merged labels are not pruned, and each round lengthens them.
std::vector<Id> choose_bypassed(const Adjacency& graph, Random& random) {
  const std::size_t count = graph.vertices();
  if (graph.arc_count() > 4 * count) return {};
  std::vector<Id> chosen;
  std::vector<bool> stays(count);
  for (const Id vertex : random_order(count, random)) {
    const std::span<const Arc> arcs = graph.arcs(vertex);
    if (stays[vertex] || arcs.size() > 2) continue;
    if (arcs.size() == 2 && arcs[0].weight + arcs[1].weight > kHeaviestWeight) continue;
    chosen.push_back(vertex);
    for (const Arc& arc : arcs) stays[arc.to] = true;
  }
  if (8 * chosen.size() < count || chosen.size() == count) chosen.clear();
  return chosen;
}

/// The graph on the first `kept` of the new numbers, with the same distances.
Adjacency bypass(const Adjacency& graph, const std::vector<Id>& numbers, Id kept,
                 Executor& executor) {
  Graph smaller{kept, {}, {}};
  const auto add = [&](Id from, Id to, double weight) {
    smaller.edges.push_back({numbers[from], numbers[to]});
    smaller.weights.push_back(weight);
  };
  for (Id vertex = 0; vertex < numbers.size(); ++vertex) {
    poll_at(vertex, executor);
    const std::span<const Arc> arcs = graph.arcs(vertex);
    if (numbers[vertex] < kept) {
      for (const auto [to, weight] : arcs) {
        if (numbers[to] < numbers[vertex]) add(vertex, to, weight);
      }
    } else if (arcs.size() == 2) {
      add(arcs[0].to, arcs[1].to, arcs[0].weight + arcs[1].weight);
    }
  }
  return {smaller.view(), "G", executor};
}

/// Adds the hubs of a neighbour that is `step` away.
void merge_hubs(std::vector<Arc>& own, const std::vector<Arc>& theirs, double step,
                std::vector<Arc>& merged) {
  merged.clear();
  auto next = own.begin();
  for (const auto [hub, length] : theirs) {
    while (next != own.end() && next->to < hub) merged.push_back(*next++);
    const bool shared = next != own.end() && next->to == hub;
    merged.push_back({hub, std::min(step + length, shared ? (next++)->weight : kInfinity)});
  }
  merged.insert(merged.end(), next, own.end());
  own.swap(merged);
}

std::optional<HubLists> hub_lists(const Adjacency& graph, std::size_t most, Random& random,
                                  Executor& executor) {
  const std::vector<Id> bypassed = choose_bypassed(graph, random);
  if (bypassed.empty()) return pruned_labels(graph, most, random.bits(), executor);
  const auto kept = static_cast<Id>(graph.vertices() - bypassed.size());
  std::vector<Id> numbers(graph.vertices(), kNoId);
  for (Id next = kept; const Id vertex : bypassed) numbers[vertex] = next++;
  for (Id next = 0; Id & number : numbers) {
    if (number == kNoId) number = next++;
  }
  auto inner = hub_lists(bypass(graph, numbers, kept, executor), most, random, executor);
  if (!inner) return std::nullopt;

  HubLists lists(graph.vertices());
  std::atomic<std::size_t> entries = 0;
  for (Id vertex = 0; vertex < lists.size(); ++vertex) {
    if (numbers[vertex] < kept) lists[vertex] = std::move((*inner)[numbers[vertex]]);
    entries += lists[vertex].size();
  }
  executor.for_blocks(bypassed.size(), 256, [&](std::size_t begin, std::size_t end) {
    std::vector<Arc> own, merged;
    for (std::size_t index = begin; index < end && entries <= most; ++index) {
      const Id vertex = bypassed[index];
      own.assign(1, {numbers[vertex], 0.0});
      for (const auto [to, weight] : graph.arcs(vertex)) merge_hubs(own, lists[to], weight, merged);
      lists[vertex] = own;
      entries += own.size();
    }
  });
  return entries <= most ? std::optional(std::move(lists)) : std::nullopt;
}

Labels pack_lists(const HubLists& lists, Executor& executor) {
  std::vector<std::uint64_t> offsets(1);
  for (const std::vector<Arc>& list : lists) offsets.push_back(offsets.back() + list.size());
  Buffer<Id> hubs(offsets.back());
  Buffer<double> lengths(offsets.back());
  executor.for_each(lists.size(), 1024, [&](std::size_t vertex) {
    for (std::size_t place = offsets[vertex]; const Arc& arc : lists[vertex]) {
      hubs[place] = arc.to;
      lengths[place++] = arc.weight;
    }
  });
  return {SharedArray(std::move(offsets)), SharedArray(std::move(hubs)),
          SharedArray(std::move(lengths))};
}

}  // namespace

std::optional<Labels> exact_labels(const Adjacency& graph, std::size_t most, std::uint64_t seed,
                                   Executor& executor) {
  Random random(seed, 0);
  const std::optional<HubLists> lists = hub_lists(graph, most, random, executor);
  return lists ? std::optional(pack_lists(*lists, executor)) : std::nullopt;
}

}  // namespace lowdist::graph
