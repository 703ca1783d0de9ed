#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/edge_layer.h"

namespace lowdist::graph {

/// A spanning forest that follows updates. When a tree is cut, or an edge comes between two, it
/// looks for an edge out of the smaller one, in time proportional to that tree.
class LiveForest {
 public:
  /// Borrows the layers, which must gain no tables while it lives.
  LiveForest(const EdgeLayers& layers, std::span<const Edge> forest,
             std::vector<std::int64_t> labels, Executor& executor);
  LiveForest(const LiveForest&) = delete;
  LiveForest& operator=(const LiveForest&) = delete;

  [[nodiscard]] bool connected(Edge pair) {
    work_ = 0;
    return labels_[pair.from] == labels_[pair.to];
  }

  /// Whether following this many more updates before the next query is likely to cost less than
  /// starting again.
  [[nodiscard]] bool worth_keeping(std::size_t updates) const;

  /// Follows an update that `layer` has just taken. If it returns false, the forest is spoilt.
  bool follow(CountedEdge edge, const EdgeLayer& layer);

 private:
  /// Each vertex's neighbours. A link counts while its list has the edge, and is unchained when it
  /// is met after that, so a deletion costs nothing here.
  class Neighbours {
   public:
    explicit Neighbours(std::size_t vertices) : heads_(vertices, kNoId) {}
    [[nodiscard]] std::size_t size() const { return links_.size(); }
    void add(CountedEdge edge, const EdgeCounts& list);
    /// Stops, and returns true, once `visit` does.
    template <class Visit>
    bool any(Id vertex, const Visit& visit);

   private:
    struct Link {
      Id to;
      Id next;
      const EdgeCounts* list;
    };
    std::vector<Id> heads_;
    std::vector<Link> links_;
  };

  void add_branch(CountedEdge edge);
  /// Puts the vertex's tree in `side_` and marks it, unless that takes more than `steps`.
  bool collect_tree(Id vertex, std::size_t steps);
  /// Has a count of 0 if no edge leaves `side_`, and is nothing if the layers cannot tell.
  std::optional<CountedEdge> edge_out_of_side();

  const EdgeLayers& layers_;
  std::vector<std::int64_t> labels_;
  std::int64_t next_label_;
  EdgeCounts branches_;
  Neighbours in_forest_;
  Neighbours listed_;
  std::vector<Id> side_;
  std::vector<bool> in_side_;
  std::size_t first_size_ = 0;  ///< Vertices and links, which is the cost of starting again.
  std::size_t work_ = 0;        ///< Since the last query.
};

}  // namespace lowdist::graph
