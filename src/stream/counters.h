#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/buffer.h"

namespace lowdist::stream {

using Wide = __uint128_t;

inline double signed_value(Wide sum) { return static_cast<double>(static_cast<__int128_t>(sum)); }

/// The number of counters of each type, from which the parts of a sketch take their places.
struct Layout {
  std::size_t sums = 0;
  std::size_t wide = 1;  ///< The first is the sum of all counts.
  std::size_t residues = 0;
  std::size_t marks = 0;
  std::size_t parities = 0;

  /// Returns the first of `count` new counters. Throws Error if the sketch grows past its limit.
  std::size_t take(std::size_t Layout::*type, std::size_t count);
  [[nodiscard]] std::size_t bytes() const;
};

/// A number of counters, rounded up. Throws Error if no sketch may have so many.
std::size_t counter_count(double wanted);

/// The modulus of a seed's marks: a random prime from 2^30 to 2^31, so that no count is likely to
/// be a multiple of it.
std::uint32_t mark_modulus(std::uint64_t seed);

/// All the state of a sketch. Each type of counter is a group, in which deletion is exact.
struct Counters {
  Buffer<std::uint64_t> sums;      ///< Modulo 2^64.
  Buffer<Wide> wide;               ///< Modulo 2^128.
  Buffer<std::uint64_t> residues;  ///< Modulo 2^61 - 1.
  Buffer<std::uint32_t> marks;     ///< Modulo `mark_modulus`.
  Buffer<std::uint16_t> parities;  ///< Under exclusive or.

  explicit Counters(const Layout& layout);

  void add(const Counters& other, std::uint32_t modulus, bool negated = false);
  [[nodiscard]] __int128_t total() const { return static_cast<__int128_t>(wide[0]); }
  /// Throws Error if the sums show that the counts have outgrown them.
  void check_range() const;
};

/// Updates, with counts in units of the resolution.
struct Batch {
  std::span<const std::uint64_t> keys;
  std::span<const std::int64_t> counts;

  [[nodiscard]] std::size_t size() const { return keys.size(); }
};

/// A key with a count that need not be whole.
struct Term {
  std::uint64_t key;
  long double count;
};

}  // namespace lowdist::stream
