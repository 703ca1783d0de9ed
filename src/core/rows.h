#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/basics.h"
#include "core/buffer.h"
#include "lowdist/points.h"

namespace lowdist {

/// What searches compare. Every metric is an increasing function of one of these *keys*: the
/// squared Euclidean distance, the sum or the largest of the absolute differences, or a count of
/// mismatches.
enum class Norm { l2, l1, linf, hamming };

/// Calls `function` with l2, l1 or linf as a compile-time constant.
template <class Function>
decltype(auto) with_norm(Norm norm, Function&& function) {
  if (norm == Norm::l2) return function(std::integral_constant<Norm, Norm::l2>{});
  if (norm == Norm::l1) return function(std::integral_constant<Norm, Norm::l1>{});
  return function(std::integral_constant<Norm, Norm::linf>{});
}

/// Borrowed rows in the form in which they are searched.
struct Rows {
  enum class Type { float32, float64, bit_planes };

  Rows() = default;
  explicit Rows(const PointsView& points)
      : data(points.visit([](const void* first) { return first; })),
        count(points.rows()),
        dims(points.columns()),
        stride(points.stride()),
        type(points.is_float() ? Type::float32 : Type::float64) {}

  template <class T>
  [[nodiscard]] const T* row(std::size_t index) const {
    return static_cast<const T*>(data) + index * stride;
  }

  [[nodiscard]] double multiplier(std::size_t index) const {
    return multipliers == nullptr ? 1.0 : multipliers[index];
  }

  /// Calls `function` with a pointer of the right type to a row of real numbers.
  template <class Function>
  decltype(auto) visit(std::size_t index, Function&& function) const {
    return type == Type::float32 ? function(row<float>(index)) : function(row<double>(index));
  }

  /// Writes a row of real numbers to `out`.
  void read(std::size_t index, double* out) const {
    visit(index, [&, factor = multiplier(index)](const auto* values) {
      for (std::size_t dim = 0; dim < dims; ++dim) out[dim] = values[dim] * factor;
    });
  }

  /// The listed rows of real numbers, one after another.
  [[nodiscard]] Buffer<double> gather(std::span<const Id> ids) const {
    Buffer<double> values(ids.size() * dims);
    for (std::size_t place = 0; place < ids.size(); ++place)
      read(ids[place], &values[place * dims]);
    return values;
  }

  /// Starts to fetch the head of a row. The hardware follows a longer row by itself.
  void prefetch(std::size_t index) const {
    const std::size_t element = type == Type::float64 ? 8 : 4;
    prefetch_bytes(static_cast<const char*>(data) + index * stride * element, dims * element);
  }

  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t dims = 0;    ///< Elements in a row.
  std::size_t stride = 0;  ///< Elements from one row to the next.
  Type type = Type::float64;
  /// If set, each row stands for its values times its multiplier, rounded to double. This
  /// normalises float32 rows without a wider copy.
  const double* multipliers = nullptr;
  /// Bit planes hold category numbers in 32-bit words: word `c * planes + b` has bit b of the 32
  /// columns from 32 c on.
  std::size_t planes = 0;
};

}  // namespace lowdist
