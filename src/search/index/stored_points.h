#pragma once

#include <cstddef>
#include <span>

#include "core/executor.h"
#include "core/file_format.h"
#include "core/shared_array.h"
#include "lowdist/points.h"

namespace lowdist::search {

/// A copy of some rows, in float32 if they all were.
class StoredPoints {
 public:
  StoredPoints() = default;
  /// Stacks the parts. If `lifted`, one more column brings every row to the same length, so that
  /// the rows nearest to a query are those with the largest inner products.
  StoredPoints(std::span<const PointsView> parts, bool lifted, Executor& executor);

  /// The values are not checked.
  StoredPoints(FileReader& file, std::size_t columns, bool lifted);
  void save(FileWriter& file) const;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] PointsView given() const { return view(columns_); }
  /// With the added column, if there is one.
  [[nodiscard]] PointsView whole() const { return view(stride_); }

 private:
  [[nodiscard]] PointsView view(std::size_t columns) const {
    return doubles_.empty() ? PointsView(floats_.data(), rows_, columns, stride_)
                            : PointsView(doubles_.data(), rows_, columns, stride_);
  }

  template <class T>
  SharedArray<T> stack(std::span<const PointsView> parts, Executor& executor) const;

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  SharedArray<float> floats_;
  SharedArray<double> doubles_;
};

/// The largest squared length of a row.
double largest_square(PointsView points, Executor& executor);

}  // namespace lowdist::search
