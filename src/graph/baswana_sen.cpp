#include "graph/baswana_sen.h"

#include <cmath>
#include <numeric>

#include "graph/frontier.h"

namespace lowdist::graph {
namespace {

/// Clusters that grow by one edge a round. An edge is live until the spanner has a short way round.
class Clusters {
 public:
  Clusters(const Adjacency& graph, Executor& executor)
      : graph_(graph),
        executor_(executor),
        cluster_(graph.vertices()),
        sampled_(graph.vertices()),
        states_(graph.arc_count(), State::live) {
    std::iota(cluster_.begin(), cluster_.end(), 0);
  }

  /// Each cluster survives with this chance, and the vertices of the others join one or leave.
  void run_round(double chance, Random random, double share) {
    for (std::uint8_t& sampled : sampled_) sampled = random.uniform() < chance;
    std::vector<Id> next = cluster_;
    executor_.for_tracked_blocks(next.size(), 256, share, [&](std::size_t begin, std::size_t end) {
      const auto move = [&](Lightest& lightest) {
        for (auto vertex = static_cast<Id>(begin); vertex < end; ++vertex) {
          const Id own = cluster_[vertex];
          if (own != kNoId && !sampled_[own]) next[vertex] = move_vertex(vertex, lightest);
        }
      };
      workspaces_.lend(move, next.size(), nullptr);
    });
    cluster_ = std::move(next);
    settle_edges();
  }

  [[nodiscard]] std::vector<Edge> take_kept() { return std::move(kept_); }

 private:
  enum class State : std::uint8_t { live, dropped, kept };
  /// For each cluster, one vertex's lightest live arc into it.
  using Lightest = std::vector<const Arc*>;

  /// Ties go to the arc with the lower end, which both ends of every edge agree on.
  static bool lighter(const Arc* a, const Arc* b) {
    return b == nullptr || a->weight < b->weight || (a->weight == b->weight && a < b);
  }

  /// Writes the states of the vertex's own arcs alone, and returns its new cluster.
  Id move_vertex(Id vertex, Lightest& lightest) {
    const std::span<const Arc> arcs = graph_.arcs(vertex);
    State* const states = states_.data() + graph_.first(vertex);
    const Arc* joining = nullptr;
    for (const Arc& arc : arcs) {
      if (states[&arc - arcs.data()] != State::live) continue;
      const Id other = cluster_[arc.to];
      if (lighter(&arc, lightest[other])) lightest[other] = &arc;
      if (sampled_[other] && lighter(&arc, joining)) joining = &arc;
    }
    for (const Arc& arc : arcs) {
      State& state = states[&arc - arcs.data()];
      if (state != State::live) continue;
      const Arc* best = lightest[cluster_[arc.to]];
      if (best == joining || joining == nullptr || best->weight < joining->weight) {
        state = best == &arc ? State::kept : State::dropped;
      }
    }
    for (const Arc& arc : arcs) {
      if (cluster_[arc.to] != kNoId) lightest[cluster_[arc.to]] = nullptr;
    }
    return joining == nullptr ? kNoId : cluster_[joining->to];
  }

  /// Gives both arcs of an edge one state, and drops the edges inside a cluster.
  void settle_edges() {
    std::vector<Id> passed(graph_.vertices());
    for (Id low = 0; low < graph_.vertices(); ++low) {
      for (std::size_t place = graph_.first(low); const Arc& arc : graph_.arcs(low)) {
        poll_at(place, executor_);
        State& up = states_[place++];
        if (arc.to < low) continue;
        State& down = states_[graph_.first(arc.to) + passed[arc.to]++];
        if (up == State::kept || down == State::kept) kept_.push_back({low, arc.to});
        if (up != State::live || down != State::live || cluster_[low] == cluster_[arc.to]) {
          up = down = State::dropped;
        }
      }
    }
  }

  const Adjacency& graph_;
  Executor& executor_;
  std::vector<Id> cluster_;  ///< kNoId once a vertex has left, and then it has no live edge.
  std::vector<std::uint8_t> sampled_;
  std::vector<State> states_;
  std::vector<Edge> kept_;
  Workspaces<Lightest> workspaces_;
};

}  // namespace

std::vector<Edge> baswana_sen(const Adjacency& graph, std::size_t levels, std::uint64_t seed,
                              Executor& executor) {
  const double share = 1.0 / static_cast<double>(levels);
  const double chance = std::pow(static_cast<double>(graph.vertices()), -share);
  Clusters clusters(graph, executor);
  executor.stage("choosing edges");
  for (std::size_t level = 1; level <= levels; ++level) {
    clusters.run_round(level < levels ? chance : 0.0, Random(seed, level), share);
  }
  return clusters.take_kept();
}

}  // namespace lowdist::graph
