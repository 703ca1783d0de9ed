// Random subsets of rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/buffer.h"
#include "core/random.h"
#include "core/rows.h"
#include "lowdist/points.h"

namespace lowdist::reduce {

/// `size` positions below `count`, or all of them, in ascending order.
inline std::vector<Id> sample_of(std::size_t count, std::size_t size, Random random) {
  std::vector<Id> positions(std::min(size, count));
  for (std::size_t index = 0; index < positions.size(); ++index) {
    positions[index] = static_cast<Id>(random.stratified(index, positions.size(), count));
  }
  return positions;
}

/// A matrix of floats or of doubles.
class OwnedPoints {
 public:
  OwnedPoints(std::size_t rows, std::size_t columns, bool is_float)
      : floats_(is_float ? rows * columns : 0),
        doubles_(is_float ? 0 : rows * columns),
        view_(is_float ? PointsView(floats_.data(), rows, columns)
                       : PointsView(doubles_.data(), rows, columns)) {}

  /// Copies some rows.
  OwnedPoints(PointsView points, std::span<const Id> rows)
      : OwnedPoints(rows.size(), points.columns(), points.is_float()) {
    write([&]<class T>(std::span<T> values) {
      for (T* out = values.data(); const Id row : rows) {
        out = std::copy_n(Rows(points).row<T>(row), points.columns(), out);
      }
    });
  }

  [[nodiscard]] PointsView view() const { return view_; }

  /// Calls `function` with a span of all the values.
  template <class Function>
  void write(const Function& function) {
    if (view_.is_float()) return function(std::span<float>(floats_));
    function(std::span<double>(doubles_));
  }

 private:
  Buffer<float> floats_;
  Buffer<double> doubles_;
  PointsView view_;
};

}  // namespace lowdist::reduce
