// Arithmetic modulo the prime 2^61 - 1, and the hash of keys, for sketches that survive deletions.
// Saved sketches depend on every value here.
#pragma once

#include <cstdint>
#include <utility>

#include "core/random.h"

namespace lowdist::sketch {

/// Residues are always in [0, kPrime), so that equal sums have equal bytes.
namespace modular {

inline constexpr std::uint64_t kPrime = (std::uint64_t{1} << 61) - 1;

/// The residue of any 64 bits.
constexpr std::uint64_t reduce(std::uint64_t value) {
  const std::uint64_t folded = (value & kPrime) + (value >> 61);
  return folded >= kPrime ? folded - kPrime : folded;
}

constexpr std::uint64_t add(std::uint64_t first, std::uint64_t second) {
  const std::uint64_t sum = first + second;
  return sum >= kPrime ? sum - kPrime : sum;
}

constexpr std::uint64_t negate(std::uint64_t value) { return value == 0 ? 0 : kPrime - value; }

constexpr std::uint64_t subtract(std::uint64_t first, std::uint64_t second) {
  return add(first, negate(second));
}

constexpr std::uint64_t multiply(std::uint64_t first, std::uint64_t second) {
  const __uint128_t product = static_cast<__uint128_t>(first) * second;
  return add(static_cast<std::uint64_t>(product) & kPrime,
             static_cast<std::uint64_t>(product >> 61));
}

constexpr std::uint64_t from_signed(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? negate(reduce(0 - bits)) : reduce(bits);
}

/// The number of least magnitude with this residue.
constexpr std::int64_t to_signed(std::uint64_t value) {
  return static_cast<std::int64_t>(value > kPrime / 2 ? value - kPrime : value);
}

/// Of a residue other than 0. Euclid's algorithm takes few steps for small counts of either sign.
constexpr std::uint64_t inverse(std::uint64_t value) {
  std::int64_t remainder = kPrime;
  std::int64_t factor = 0;
  std::int64_t next_remainder = static_cast<std::int64_t>(value);
  std::int64_t next_factor = 1;
  while (next_remainder > 1) {
    const std::int64_t quotient = remainder / next_remainder;
    remainder = std::exchange(next_remainder, remainder - quotient * next_remainder);
    factor = std::exchange(next_factor, factor - quotient * next_factor);
  }
  return from_signed(next_factor);
}

}  // namespace modular

/// A seeded bijection of 64-bit keys. Hashes of different streams behave as if independent.
class KeyHash {
 public:
  KeyHash(std::uint64_t seed, std::uint64_t stream) : salt_(Random(seed, stream).bits()) {}

  /// The odd factor spreads keys that differ in few bits, which the mixer alone leaves correlated.
  [[nodiscard]] constexpr std::uint64_t operator()(std::uint64_t key) const {
    return mix_bits(key * kSpread + salt_);
  }

  /// A residue that identifies a key, and is never 0.
  [[nodiscard]] constexpr std::uint64_t fingerprint(std::uint64_t key) const {
    return ((*this)(key) >> 4) + 1;
  }

  /// For vector code that computes the same hash.
  static constexpr std::uint64_t kSpread = 0x9E3779B97F4A7C15;
  [[nodiscard]] constexpr std::uint64_t salt() const { return salt_; }

 private:
  std::uint64_t salt_;
};

}  // namespace lowdist::sketch
