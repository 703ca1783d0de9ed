#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace lowdist {

/// Returns memory aligned to a cache line, on huge pages if it is large. Free it with std::free.
void* allocate_aligned(std::size_t bytes);

void advise_huge_pages(void* data, std::size_t bytes);

/// A fixed-size array whose elements start uninitialised, so that the threads which fill it also
/// share the cost of its page faults.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}
  Buffer(std::size_t size, const T& value) : Buffer(size) { std::fill_n(data(), size, value); }
  Buffer(Buffer&& other) noexcept
      : data_(std::move(other.data_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  [[nodiscard]] std::span<T> slice(std::size_t first, std::size_t count) {
    return {data() + first, count};
  }
  [[nodiscard]] std::span<const T> slice(std::size_t first, std::size_t count) const {
    return {data() + first, count};
  }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };

  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

/// A zeroed vector for a result, on huge pages if it is large.
template <class T>
std::vector<T> result_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  advise_huge_pages(values.data(), size * sizeof(T));
  values.resize(size);
  return values;
}

}  // namespace lowdist
