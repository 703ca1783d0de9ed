#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/random.h"

namespace lowdist::graph {

/// Some copies of the edge between two vertices. Counts add modulo 2^64.
struct CountedEdge {
  Id low = 0;
  Id high = 0;
  std::int64_t count = 0;

  [[nodiscard]] std::uint64_t key() const { return std::uint64_t{low} << 32 | high; }
};

inline CountedEdge counted_edge(Id a, Id b, std::int64_t count = 0) {
  return {std::min(a, b), std::max(a, b), count};
}

inline CountedEdge negated(CountedEdge edge) {
  return {edge.low, edge.high, static_cast<std::int64_t>(-static_cast<std::uint64_t>(edge.count))};
}

/// The edges whose counts are not zero, in a hash table that shrinks as they go.
class EdgeCounts {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return slots_.size() * sizeof(CountedEdge); }

  [[nodiscard]] std::int64_t count(CountedEdge edge) const { return slots_[find(edge)].count; }
  void prefetch(CountedEdge edge) const { __builtin_prefetch(&slots_[home(edge)]); }
  /// Polls any executor while the table is resized, which is before the edge is added.
  void add(CountedEdge edge, Executor* executor = nullptr);

  /// In no useful order, and among others with a count of 0.
  [[nodiscard]] std::span<const CountedEdge> slots() const { return slots_; }
  [[nodiscard]] std::vector<CountedEdge> sorted(Executor& executor) const;

 private:
  static constexpr int kFewestBits = 3;

  [[nodiscard]] std::size_t home(CountedEdge edge) const {
    return mix_bits(edge.key()) >> (64 - bits_);
  }

  /// The edge's slot, or the empty one where it would go.
  [[nodiscard]] std::size_t find(CountedEdge edge) const {
    std::size_t slot = home(edge);
    while (slots_[slot].count != 0 && slots_[slot].key() != edge.key()) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  void close_gap(std::size_t gap);
  void resize(int bits, Executor* executor);

  int bits_ = kFewestBits;
  Buffer<CountedEdge> slots_{std::size_t{1} << kFewestBits, {}};
  std::size_t size_ = 0;
};

}  // namespace lowdist::graph
