// Values as bytes. A type travels if it is trivially copyable, a string or a vector of such, or has
// a `fields()` that ties its members. The bytes last for one call, so they carry no version.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>

namespace lowdist::distributed {

/// Tells types apart, and is the same in every process that runs this build.
using Kind = std::uint64_t;

template <class T>
Kind kind_of() {
  return std::hash<std::string_view>{}(typeid(T).name());
}

template <class T>
void encode(const T& value, std::string& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  } else if constexpr (requires(T other) { other.fields(); }) {
    std::apply([&](const auto&... field) { (encode(field, bytes), ...); },
               const_cast<T&>(value).fields());
  } else {
    using Element = typename T::value_type;
    encode(std::uint64_t{value.size()}, bytes);
    if constexpr (std::is_trivially_copyable_v<Element>) {
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(Element));
    } else {
      for (const Element& element : value) encode(element, bytes);
    }
  }
}

inline void take_bytes(std::string_view& bytes, void* out, std::size_t count) {
  if (count > bytes.size()) throw std::runtime_error("a message between tasks is cut short");
  if (count > 0) std::memcpy(out, bytes.data(), count);
  bytes.remove_prefix(count);
}

/// Moves `bytes` past what it reads.
template <class T>
T decode(std::string_view& bytes) {
  T value{};
  if constexpr (std::is_trivially_copyable_v<T>) {
    take_bytes(bytes, &value, sizeof(T));
  } else if constexpr (requires { value.fields(); }) {
    std::apply(
        [&](auto&... field) { ((field = decode<std::decay_t<decltype(field)>>(bytes)), ...); },
        value.fields());
  } else {
    using Element = typename T::value_type;
    value.resize(decode<std::uint64_t>(bytes));
    if constexpr (std::is_trivially_copyable_v<Element>) {
      take_bytes(bytes, value.data(), value.size() * sizeof(Element));
    } else {
      for (Element& element : value) element = decode<Element>(bytes);
    }
  }
  return value;
}

}  // namespace lowdist::distributed
