// Dijkstra's algorithm, in the pieces from which every search of a graph is put together.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "graph/adjacency.h"

namespace lowdist::graph {

/// The distances found so far, and the vertices whose arcs are still to be followed.
class Frontier {
 public:
  /// With `in_order`, distances are offered in ascending order, so a queue serves for the heap.
  Frontier(std::size_t vertices, bool in_order, Executor& executor)
      : distances_(vertices, kInfinity), in_order_(in_order), executor_(executor) {}

  /// For searches whose sources all start at 0.
  Frontier(const Adjacency& graph, Executor& executor)
      : Frontier(graph.vertices(), graph.uniform(), executor) {}

  [[nodiscard]] double distance(Id vertex) const { return distances_[vertex]; }

  void offer(Id vertex, double distance) {
    if (distance >= distances_[vertex]) return;
    if (distances_[vertex] == kInfinity) touched_.push_back(vertex);
    distances_[vertex] = distance;
    waiting_.push_back({vertex, distance});
    if (!in_order_) std::push_heap(waiting_.begin(), waiting_.end(), Farther());
  }

  /// Whether a vertex waits. If so, `top` is the nearest.
  bool advance() {
    while (head_ < waiting_.size() && top().weight > distances_[top().to]) pop();
    return head_ < waiting_.size();
  }

  [[nodiscard]] Arc top() const { return waiting_[head_]; }

  Arc pop() {
    poll_at(++steps_, executor_);
    if (in_order_) return waiting_[head_++];
    std::pop_heap(waiting_.begin(), waiting_.end(), Farther());
    const Arc nearest = waiting_.back();
    waiting_.pop_back();
    return nearest;
  }

  /// Runs until no vertex waits. `visit(vertex, distance)` says whether to follow a vertex's arcs,
  /// and `admit(from, to, distance)` whether to take one that shortens a distance.
  template <class Visit, class Admit>
  void explore(const Adjacency& graph, const Visit& visit, const Admit& admit) {
    while (advance()) {
      const auto [vertex, distance] = pop();
      if (!visit(vertex, distance)) continue;
      for (const auto [to, weight] : graph.arcs(vertex)) {
        const double onward = distance + weight;
        if (onward < distances_[to] && admit(vertex, to, onward)) offer(to, onward);
      }
    }
  }

  void explore(const Adjacency& graph) {
    explore(
        graph, [](Id, double) { return true; }, [](Id, Id, double) { return true; });
  }

  /// Takes time in proportion to the search, not to the graph.
  void clear() {
    for (const Id vertex : touched_) distances_[vertex] = kInfinity;
    touched_.clear();
    waiting_.clear();
    head_ = 0;
  }

 private:
  struct Farther {
    bool operator()(const Arc& a, const Arc& b) const { return a.weight > b.weight; }
  };

  std::vector<double> distances_;
  std::vector<Id> touched_;
  std::vector<Arc> waiting_;
  std::size_t head_ = 0;
  std::size_t steps_ = 0;
  bool in_order_;
  Executor& executor_;
};

/// Lends tasks workspaces that would cost more to make than a task does.
template <class T>
class Workspaces {
 public:
  /// Calls `use` with an idle workspace, or with a new one made from `arguments`.
  template <class Use, class... Arguments>
  void lend(const Use& use, Arguments&&... arguments) {
    std::unique_ptr<T> workspace;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      workspace = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!workspace) workspace = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    use(*workspace);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace lowdist::graph
