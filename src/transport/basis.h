#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "transport/solution.h"

namespace lowdist::transport {

/// The spanning tree of a network simplex, with its flows. It starts as a star around a root.
///
/// It stays strongly feasible: an arc without flow always points up. So pivots cannot cycle, and
/// the sign of a flow gives its arc's direction.
class Basis {
 public:
  struct Node {
    Id parent;
    Id size;    ///< Of its subtree.
    Mass flow;  ///< To its parent.
  };

  struct Exchange {
    Id leaving;  ///< The arc, or kNoId if it led to the root.
    Id top;      ///< The end of the entering arc that now hangs from the other.
  };

  explicit Basis(std::span<const Mass> supplies);

  [[nodiscard]] Id root() const { return root_; }
  [[nodiscard]] const Node& operator[](Id node) const { return nodes_[node]; }
  [[nodiscard]] bool is_anchored(Id node) const { return nodes_[node].parent == root_; }
  /// The arc to a node's parent.
  [[nodiscard]] Id arc(Id node) const { return arcs_[node]; }
  /// The nodes form a ring, in depth-first order.
  [[nodiscard]] Id next(Id node) const { return next_[node]; }

  /// Sends as much as can go around the cycle that `arc` closes, and swaps it for one that ran dry.
  Exchange exchange(Id arc, Id tail, Id head);

  /// Adds `shift` to the values of a subtree, or takes it from all the others if they are fewer.
  void shift_subtree(Id top, std::uint64_t shift, std::uint64_t* values) const;

 private:
  void link(Id first, Id second) {
    next_[first] = second;
    previous_[second] = first;
  }
  void detach(Id top);
  void turn_over(Id top, Id bottom, Node hanging, Id arc);
  void attach(Id top);

  Id root_;
  std::vector<Node> nodes_;
  std::vector<Id> arcs_;
  std::vector<Id> next_;
  std::vector<Id> previous_;
  std::vector<Id> last_;          ///< In each node's subtree.
  Sides<std::vector<Id>> paths_;  ///< Up from the tail and from the head.
};

}  // namespace lowdist::transport
