#include "search/index/stored_points.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/distance.h"

namespace lowdist::search {

double largest_square(PointsView points, Executor& executor) {
  const Rows rows(points);
  double negated = 0.0;
  executor.for_each(rows.count, block_for(rows.dims), [&](std::size_t row) {
    lower_shared(negated, -kernels::row_dot(rows, row, rows, row));
  });
  return std::abs(negated);
}

StoredPoints::StoredPoints(std::span<const PointsView> parts, bool lifted, Executor& executor)
    : columns_(parts.front().columns()), stride_(columns_ + (lifted ? 1 : 0)) {
  for (const PointsView& part : parts) rows_ += part.rows();
  if (std::ranges::all_of(parts, &PointsView::is_float)) {
    floats_ = stack<float>(parts, executor);
  } else {
    doubles_ = stack<double>(parts, executor);
  }
}

template <class T>
SharedArray<T> StoredPoints::stack(std::span<const PointsView> parts, Executor& executor) const {
  Buffer<T> values(rows_ * stride_);
  T* next = values.data();
  for (const PointsView& part : parts) {
    executor.for_each(part.rows(), block_for(columns_), [&](std::size_t row) {
      part.visit([&](const auto* data) {
        std::copy_n(data + row * part.stride(), columns_, next + row * stride_);
      });
    });
    next += part.rows() * stride_;
  }
  if (stride_ > columns_) {
    const PointsView given(values.data(), rows_, columns_, stride_);
    const double square = largest_square(given, executor);
    const Rows rows(given);
    executor.for_each(rows_, block_for(columns_), [&](std::size_t row) {
      const double rest = std::sqrt(square - kernels::row_dot(rows, row, rows, row));
      values[row * stride_ + columns_] =
          static_cast<T>(std::min<double>(rest, std::numeric_limits<T>::max()));
    });
  }
  return SharedArray(std::move(values));
}

StoredPoints::StoredPoints(FileReader& file, std::size_t columns, bool lifted)
    : rows_(file.integer(0, kMaxRows, "number of rows")),
      columns_(columns),
      stride_(columns + (lifted ? 1 : 0)) {
  if (file.integer(0, 1, "type of number") == 0) {
    floats_ = file.array<float>(rows_ * stride_, "number of values");
  } else {
    doubles_ = file.array<double>(rows_ * stride_, "number of values");
  }
}

void StoredPoints::save(FileWriter& file) const {
  file.put_integer(rows_);
  file.put_integer(doubles_.empty() ? 0 : 1);
  doubles_.empty() ? file.put_array(floats_) : file.put_array(doubles_);
}

}  // namespace lowdist::search
