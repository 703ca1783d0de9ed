// Sums of multiples of short rows. Unlike BLAS, they add in the order given, so a sum's bits do not
// depend on what else is in the batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lowdist::kernels {

/// The values in a *strip*: two cache lines.
template <class T>
inline constexpr std::size_t kStrip = 128 / sizeof(T);

/// Each of `rows` sums is a strip, to which `factors[i] * strips[i]` is added for i below `count`.
template <class T>
struct StripProduct {
  const T* factors;
  std::size_t factor_stride;
  std::size_t rows;
  const T* strips;
  std::size_t count;
  T* sums;
  std::size_t sum_stride;
  /// If set, the i-th factor goes with the strip `picks[i]`, and there is one row.
  const std::uint32_t* picks = nullptr;
  /// The sums past this many in each strip are not needed, and may be left as they are.
  std::size_t width = kStrip<T>;
  /// Memory to prefetch meanwhile, a little at a time.
  std::span<const std::byte> upcoming = {};
};

void add_products(const StripProduct<float>& product);
void add_products(const StripProduct<double>& product);

/// A row of a sum and, in the lowest bit, whether to subtract from it.
struct Target {
  std::uint32_t bits;

  [[nodiscard]] std::size_t row() const { return bits >> 1; }
};

/// Adds each strip, with their signs, to the strips of `sums` that its `each` targets name.
template <class T>
struct StripScatter {
  const T* strips;
  std::span<const Target> targets;
  std::size_t each;
  T* sums;
};

void scatter(const StripScatter<float>& job);
void scatter(const StripScatter<double>& job);

}  // namespace lowdist::kernels
