#include <algorithm>
#include <charconv>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/fail.h"
#include "graph/baswana_sen.h"
#include "graph/checks.h"
#include "graph/pair_search.h"

namespace lowdist::graph {
namespace {

/// A subgraph that gains edges, in the room that the whole graph's arcs take.
class GrowingGraph {
 public:
  explicit GrowingGraph(const Adjacency& whole)
      : whole_(whole), arcs_(whole.arc_count()), degrees_(whole.vertices()) {}

  [[nodiscard]] std::span<const Arc> arcs(Id vertex) const {
    return arcs_.slice(whole_.first(vertex), degrees_[vertex]);
  }

  void add(Id from, Id to, double weight) {
    arcs_[whole_.first(from) + degrees_[from]++] = {to, weight};
    arcs_[whole_.first(to) + degrees_[to]++] = {from, weight};
  }

 private:
  const Adjacency& whole_;
  Buffer<Arc> arcs_;
  std::vector<Id> degrees_;
};

struct Candidate {
  Id from;
  Id to;
  double weight;
};

/// Whether an edge is searched from this end: the busier one, which has more edges to share with.
bool leads(const Adjacency& graph, Id from, Id to) {
  return std::pair(graph.arcs(from).size(), to) > std::pair(graph.arcs(to).size(), from);
}

/// Sorts in runs, between which it can be cancelled.
void sort_by_weight(std::vector<Candidate>& edges, Executor& executor) {
  const auto lighter = [](const Candidate& a, const Candidate& b) { return a.weight < b.weight; };
  Candidate* const data = edges.data();
  executor.for_blocks(edges.size(), kLightBlock, [&](std::size_t begin, std::size_t end) {
    std::stable_sort(data + begin, data + end, lighter);
  });
  for (std::size_t run = kLightBlock; run < edges.size(); run *= 2) {
    executor.for_blocks(edges.size(), 2 * run, [&](std::size_t begin, std::size_t end) {
      std::inplace_merge(data + begin, data + std::min(begin + run, end), data + end, lighter);
    });
  }
}

/// Edges by weight. Among equals those of hubs come first, which makes stars and so fewer edges.
/// If all weigh the same they get 1, since sums of 0.1 would break ties by their rounding.
std::vector<Candidate> greedy_order(const Adjacency& graph, Executor& executor) {
  std::vector<Id> hubs(graph.vertices());
  std::iota(hubs.begin(), hubs.end(), 0);
  std::ranges::stable_sort(hubs, std::greater(), [&](Id hub) { return graph.arcs(hub).size(); });
  std::vector<Candidate> edges;
  edges.reserve(graph.arc_count() / 2);
  const bool unit = graph.uniform() && graph.lightest() > 0.0;
  for (std::size_t step = 0; const Id hub : hubs) {
    for (const auto [to, weight] : graph.arcs(hub)) {
      poll_at(++step, executor);
      if (leads(graph, hub, to)) edges.push_back({hub, to, unit ? 1.0 : weight});
    }
  }
  if (!graph.uniform()) sort_by_weight(edges, executor);
  return edges;
}

std::vector<Edge> greedy_spanner(const Adjacency& graph, double stretch, Executor& executor) {
  const std::vector<Candidate> edges = greedy_order(graph, executor);
  GrowingGraph spanner(graph);
  UnionFind joined(graph.vertices());
  PairSearch search(graph.vertices(), executor);
  std::vector<Edge> kept;
  for (std::size_t index = 0; index < edges.size(); ++index) {
    if (index % 1024 == 0) {
      executor.stage("choosing edges", static_cast<double>(index) / edges.size());
    }
    const auto [from, to, weight] = edges[index];
    const double limit = std::min(stretch * weight, std::numeric_limits<double>::max());
    search.start_at(from);
    if (const Id own = joined.find(from), other = joined.find(to); own != other) {
      joined.join(own, other);
    } else if (search.distance(spanner, to, limit, limit, edges[0].weight) <= limit) {
      continue;
    }
    spanner.add(from, to, weight);
    search.add_arc({to, weight});
    kept.push_back({std::min(from, to), std::max(from, to)});
  }
  return kept;
}

/// Drops the digits that the rounding of a sum spoils, so that a tie with the bound meets it.
double to_14_digits(double value) {
  const std::string text = fmt::format("{:.14g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void check_is_subgraph(const Adjacency& part, const Adjacency& whole, Executor& executor) {
  if (part.vertices() != whole.vertices()) {
    fail("H has {} vertices, but G has {}", part.vertices(), whole.vertices());
  }
  for (Id from = 0; from < part.vertices(); ++from) {
    poll_at(from, executor);
    for (const auto [to, weight] : part.arcs(from)) {
      if (weight < whole.weight(from, to)) {
        fail("H is not a subgraph of G, which has no edge from {} to {} of weight {}", from, to,
             weight);
      }
    }
  }
}

}  // namespace

Graph spanner(GraphView graph, double stretch, SpannerMethod method, const RunOptions& run) {
  check_stretch(stretch);
  Executor executor(run);
  const Adjacency whole(graph, "G", executor);
  const std::vector<Edge> kept =
      method == SpannerMethod::greedy
          ? greedy_spanner(whole, stretch, executor)
          : baswana_sen(whole, levels_for(stretch, whole.vertices()), run.seed, executor);
  Graph result = simplified({graph.vertices, kept}, run);
  executor.for_each(kept.size(), kLightBlock, [&](std::size_t index) {
    const auto [from, to] = result.edges[index];
    result.weights[index] = whole.weight(static_cast<Id>(from), static_cast<Id>(to));
  });
  return result;
}

double stretch(GraphView graph, GraphView subgraph, const RunOptions& run) {
  Executor executor(run);
  const Adjacency whole(graph, "G", executor), part(subgraph, "H", executor);
  check_is_subgraph(part, whole, executor);

  // No path is stretched more than its worst edge, and only a new record needs its exact length.
  double worst = 1.0;
  std::mutex mutex;
  Workspaces<PairSearch> searches;
  const auto measure = [&](PairSearch& search, std::size_t begin, std::size_t end) {
    double record = 1.0;
    for (auto from = static_cast<Id>(begin); from < end; ++from) {
      for (const auto [to, weight] : whole.arcs(from)) {
        if (load_shared(worst) == kInfinity || record == kInfinity) break;
        if (!leads(whole, from, to) || part.weight(from, to) == weight) continue;
        search.start_at(from);
        const double length =
            search.distance(part, to, record * weight, kInfinity, part.lightest());
        if (length > record * weight) record = weight > 0.0 ? length / weight : kInfinity;
      }
    }
    const std::scoped_lock lock(mutex);
    store_shared(worst, std::max(worst, record));
  };
  executor.stage("measuring the stretch");
  const std::size_t count = whole.vertices();
  executor.for_tracked_blocks(count, divide_up(count, 64), 1.0, [&](auto begin, auto end) {
    searches.lend([&](PairSearch& search) { measure(search, begin, end); }, count, executor);
  });
  // Three edges of weight 0.1 are a stretch of 3, although their sum is a little more than 0.3.
  const bool counts_edges =
      whole.uniform() && part.uniform() && part.lightest() == whole.lightest();
  if (counts_edges) return std::round(worst);
  return whole.rounding() == 0.0 && part.rounding() == 0.0 ? worst : to_14_digits(worst);
}

}  // namespace lowdist::graph
