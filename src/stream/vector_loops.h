// The inner loops of the sketches. Every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sketch/modular.h"
#include "stream/counters.h"

namespace lowdist::stream {

struct CountSum {
  Wide sum;
  std::uint64_t magnitudes;  ///< All of them, under a bitwise or.
};

CountSum sum_counts(std::span<const std::int64_t> counts);

/// A hash's high half picks one of `width` buckets, and its lowest bit a sign.
inline std::size_t bucket_of(std::uint64_t hash, std::size_t width) {
  return ((hash >> 32) * width) >> 32;
}

inline std::uint64_t with_sign(std::uint64_t hash, std::uint64_t count) {
  const std::uint64_t flip = 0 - (hash & 1);
  return (count ^ flip) - flip;
}

/// Adds each signed count to its key's one of `width` sums.
void add_signed(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::uint64_t* sums);

inline constexpr std::size_t kOccupancyLevels = 32;

/// Each of kOccupancyLevels levels has `width` cells, and a key has one cell, on level l with
/// chance 2^-(l + 1). Adds the count times a fingerprint of the key to it, modulo the odd prime.
void add_marks(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::uint32_t prime,
               std::uint32_t* marks);
/// The same under exclusive or, in which only odd counts remain.
void add_parities(Batch batch, const sketch::KeyHash& hash, std::size_t width,
                  std::uint16_t* parities);

/// Each of `width` buckets has one sum for each of the keys' low `bits`, a multiple of 8. Adds a
/// key's signed count to those of its bucket where it has a 1, and subtracts it where it has a 0.
void add_key_bits(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::size_t bits,
                  std::uint64_t* sums);

inline constexpr std::size_t kCauchyPairs = 8;
inline constexpr int kCauchyFractionBits = 24;

/// Each of `width` buckets has `pairs` pairs of sums, a multiple of kCauchyPairs. Adds to each pair
/// of a key's bucket its count times a Cauchy variable and times its reciprocal, in fixed point and
/// with independent signs.
void add_cauchy(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::size_t pairs,
                Wide* sums);

inline constexpr std::size_t kStableTile = 64;
inline constexpr int kStableFractionBits = 16;

/// Adds to each sum, of a multiple of kStableTile, the counts times p-stable variables in fixed
/// point.
void add_stable(Batch batch, const sketch::KeyHash& hash, float p, std::span<Wide> sums);

}  // namespace lowdist::stream
