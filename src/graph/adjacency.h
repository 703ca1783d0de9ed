#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/random.h"
#include "core/union_find.h"
#include "lowdist/graph.h"

namespace lowdist::graph {

/// One direction of an edge.
struct Arc {
  Id to;
  double weight;
};

/// A checked graph without loops or parallel edges. Each vertex's arcs are sorted by their ends.
class Adjacency {
 public:
  Adjacency(GraphView graph, std::string_view name, Executor& executor);

  [[nodiscard]] std::size_t vertices() const { return first_.size() - 1; }
  [[nodiscard]] std::size_t arc_count() const { return first_.back(); }
  /// The number of arcs of the vertices before this one.
  [[nodiscard]] std::size_t first(std::size_t vertex) const { return first_[vertex]; }
  [[nodiscard]] std::span<const Arc> arcs(std::size_t vertex) const {
    return arcs_.slice(first_[vertex], first_[vertex + 1] - first_[vertex]);
  }
  /// The weight of an edge, which is infinite if there is none.
  [[nodiscard]] double weight(Id from, Id to) const;

  [[nodiscard]] double lightest() const { return lightest_; }
  /// Whether all edges weigh the same.
  [[nodiscard]] bool uniform() const { return lightest_ >= heaviest_; }
  /// Bounds the relative error in the length of two paths. Sums of whole weights have none.
  [[nodiscard]] double rounding() const;

  /// A label for each vertex, as `number_sets` gives them.
  [[nodiscard]] std::vector<std::int64_t> components(Executor& executor) const;

 private:
  std::vector<std::size_t> first_;
  Buffer<Arc> arcs_;
  double lightest_ = kInfinity;
  double heaviest_ = 0.0;
};

/// Lets a serial loop of cheap steps be cancelled.
inline void poll_at(std::size_t step, Executor& executor) {
  if (step % kLightBlock == 0) executor.poll();
}

}  // namespace lowdist::graph
