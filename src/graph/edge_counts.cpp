#include "graph/edge_counts.h"

#include "graph/adjacency.h"
#include "kernels/dispatch.h"
#include "kernels/sort.h"

namespace lowdist::graph {

void EdgeCounts::add(CountedEdge edge, Executor* executor) {
  if (edge.count == 0) return;
  if (4 * size_ >= 3 * slots_.size()) resize(bits_ + 1, executor);
  if (bits_ > kFewestBits && 4 * size_ < slots_.size()) resize(bits_ - 1, executor);
  const std::size_t place = find(edge);
  CountedEdge& slot = slots_[place];
  size_ += slot.count == 0;
  edge.count = static_cast<std::int64_t>(static_cast<std::uint64_t>(slot.count) + edge.count);
  slot = edge;
  if (slot.count != 0) return;
  --size_;
  close_gap(place);
}

/// Moves back the edges whose search would otherwise stop at the gap.
void EdgeCounts::close_gap(std::size_t gap) {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = (gap + 1) & mask; slots_[slot].count != 0; slot = (slot + 1) & mask) {
    if (((slot - home(slots_[slot])) & mask) < ((slot - gap) & mask)) continue;
    slots_[gap] = std::exchange(slots_[slot], {});
    gap = slot;
  }
}

void EdgeCounts::resize(int bits, Executor* executor) {
  std::size_t step = 0;
  const auto poll = [&] {
    if (executor != nullptr) poll_at(++step, *executor);
  };
  EdgeCounts resized;
  resized.bits_ = bits;
  resized.size_ = size_;
  resized.slots_ = Buffer<CountedEdge>(std::size_t{1} << bits);
  for (CountedEdge& slot : resized.slots_) {
    poll();
    slot = {};
  }
  for (const CountedEdge& edge : slots_) {
    poll();
    if (edge.count != 0) resized.slots_[resized.find(edge)] = edge;
  }
  *this = std::move(resized);
}

std::vector<CountedEdge> EdgeCounts::sorted(Executor& executor) const {
  Buffer<kernels::WideKey> keys(size_);
  for (std::size_t next = 0, step = 0; const CountedEdge& edge : slots_) {
    poll_at(++step, executor);
    if (edge.count != 0) keys[next++] = {static_cast<std::uint64_t>(edge.count), edge.key()};
  }
  kernels::choose_kernels();
  kernels::sort(keys, executor);
  std::vector<CountedEdge> edges;
  edges.reserve(size_);
  for (const auto [count, key] : keys) {
    poll_at(edges.size() + 1, executor);
    edges.push_back(
        {static_cast<Id>(key >> 32), static_cast<Id>(key), static_cast<std::int64_t>(count)});
  }
  return edges;
}

}  // namespace lowdist::graph
