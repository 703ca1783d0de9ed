#include "graph/adjacency.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/number_sets.h"
#include "graph/checks.h"

namespace lowdist::graph {

Adjacency::Adjacency(GraphView graph, std::string_view name, Executor& executor) {
  const std::size_t count = checked_vertex_count(graph.vertices);
  if (!graph.weights.empty() && graph.weights.size() != graph.edges.size()) {
    fail("{} has {} edges but {} weights", name, graph.edges.size(), graph.weights.size());
  }
  const std::string noun = fmt::format("{}, edge", name);
  check_ends(graph.edges, count, noun);
  check_weights(graph.edges, graph.weights, noun);

  // Group the edges by their lower ends.
  std::vector<std::size_t> ends(count + 1);
  for (const auto [from, to] : graph.edges) ends[std::min(from, to) + 1] += from != to;
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<Arc> upward(ends.back());
  for (std::size_t index = 0; index < graph.edges.size(); ++index) {
    poll_at(index, executor);
    const auto [low, high] = std::minmax(graph.edges[index].from, graph.edges[index].to);
    const double weight = graph.weights.empty() ? 1.0 : std::abs(graph.weights[index]);
    if (low != high) upward[ends[low]++] = {static_cast<Id>(high), weight};
  }

  // Keep the lightest of each group's arcs to one vertex.
  first_.resize(count + 1);
  std::vector<std::size_t> next(count);
  std::size_t kept = 0;
  for (std::size_t low = 0, index = 0; low < count; ++low) {
    const std::size_t start = kept;
    for (; index < ends[low]; ++index) {
      poll_at(index, executor);
      const Arc arc = upward[index];
      if (std::size_t& after = next[arc.to]; after > start) {
        upward[after - 1].weight = std::min(upward[after - 1].weight, arc.weight);
      } else {
        upward[kept] = arc;
        after = ++kept;
        ++first_[arc.to + 1];
      }
    }
    first_[low + 1] += kept - start;
    ends[low] = kept;
  }
  std::partial_sum(first_.begin(), first_.end(), first_.begin());

  // Arcs that are written in the order of their ends need no sort: first down, and then up.
  arcs_ = Buffer<Arc>(2 * kept);
  std::copy_n(first_.begin(), count, next.begin());
  for (std::size_t low = 0, index = 0; low < count; ++low) {
    for (; index < ends[low]; ++index) {
      poll_at(index, executor);
      const auto [high, weight] = upward[index];
      arcs_[next[high]++] = {static_cast<Id>(low), weight};
      lightest_ = std::min(lightest_, weight);
      heaviest_ = std::max(heaviest_, weight);
    }
  }
  for (Id high = 0; high < count; ++high) {
    for (std::size_t index = first_[high]; index < next[high]; ++index) {
      poll_at(index, executor);
      arcs_[next[arcs_[index].to]++] = {high, arcs_[index].weight};
    }
  }
}

double Adjacency::weight(Id from, Id to) const {
  const std::span<const Arc> own = arcs(from);
  const auto found = std::ranges::lower_bound(own, to, {}, &Arc::to);
  return found != own.end() && found->to == to ? found->weight : kInfinity;
}

double Adjacency::rounding() const {
  const auto count = static_cast<double>(vertices());
  const auto is_whole = [](const Arc& arc) { return arc.weight == std::floor(arc.weight); };
  return count * heaviest_ < 0x1p51 && std::ranges::all_of(arcs_, is_whole) ? 0.0 : count * 0x1p-51;
}

std::vector<std::int64_t> Adjacency::components(Executor& executor) const {
  UnionFind sets(vertices());
  for (Id vertex = 0; vertex < vertices(); ++vertex) {
    poll_at(vertex, executor);
    for (const Arc& arc : arcs(vertex)) {
      const Id own = sets.find(vertex), other = sets.find(arc.to);
      if (own != other) sets.join(own, other);
    }
  }
  return number_sets(sets, vertices());
}

Graph simplified(GraphView graph, const RunOptions& run) {
  Executor executor(run);
  const Adjacency adjacency(graph, "G", executor);
  Graph result{graph.vertices, {}, {}};
  for (Id from = 0; from < adjacency.vertices(); ++from) {
    for (const auto [to, weight] : adjacency.arcs(from)) {
      if (to < from) continue;
      poll_at(result.edges.size(), executor);
      result.edges.push_back({from, to});
      result.weights.push_back(weight);
    }
  }
  return result;
}

}  // namespace lowdist::graph
