#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace lowdist {

/// Scrambles 64 bits. This is SplitMix64's output function.
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// Random numbers that depend on the seed and the stream alone, on every platform.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix_bits(seed) ^ mix_bits(~stream)) {}

  std::uint64_t bits() { return mix_bits(state_ += 0x9E3779B97F4A7C15); }

  /// Uniform in [0, count), for a count far below 2^64.
  std::size_t below(std::size_t count) { return bits() % count; }

  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Standard normal. Its last bits depend on the platform's logarithm and cosine.
  double normal() {
    const double radius = std::sqrt(-2.0 * std::log(1.0 - uniform()));
    return radius * std::cos(2.0 * std::numbers::pi * uniform());
  }

  /// The `index`-th of `size` distinct positions below `count`, one from each equal stretch.
  std::size_t stratified(std::size_t index, std::size_t size, std::size_t count) {
    const std::size_t first = index * count / size;
    return first + below((index + 1) * count / size - first);
  }

 private:
  std::uint64_t state_;
};

}  // namespace lowdist
