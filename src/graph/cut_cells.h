// The cells of one vertex, and how an edge is added to them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace lowdist::graph {

/// A sum of edges times their counts, modulo 2^64. If it has only one edge, it tells which.
struct alignas(16) Cell {
  std::uint64_t edges = 0;   ///< Of the two ends, below the low bits of a checksum.
  std::uint64_t counts = 0;  ///< Of 1, below the high 32 bits of that checksum.

  void operator+=(const Cell& other) {
    edges += other.edges;
    counts += other.counts;
  }
  [[nodiscard]] Cell times(std::uint64_t factor) const { return {edges * factor, counts * factor}; }
  friend bool operator==(const Cell&, const Cell&) = default;
};

/// An edge's level in a round is the count of zeros from this bit of its `dice` upwards.
inline constexpr int kFirstLevelBit = 24;

/// The middle bits of this product are uniform, and every vector unit can form it.
inline std::uint64_t dice(std::uint64_t hash, std::uint64_t round_key) {
  const std::uint64_t keyed = hash ^ round_key;
  return (keyed >> 32) * (keyed & 0xFFFF'FFFF);
}

inline std::size_t level_of(std::uint64_t thrown, std::size_t levels) {
  return std::countr_zero(thrown >> kFirstLevelBit | std::uint64_t{1} << (levels - 1));
}

/// A table has a row of `levels` cells, at least 8, for each key.
inline void add_to_rounds(std::uint64_t hash, Cell change, std::span<const std::uint64_t> keys,
                          std::size_t levels, Cell* table) {
  for (const std::uint64_t key : keys) {
    table[level_of(dice(hash, key), levels)] += change;
    table += levels;
  }
}

/// Changes to one vertex's cells, gathered so that vectors can sum them.
class CellChanges {
 public:
  static constexpr std::size_t kMost = 512;

  CellChanges(std::span<const std::uint64_t> round_keys, std::size_t levels)
      : round_keys_(round_keys), levels_(levels) {}

  void add(std::uint64_t hash, Cell change, Cell* table) {
    columns_.hashes[size_] = hash;
    columns_.edges[size_] = change.edges;
    columns_.counts[size_] = change.counts;
    if (++size_ == kMost) flush(table);
  }

  /// Must follow the last `add` to a table.
  void flush(Cell* table);

  struct alignas(64) Columns {
    std::uint64_t hashes[kMost];
    std::uint64_t edges[kMost];
    std::uint64_t counts[kMost];
  };

 private:
  Columns columns_{};
  std::span<const std::uint64_t> round_keys_;
  std::size_t levels_;
  std::size_t size_ = 0;
};

}  // namespace lowdist::graph
