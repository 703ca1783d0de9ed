#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "kernels/packing.h"
#include "regress/lowrank/operand.h"

namespace lowdist::lowrank {

/// The tiles of every kernel set divide this many rows, and half as many.
inline constexpr std::size_t kPanelRows = 96;

/// Some rows of a matrix, packed as strips, which serve both halves of a round trip from the cache.
/// In half precision each product first pairs up its terms: two strips, or two halves of the rows.
template <Precision P>
class Panel {
 public:
  using Value = std::conditional_t<P == Precision::full, double, float>;
  static constexpr std::size_t kWidth = kStrip<Value>;
  /// One row more than is needed, so that a row's strips fall in different sets of the cache.
  static constexpr std::size_t kStride = (kPanelRows + 1) * kWidth;

  explicit Panel(std::size_t columns)
      : columns_(columns),
        strips_(padded(columns) / kWidth * kStride),
        pairs_(kPaired ? kStride : 0) {
    if (kPaired) std::ranges::fill(strips_, Value{0});  // What pairs with padding must be finite.
  }

  [[nodiscard]] Value* data() { return strips_.data(); }

  /// Has the next `times` prefetch these bytes, so that packing them need not wait for memory.
  void expect(std::span<const std::byte> bytes) { upcoming_ = bytes; }

  /// Lays out vectors for `times`.
  static Buffer<Value> prepare(ConstBlock vectors, Executor& executor) {
    Buffer<Value> strips = to_strips<Value>(vectors, padded(vectors.rows), executor);
    if constexpr (kPaired) {
      for (float* first = strips.begin(); first < strips.end(); first += kStep * kWidth) {
        kernels::pair_up(first, first + kWidth * kWidth, kWidth * kWidth, first);
      }
    }
    return strips;
  }

  /// out = panel * vectors.
  void times(const Buffer<Value>& vectors, kernels::BlockOf<Value> out) {
    std::fill_n(out.data, out.rows * out.stride, Value{0});
    const std::size_t calls = divide_up(columns_, kStep) * divide_up(out.columns, kWidth);
    const std::size_t share = divide_up(upcoming_.size(), calls);
    for (std::size_t first = 0; first < columns_; first += kStep) {
      const Value* factors = terms(first, kStride, out.rows);
      for (std::size_t vector = 0; vector < out.columns; vector += kWidth) {
        const auto fetched = upcoming_.first(std::min(share, upcoming_.size()));
        upcoming_ = upcoming_.subspan(fetched.size());
        add({.factors = factors,
             .factor_stride = kWidth,
             .rows = out.rows,
             .strips = &vectors[vector * padded(columns_) + first * kWidth],
             .count = std::min(kWidth, columns_ - first),
             .sums = out.data + vector,
             .sum_stride = out.stride,
             .upcoming = fetched});
      }
    }
  }

  /// Adds weights^T * panel to `sums`, which has every row's first strip, then its second.
  void add_weighted(kernels::BlockOf<const Value> weights, Value* sums) {
    constexpr std::size_t kHalf = kPanelRows / 2;
    factors_.assign(weights.columns * kPanelRows, Value{0});
    for (std::size_t vector = 0; vector < weights.columns; ++vector) {
      Value* line = &factors_[vector * kPanelRows];
      for (std::size_t row = 0; row < weights.rows; ++row) line[row] = weights(row, vector);
      if constexpr (kPaired) kernels::pair_up(line, line + kHalf, kHalf, line);
    }
    for (std::size_t first = 0; first < columns_; first += kWidth) {
      add({.factors = factors_.data(),
           .factor_stride = kPanelRows,
           .rows = weights.columns,
           .strips = terms(first, kHalf * kWidth, kHalf),
           .count = kPaired ? kHalf : weights.rows,
           .sums = sums + first * weights.columns,
           .sum_stride = kWidth});
    }
  }

 private:
  static constexpr bool kPaired = P == Precision::half;
  static constexpr std::size_t kStep = kPaired ? 2 * kWidth : kWidth;

  static std::size_t padded(std::size_t columns) { return round_up(columns, kStep); }

  static void add(const kernels::StripProduct<Value>& product) {
    if constexpr (kPaired) {
      kernels::add_paired_products(product);
    } else {
      kernels::add_products(product);
    }
  }

  /// The strips from column `first`. In half precision, `rows` of them with what lies `apart`.
  const Value* terms(std::size_t first, std::size_t apart, std::size_t rows) {
    const Value* strips = &strips_[first / kWidth * kStride];
    if constexpr (kPaired) kernels::pair_up(strips, strips + apart, rows * kWidth, pairs_.data());
    return kPaired ? pairs_.data() : strips;
  }

  std::size_t columns_;
  Buffer<Value> strips_;
  Buffer<Value> pairs_;
  std::vector<Value> factors_;
  std::span<const std::byte> upcoming_;
};

}  // namespace lowdist::lowrank
