#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lowdist::kernels {

/// A bit panel is this many strings side by side: word `w * kBitPanel + lane` is one's w-th word.
inline constexpr std::size_t kBitPanel = 32;

/// For each string in `count` panels that differs from `query` in fewer than `limit` bits, writes
/// that number above its 32-bit row. The first string has `first_row`. Returns how many it wrote.
std::size_t nearer_strings(const std::uint64_t* panels, std::size_t count,
                           std::span<const std::uint64_t> query, std::uint64_t limit,
                           std::size_t first_row, std::uint64_t* found);

/// MinHash functions come in groups of this many.
inline constexpr std::size_t kMinHashGroup = 64;

/// Function j of a group maps a token with halves (low, high) to a[j] low + b[j] high + c[j].
struct MinHashGroup {
  std::uint32_t a[kMinHashGroup];
  std::uint32_t b[kMinHashGroup];
  std::uint32_t c[kMinHashGroup];
};

/// Writes each function's least value over tokens that have been scrambled.
void min_hashes(std::span<const std::uint64_t> tokens, std::span<const MinHashGroup> groups,
                std::uint32_t* least);

}  // namespace lowdist::kernels
