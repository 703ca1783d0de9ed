#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace lowdist {

/// A row, a point or a component. kMaxRows leaves room to spare.
using Id = std::uint32_t;
inline constexpr Id kNoId = std::numeric_limits<Id>::max();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit;
}

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return divide_up(value, unit) * unit;
}

inline void prefetch_bytes(const void* data, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes && offset < 1024; offset += 64) {
    __builtin_prefetch(static_cast<const char*>(data) + offset);
  }
}

/// Reads a plain value that other threads may be writing.
template <class T>
T load_shared(const T& value) {
  return std::atomic_ref<T>(const_cast<T&>(value)).load(std::memory_order_relaxed);
}

template <class T>
void store_shared(T& target, std::type_identity_t<T> value) {
  std::atomic_ref<T>(target).store(value, std::memory_order_relaxed);
}

/// Replaces `expected` by `value`, or else puts what another thread has written into `expected`.
template <class T>
bool replace_shared(T& target, T& expected, std::type_identity_t<T> value) {
  return std::atomic_ref<T>(target).compare_exchange_strong(expected, value,
                                                            std::memory_order_relaxed);
}

template <class T>
void lower_shared(T& target, std::type_identity_t<T> value) {
  T seen = load_shared(target);
  while (value < seen && !replace_shared(target, seen, value)) {
  }
}

/// Calls `function` with `dims` as a compile-time constant if it is 1 to `Most`, and else with 0.
template <std::size_t Most, class Function>
decltype(auto) with_fixed_dims(std::size_t dims, Function&& function) {
  if constexpr (Most == 0) {
    return function(std::integral_constant<std::size_t, 0>{});
  } else {
    return dims == Most ? function(std::integral_constant<std::size_t, Most>{})
                        : with_fixed_dims<Most - 1>(dims, function);
  }
}

}  // namespace lowdist
