#include "distributed/forest.h"

#include <algorithm>

#include "core/sort_unique.h"
#include "linkage/raw_tree.h"

namespace lowdist::distributed {

void Forest::span(std::vector<Link> links) {
  for (const Link& link : links) ids.insert(ids.end(), {link.low, link.high});
  sort_unique(ids);
  std::sort(links.begin(), links.end());
  Numbering place(ids.size());
  for (const std::int64_t id : ids) place(id);
  UnionFind sets(ids.size());
  edges.clear();
  for (const Link& link : links) {
    const LocalEdge edge{link.weight, link.key, place(link.low), place(link.high)};
    if (unite(sets, edge.low, edge.high)) edges.push_back(edge);
  }
}

Forest local_tree(const Block& block, const neighbors::Space& space,
                  const neighbors::DistinctRows& distinct, double eps, Task& task) {
  // Only the choice of Hamming's own shortcut reads the metric.
  const SpanningTreeOptions options{
      space.norm() == Norm::hamming ? Metric::hamming : Metric::euclidean, eps, 1, task.run};
  const RawTree raw = raw_tree(space, distinct, options, block.tags, task.executor);
  Forest forest{block.ids, std::vector<Role>(block.size()), {}, {raw.eps, block.size(), 0}};
  forest.edges.reserve(raw.edges.size());
  const Rows& rows = space.points();
  for (const auto [ends, bits] : raw.edges) {
    const auto weight = std::bit_cast<double>(bits);
    LocalEdge edge{weight, weight, static_cast<Id>(ends >> 32), static_cast<Id>(ends)};
    if (!block.tags.empty())
      edge.key = kernels::row_key(space.norm(), rows, edge.low, rows, edge.high);
    forest.edges.push_back(edge);
  }
  if (!block.tags.empty()) std::sort(forest.edges.begin(), forest.edges.end());
  return forest;
}

Forest local_tree(const Block& block, const Geometry& geometry, double eps, Task& task) {
  if (block.empty()) return {};
  const neighbors::Space space = geometry.open(block, task.executor);
  return local_tree(block, space, neighbors::DistinctRows(space.points(), task.executor), eps,
                    task);
}

void find_open_edges(const Forest& forest, const std::function<void(Id, Id, Id)>& found) {
  UnionFind sets(forest.ids.size());
  std::vector<Id> shared(forest.ids.size());
  for (Id vertex = 0; vertex < shared.size(); ++vertex) {
    shared[vertex] = forest.roles[vertex].shared ? vertex : kNoId;
  }
  for (Id rank = 0; rank < forest.edges.size(); ++rank) {
    const Id first = sets.find(forest.edges[rank].low);
    const Id second = sets.find(forest.edges[rank].high);
    if (shared[first] != kNoId && shared[second] != kNoId)
      found(rank, shared[first], shared[second]);
    const Id either = std::min(shared[first], shared[second]);
    shared[sets.join(first, second)] = either;
  }
}

}  // namespace lowdist::distributed
