#pragma once

#include <cstddef>
#include <type_traits>

namespace lowdist {

inline constexpr std::size_t kMaxRows = std::size_t{1} << 28;
inline constexpr std::size_t kMaxColumns = std::size_t{1} << 20;

/// A borrowed row-major matrix of float or double, with one point in each row.
class PointsView {
 public:
  /// `stride` is the number of elements from one row to the next. Zero means `columns`.
  template <class T>
  PointsView(const T* data, std::size_t rows, std::size_t columns, std::size_t stride = 0)
      : data_(data),
        rows_(rows),
        columns_(columns),
        stride_(stride == 0 ? columns : stride),
        is_float_(std::is_same_v<T, float>) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] bool is_float() const { return is_float_; }

  /// Calls `function` with the first element's address, as `const float*` or `const double*`.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return is_float_ ? function(static_cast<const float*>(data_))
                     : function(static_cast<const double*>(data_));
  }

  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    return visit([&](const auto* data) -> double { return data[row * stride_ + column]; });
  }

 private:
  const void* data_;
  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  bool is_float_;
};

}  // namespace lowdist
