#include "transport/basis.h"

#include <limits>
#include <utility>

namespace lowdist::transport {

Basis::Basis(std::span<const Mass> supplies)
    : root_(static_cast<Id>(supplies.size())),
      nodes_(root_ + 1),
      arcs_(root_ + 1, kNoId),
      next_(root_ + 1),
      previous_(root_ + 1),
      last_(root_ + 1),
      paths_{std::vector<Id>(root_), std::vector<Id>(root_)} {
  for (Id node = 0; node < root_; ++node) {
    nodes_[node] = {root_, 1, supplies[node]};
    link(node, node + 1);
    last_[node] = node;
  }
  nodes_[root_] = {kNoId, root_ + 1, 0};
  link(root_, 0);
  last_[root_] = root_ - 1;
}

Basis::Exchange Basis::exchange(Id arc, Id tail, Id head) {
  // Mass goes down from the cycle's apex to the tail, and up from the head. Of the arcs that run
  // dry first, the last on that way leaves.
  struct Climb {
    Id* path;
    Id length = 0;
    Id bottleneck = 0;
    Mass room = std::numeric_limits<Mass>::max();
  } down{paths_[0].data()}, up{paths_[1].data()};
  for (Id first = tail, second = head; first != second;) {
    if (nodes_[first].size < nodes_[second].size) {
      // As unsigned numbers, the flows that cannot block are huge.
      const auto room = static_cast<std::uint64_t>(nodes_[first].flow);
      if (room < static_cast<std::uint64_t>(down.room)) {
        down.room = nodes_[first].flow;
        down.bottleneck = down.length;
      }
      down.path[down.length++] = std::exchange(first, nodes_[first].parent);
    } else {
      const auto room_less_one = ~static_cast<std::uint64_t>(nodes_[second].flow);
      const bool blocks = room_less_one < static_cast<std::uint64_t>(up.room);
      up.room = blocks ? -nodes_[second].flow : up.room;
      up.bottleneck = blocks ? up.length : up.bottleneck;
      up.path[up.length++] = std::exchange(second, nodes_[second].parent);
    }
  }
  const bool head_moves = up.room <= down.room;
  const Climb losing = head_moves ? up : down;
  const Climb gaining = head_moves ? down : up;
  const Id top = losing.path[losing.bottleneck];
  const Node moved = nodes_[top];
  for (Id step = losing.bottleneck + 1; step < losing.length; ++step) {
    nodes_[losing.path[step]].flow -= moved.flow;
    nodes_[losing.path[step]].size -= moved.size;
  }
  for (Id step = 0; step < gaining.length; ++step) {
    nodes_[gaining.path[step]].flow += moved.flow;
    nodes_[gaining.path[step]].size += moved.size;
  }

  const Exchange result{arcs_[top], head_moves ? head : tail};
  detach(top);
  turn_over(top, result.top, {head_moves ? tail : head, moved.size, moved.flow}, arc);
  attach(result.top);
  return result;
}

/// Takes a subtree out of the ring.
void Basis::detach(Id top) {
  const Id last = last_[top];
  const Id before = previous_[top];
  link(before, next_[last]);
  for (Id node = nodes_[top].parent; node != kNoId && last_[node] == last;
       node = nodes_[node].parent) {
    last_[node] = before;
  }
}

/// Makes `bottom` the top of a detached subtree, to hang by `arc` as `hanging` says.
void Basis::turn_over(Id top, Id bottom, Node hanging, Id arc) {
  const Node whole = hanging;
  Id last = last_[bottom];
  Id before = previous_[bottom];  // What stood before and after the subtree of `node`.
  Id after = next_[last];
  for (Id node = bottom;;) {
    const Node old = std::exchange(nodes_[node], hanging);
    std::swap(arcs_[node], arc);
    if (node == top) break;
    hanging = {node, whole.size - old.size, whole.flow - old.flow};

    // The old parent comes next, with the rest of its subtree.
    const Id before_parent = previous_[old.parent];
    link(last, old.parent);
    last = std::exchange(before, before_parent);
    if (last_[old.parent] != last_[node]) {
      link(last, after);
      last = last_[old.parent];
      after = next_[last];
    }
    node = old.parent;
  }
  for (Id node = top; node != whole.parent; node = nodes_[node].parent) last_[node] = last;
}

/// Puts a subtree into the ring, as the first child of its top's parent.
void Basis::attach(Id top) {
  const Id parent = nodes_[top].parent;
  link(last_[top], next_[parent]);
  link(parent, top);
  for (Id node = parent; node != kNoId && last_[node] == parent; node = nodes_[node].parent) {
    last_[node] = last_[top];
  }
}

void Basis::shift_subtree(Id top, std::uint64_t shift, std::uint64_t* values) const {
  Id count = nodes_[top].size;
  Id first = top;
  Id last = last_[top];
  if (count > root_ / 2) {
    count = root_ + 1 - count;
    first = next_[last];
    last = previous_[top];
    shift = -shift;
  }
  // From both ends at once, since each step waits for a load.
  for (; count >= 2; count -= 2, first = next_[first], last = previous_[last]) {
    values[first] += shift;
    values[last] += shift;
  }
  if (count == 1) values[first] += shift;
}

}  // namespace lowdist::transport
