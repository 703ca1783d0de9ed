#include <cmath>
#include <numeric>

#include "graph/frontier.h"
#include "graph/labels.h"

namespace lowdist::graph {
namespace {

/// For each vertex, arcs to the vertices that have it in their bunches.
using HubClusters = std::vector<std::vector<Arc>>;

/// Each hub of a level reaches the vertices that are nearer to it than to every higher level. So a
/// vertex's nearest hub of a level and above is in its bunch, if ties go to the highest level.
void grow_clusters(const Adjacency& graph, const std::vector<Id>& hubs, const Frontier& higher,
                   double share, Executor& executor, HubClusters& clusters) {
  Workspaces<Frontier> frontiers;
  const auto grow = [&](Frontier& frontier, Id hub) {
    const auto visit = [&](Id vertex, double distance) {
      clusters[hub].push_back({vertex, distance});
      return true;
    };
    frontier.clear();
    if (higher.distance(hub) > 0.0) frontier.offer(hub, 0.0);
    frontier.explore(graph, visit,
                     [&](Id, Id to, double distance) { return distance < higher.distance(to); });
    clusters[hub].shrink_to_fit();
  };
  const std::size_t block = 1 + hubs.size() / 1024;
  executor.for_tracked_blocks(hubs.size(), block, share, [&](std::size_t begin, std::size_t end) {
    const auto grow_all = [&](Frontier& frontier) {
      for (std::size_t index = begin; index < end; ++index) grow(frontier, hubs[index]);
    };
    frontiers.lend(grow_all, graph, executor);
  });
}

Labels transpose_clusters(HubClusters clusters, Executor& executor) {
  std::vector<std::uint64_t> offsets(clusters.size() + 2);
  for (std::size_t step = 0; const std::vector<Arc>& cluster : clusters) {
    for (const Arc& arc : cluster) {
      poll_at(++step, executor);
      ++offsets[arc.to + 2];
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Buffer<Id> hubs(offsets.back());
  Buffer<double> lengths(offsets.back());
  for (std::size_t hub = 0, step = 0; hub < clusters.size(); ++hub) {
    for (const auto [vertex, length] : std::exchange(clusters[hub], {})) {
      poll_at(++step, executor);
      const std::size_t place = offsets[vertex + 1]++;
      hubs[place] = static_cast<Id>(hub);
      lengths[place] = length;
    }
  }
  offsets.pop_back();
  return {SharedArray(std::move(offsets)), SharedArray(std::move(hubs)),
          SharedArray(std::move(lengths))};
}

}  // namespace

Labels bunches(const Adjacency& graph, std::size_t levels, std::uint64_t seed, Executor& executor) {
  const double share = 1.0 / static_cast<double>(levels);
  const double chance = std::pow(static_cast<double>(graph.vertices()), -share);
  Random random(seed, 0);
  std::vector<std::vector<Id>> hubs(levels);
  for (Id vertex = 0; vertex < graph.vertices(); ++vertex) {
    std::size_t level = 0;
    while (level + 1 < levels && random.uniform() < chance) ++level;
    hubs[level].push_back(vertex);
  }

  HubClusters clusters(graph.vertices());
  Frontier higher(graph, executor);
  executor.stage("growing bunches");
  for (std::size_t level = levels; level-- > 0;) {
    grow_clusters(graph, hubs[level], higher, share, executor, clusters);
    if (level == 0) break;
    for (const Id hub : hubs[level]) higher.offer(hub, 0.0);
    higher.explore(graph);
  }
  return transpose_clusters(std::move(clusters), executor);
}

}  // namespace lowdist::graph
