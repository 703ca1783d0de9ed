// The GPU's memory. Copies and kernels all run in order, on the default stream.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace lowdist::cuda {

/// The calling thread's GPU. Throws Error, with the cause, if there is none that lowdist can use.
[[nodiscard]] int current_gpu();

/// The GPU in whose memory `address` lies, if any.
[[nodiscard]] std::optional<int> gpu_holding(const void* address);

/// Makes a GPU the calling thread's for a while.
class GpuScope {
 public:
  explicit GpuScope(int gpu);
  ~GpuScope();
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;

 private:
  int previous_ = 0;
};

/// Waits for all work on the GPU, that of other libraries too.
void wait_for_gpu();

/// The bytes that a call may take: most of what is free, and at most LOWDIST_GPU_MEMORY.
[[nodiscard]] std::size_t memory_budget();

/// Throws Error if the last kernel could not start.
void check_launch();

[[nodiscard]] void* allocate(std::size_t bytes);
void release(void* data) noexcept;
void fill_bytes(void* data, int value, std::size_t bytes);
/// In any direction.
void copy_bytes(void* to, const void* from, std::size_t bytes);
/// Copies `count` pieces of `bytes`, `stride` bytes apart, to adjacent places.
void copy_pieces(void* to, const void* from, std::size_t bytes, std::size_t stride,
                 std::size_t count);

/// An array in the GPU's memory, whose elements start uninitialised.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(std::size_t size)
      : data_(static_cast<T*>(allocate(size * sizeof(T)))), size_(size) {}
  explicit DeviceArray(std::span<const T> values) : DeviceArray(values.size()) { write(values); }

  [[nodiscard]] std::size_t size() const { return data_ ? size_ : 0; }
  [[nodiscard]] T* data() const { return data_.get(); }

  /// Makes room for `size` elements. It may lose the present ones.
  void reserve(std::size_t size) {
    if (size <= this->size()) return;
    data_.reset();
    *this = DeviceArray(size);
  }

  void set_bytes(int value) { fill_bytes(data(), value, size() * sizeof(T)); }

  void write(std::span<const T> values, std::size_t first = 0) {
    copy_bytes(data() + first, values.data(), values.size_bytes());
  }

  void read(std::span<T> values, std::size_t first = 0) const {
    copy_bytes(values.data(), data() + first, values.size_bytes());
  }

  [[nodiscard]] std::vector<T> to_vector(std::size_t first, std::size_t count) const {
    std::vector<T> values(count);
    read(values, first);
    return values;
  }
  [[nodiscard]] std::vector<T> to_vector() const { return to_vector(0, size()); }

 private:
  struct Release {
    void operator()(T* data) const { release(data); }
  };

  std::unique_ptr<T, Release> data_;
  std::size_t size_ = 0;
};

}  // namespace lowdist::cuda
