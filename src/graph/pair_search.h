#pragma once

#include <algorithm>

#include "graph/frontier.h"

namespace lowdist::graph {

/// Distances from one source to several targets, by searches from both ends. The source's half is
/// kept from one target to the next.
class PairSearch {
 public:
  PairSearch(std::size_t vertices, Executor& executor)
      : forward_(vertices, false, executor), backward_(vertices, false, executor) {}

  void start_at(Id source) {
    if (source == source_) return;
    source_ = source;
    forward_.clear();
    forward_.offer(source, 0.0);
    lead_ = 0;
  }

  /// The graph has gained this arc out of the source.
  void add_arc(Arc arc) { forward_.offer(arc.to, arc.weight); }

  /// The length of the first path found that is at most `enough`. Failing that, the distance if it
  /// is at most `limit`, and otherwise something larger. No edge is lighter than `lightest`.
  template <class Arcs>
  double distance(const Arcs& graph, Id target, double enough, double limit, double lightest) {
    double best = forward_.distance(target);
    if (best <= enough) return best;
    backward_.clear();
    backward_.offer(target, 0.0);
    while (best > enough && forward_.advance() && backward_.advance()) {
      // A path that has not been seen has an edge between the two frontiers.
      const double unseen = forward_.top().weight + lightest + backward_.top().weight;
      if (unseen >= best || unseen > limit) break;
      const auto ahead = std::ssize(graph.arcs(forward_.top().to));
      const auto behind = std::ssize(graph.arcs(backward_.top().to));
      const bool forwards = lead_ + ahead <= behind;
      lead_ += forwards ? ahead : -behind;
      Frontier& near = forwards ? forward_ : backward_;
      const Frontier& far = forwards ? backward_ : forward_;
      const auto [vertex, reached] = near.pop();
      for (const auto [to, weight] : graph.arcs(vertex)) {
        best = std::min(best, reached + weight + far.distance(to));
        if (!forwards && best <= enough) break;
        near.offer(to, reached + weight);
      }
    }
    return best;
  }

 private:
  Frontier forward_;
  Frontier backward_;
  Id source_ = kNoId;
  /// How many more arcs have been followed forwards than backwards since the source changed.
  std::ptrdiff_t lead_ = 0;
};

}  // namespace lowdist::graph
