#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/buffer.h"
#include "neighbors/index.h"

namespace lowdist::neighbors {

/// Keeps the nearest `length` points that a scan shows each of its queries.
class NearestHeaps : public Visitor {
 public:
  /// With slack, a full heap looks only for points that are that factor nearer than its last.
  NearestHeaps(const Index& index, std::size_t slots, std::size_t length, double slack = 1.0)
      : index_(index),
        length_(length),
        slack_(slack),
        heaps_(slots * length),
        states_(slots, State{}) {}

  /// Empties a slot, which will take nothing beyond `cap`.
  void start(std::size_t slot, Reach cap) { states_[slot] = {cap, 0}; }

  [[nodiscard]] Reach reach(std::size_t slot) const override {
    const State& state = states_[slot];
    return slack_ == 1.0 || state.size < length_ ? state.reach : Reach{state.reach.weight / slack_};
  }

  void visit(std::size_t slot, Id point, double key) override {
    State& state = states_[slot];
    const Neighbor neighbor{key, point, index_.row(point)};
    if (!state.reach.admits(key, key, neighbor.row)) return;
    Neighbor* heap = &heaps_[slot * length_];
    if (state.size == length_) std::pop_heap(heap, heap + state.size--);
    heap[state.size++] = neighbor;
    std::push_heap(heap, heap + state.size);
    if (state.size == length_) state.reach = {heap->key, heap->row};
  }

  /// Ends a slot's search, and returns its points in order.
  std::span<Neighbor> sorted(std::size_t slot) {
    const std::span<Neighbor> heap = heaps_.slice(slot * length_, states_[slot].size);
    std::sort(heap.begin(), heap.end());
    return heap;
  }

 private:
  struct State {
    Reach reach;
    std::size_t size = 0;
  };

  const Index& index_;
  std::size_t length_;
  double slack_;
  Buffer<Neighbor> heaps_;
  Buffer<State> states_;
};

}  // namespace lowdist::neighbors
