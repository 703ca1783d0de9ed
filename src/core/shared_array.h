#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/buffer.h"

namespace lowdist {

/// An array that no longer changes. Copies share its memory, which may be part of a mapped file.
template <class T>
class SharedArray {
 public:
  SharedArray() = default;
  SharedArray(std::shared_ptr<const void> owner, std::span<const T> values)
      : owner_(std::move(owner)), values_(values) {}
  explicit SharedArray(Buffer<T> values) { adopt(std::move(values)); }
  explicit SharedArray(std::vector<T> values) { adopt(std::move(values)); }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  const T& operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] std::span<const T> slice(std::size_t first, std::size_t count) const {
    return values_.subspan(first, count);
  }

 private:
  template <class Container>
  void adopt(Container values) {
    const auto owned = std::make_shared<const Container>(std::move(values));
    values_ = {owned->data(), owned->size()};
    owner_ = owned;
  }

  std::shared_ptr<const void> owner_;
  std::span<const T> values_;
};

}  // namespace lowdist
