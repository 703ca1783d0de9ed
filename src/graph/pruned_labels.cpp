#include "graph/pruned_labels.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/shuffle.h"
#include "graph/frontier.h"

namespace lowdist::graph {
namespace {

constexpr std::size_t kSampledTrees = 16;
constexpr std::size_t kSampledLabels = 16;

/// Adds the paths of one random shortest-path forest that fork at each vertex: the size of its
/// subtree, less that of its largest child.
void count_forks(const Adjacency& graph, const std::vector<std::int64_t>& components, Random random,
                 Executor& executor, std::vector<std::uint64_t>& scores) {
  const std::size_t count = graph.vertices();
  Frontier frontier(graph, executor);
  std::vector<bool> rooted(count);
  for (const Id vertex : random_order(count, random)) {
    if (!rooted[components[vertex]]) frontier.offer(vertex, 0.0);
    rooted[components[vertex]] = true;
  }
  std::vector<Id> settled, parents(count, kNoId), sizes(count, 1), largest(count);
  const auto visit = [&](Id vertex, double) {
    settled.push_back(vertex);
    return true;
  };
  frontier.explore(graph, visit, [&](Id from, Id to, double) {
    parents[to] = from;
    return true;
  });
  for (std::size_t place = count; place-- > 0;) {
    const Id vertex = settled[place], parent = parents[vertex];
    if (parent == kNoId) continue;
    sizes[parent] += sizes[vertex];
    largest[parent] = std::max(largest[parent], sizes[vertex]);
    std::atomic_ref(scores[vertex]).fetch_add(sizes[vertex] - largest[vertex]);
  }
}

/// The vertices by their forks, which suit roads, plus their degrees, which suit social graphs.
/// Ties are random, which keeps the labels of a path logarithmic.
std::vector<Id> by_importance(const Adjacency& graph, std::uint64_t seed, Executor& executor) {
  const std::vector<std::int64_t> components = graph.components(executor);
  std::vector<std::uint64_t> scores(graph.vertices());
  executor.stage("ranking the vertices");
  executor.for_tracked_blocks(kSampledTrees, 1, 1.0, [&](std::size_t tree, std::size_t) {
    count_forks(graph, components, Random(seed, tree), executor, scores);
  });
  for (Id vertex = 0; vertex < scores.size(); ++vertex) {
    scores[vertex] += kSampledTrees * graph.arcs(vertex).size();
  }
  Random random(seed, kSampledTrees);
  std::vector<Id> order = random_order(scores.size(), random);
  std::ranges::stable_sort(order, std::greater(), [&](Id vertex) { return scores[vertex]; });
  return order;
}

/// The hubs that a vertex must have: those that outrank all else on its shortest paths to them.
std::size_t label_size(const Adjacency& graph, const std::vector<Id>& ranks, Id source,
                       Executor& executor) {
  Frontier frontier(graph, executor);
  std::vector<Id> best(ranks.size(), kNoId);
  std::size_t hubs = 0;
  const auto visit = [&](Id vertex, double distance) {
    Id passed = kNoId;
    for (const auto [from, weight] : graph.arcs(vertex)) {
      if (frontier.distance(from) + weight == distance) passed = std::min(passed, best[from]);
    }
    hubs += ranks[vertex] < passed;
    best[vertex] = std::min(passed, ranks[vertex]);
    return true;
  };
  frontier.offer(source, 0.0);
  frontier.explore(graph, visit, [](Id, Id, double) { return true; });
  return hubs;
}

/// Whether the labels of most of a sample are so long that all of them cannot fit. Finding that out
/// by building them can take minutes.
bool is_hopeless(const Adjacency& graph, const std::vector<Id>& ranks, std::size_t most,
                 std::uint64_t seed, Executor& executor) {
  std::atomic<std::size_t> too_long = 0;
  executor.for_each(kSampledLabels, 1, [&](std::size_t sample) {
    const auto source = static_cast<Id>(Random(seed, ~sample).below(ranks.size()));
    too_long += label_size(graph, ranks, source, executor) * ranks.size() * 3 / 4 > most;
  });
  return too_long >= kSampledLabels - 1;
}

class PrunedSearch {
 public:
  PrunedSearch(const Adjacency& graph, const std::vector<Id>& ranks, Executor& executor)
      : graph_(graph),
        ranks_(ranks),
        frontier_(graph, executor),
        to_hub_(ranks.size(), kInfinity) {}

  /// Arcs to the less important vertices whose distance from `root` the lists do not yet give.
  std::vector<Arc> run(Id root, const HubLists& lists) {
    for (const auto [hub, length] : lists[root]) to_hub_[hub] = length;
    std::vector<Arc> found;
    const auto visit = [&](Id vertex, double distance) {
      // The latest hubs are the nearest, and so the likeliest to be on the way.
      const auto covers = [&](const Arc& arc) { return to_hub_[arc.to] + arc.weight <= distance; };
      if (std::any_of(lists[vertex].rbegin(), lists[vertex].rend(), covers)) return false;
      found.push_back({vertex, distance});
      return true;
    };
    frontier_.clear();
    frontier_.offer(root, 0.0);
    const Id rank = ranks_[root];
    frontier_.explore(graph_, visit, [&](Id, Id to, double) { return ranks_[to] > rank; });
    for (const Arc& arc : lists[root]) to_hub_[arc.to] = kInfinity;
    return found;
  }

 private:
  const Adjacency& graph_;
  const std::vector<Id>& ranks_;
  Frontier frontier_;
  std::vector<double> to_hub_;
};

}  // namespace

std::optional<HubLists> pruned_labels(const Adjacency& graph, std::size_t most, std::uint64_t seed,
                                      Executor& executor) {
  const std::size_t count = graph.vertices();
  const std::vector<Id> order = by_importance(graph, seed, executor);
  std::vector<Id> ranks(count);
  for (Id rank = 0; rank < count; ++rank) ranks[order[rank]] = rank;

  // The roots of a batch do not prune one another's searches. Batches grow with the rank, so that
  // this costs few entries, and not with the threads, so that those cannot change the labels.
  HubLists lists(count);
  Workspaces<PrunedSearch> searches;
  std::atomic<std::size_t> entries = 0;
  bool forecast = false;
  for (std::size_t first = 0, size = 1; first < count; first += size) {
    executor.stage("labelling", std::log(first + 1.0) / std::log(count + 1.0));
    size = std::min(1 + first / 16, count - first);
    std::vector<std::vector<Arc>> found(size);
    executor.for_blocks(size, divide_up(size, 64), [&](std::size_t begin, std::size_t end) {
      const auto label = [&](PrunedSearch& search) {
        for (std::size_t index = begin; index < end && entries <= most; ++index) {
          found[index] = search.run(order[first + index], lists);
          entries += found[index].size();
        }
      };
      searches.lend(label, graph, ranks, executor);
    });
    if (entries > most) return std::nullopt;
    if (entries > most / 32 && !std::exchange(forecast, true) &&
        is_hopeless(graph, ranks, most, seed, executor)) {
      return std::nullopt;
    }
    for (std::size_t index = 0, step = 0; index < size; ++index) {
      for (const auto [vertex, length] : found[index]) {
        poll_at(++step, executor);
        lists[vertex].push_back({static_cast<Id>(first + index), length});
      }
    }
  }
  return lists;
}

}  // namespace lowdist::graph
