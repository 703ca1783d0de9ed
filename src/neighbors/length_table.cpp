#include "neighbors/length_table.h"

#include <algorithm>
#include <cmath>

#include "kernels/distance.h"
#include "kernels/key_table.h"

namespace lowdist::neighbors {
namespace {

/// The largest coordinate is about two to this power, in the table's unit.
constexpr int kLengthExponent = 100;

}  // namespace

LengthTable::LengthTable(const Space& space, const Rows& queries, std::span<const Id> query_rows,
                         std::span<const Id> point_rows, bool mirrored, Executor& executor)
    : is_squared_(space.norm() == Norm::l2),
      unit_(std::ldexp(1.0, std::ilogb(space.largest()) - kLengthExponent)),
      width_(point_rows.size()),
      lengths_(query_rows.size() * width_) {
  executor.stage("measuring all pairs");
  if (is_squared_) {
    fill_euclidean(queries, query_rows, space.points(), point_rows, mirrored, executor);
    return;
  }
  executor.for_each(query_rows.size(), 1, [&](std::size_t line) {
    Buffer<double> keys(mirrored ? line + 1 : width_);
    kernels::row_keys(space.norm(), queries, query_rows[line], space.points(),
                      point_rows.first(keys.size()), keys.data());
    for (std::size_t column = 0; column < keys.size(); ++column) {
      lengths_[line * width_ + column] = stored(keys[column]);
      if (mirrored) lengths_[column * width_ + line] = stored(keys[column]);
    }
  });
}

LengthTable::LengthTable(const LengthTable& whole, std::span<const Id> columns, Executor& executor)
    : is_squared_(whole.is_squared_),
      unit_(whole.unit_),
      width_(columns.size()),
      lengths_(whole.lengths_.size() / whole.width_ * width_) {
  executor.for_each(lengths_.size() / width_, block_for(width_), [&](std::size_t line) {
    const float* from = &whole.lengths_[line * whole.width_];
    std::ranges::transform(columns, &lengths_[line * width_],
                           [&](Id column) { return from[column]; });
  });
}

float LengthTable::stored(double length) const {
  const auto rounded = static_cast<float>(length * ((1.0 - 0x1p-23) / unit_));
  return rounded < 0x1p-120F ? 0.0F : rounded;
}

void LengthTable::fill_euclidean(const Rows& queries, std::span<const Id> query_rows,
                                 const Rows& points, std::span<const Id> point_rows, bool mirrored,
                                 Executor& executor) {
  using kernels::kTableRows;
  constexpr std::size_t kMostLines = 256;
  const std::size_t dims = points.dims;
  Buffer<kernels::Line> columns(divide_up(width_, kTableRows) * dims);
  executor.for_blocks(width_, kTableRows, [&](std::size_t first, std::size_t end) {
    kernels::load_columns(points, point_rows.subspan(first, end - first),
                          &columns[first / kTableRows * dims]);
  });
  const auto fill_lines = [&](std::size_t top, std::size_t bottom) {
    const std::size_t height = bottom - top;
    const Buffer<double> copy = queries.gather(query_rows.subspan(top, height));
    Buffer<kernels::Line> keys(height);
    kernels::for_table_rows(mirrored ? top : 0, width_, [&](std::size_t first, std::size_t count) {
      executor.poll();
      kernels::key_table(&columns[first / kTableRows * dims],
                         Rows(PointsView(copy.data(), height, dims)), 0, keys, count);
      kernels::take_roots(keys);
      float lengths[kMostLines][kTableRows];
      for (std::size_t line = 0; line < height; ++line) {
        std::ranges::transform(keys[line], lengths[line], [&](double key) { return stored(key); });
        std::copy_n(lengths[line], count, &lengths_[(top + line) * width_ + first]);
      }
      for (std::size_t lane = 0; mirrored && first >= bottom && lane < count; ++lane) {
        float* mirror = &lengths_[(first + lane) * width_ + top];
        for (std::size_t line = 0; line < height; ++line) mirror[line] = lengths[line][lane];
      }
    });
  };
  const std::size_t lines = std::min({query_rows.size() / 16 + 1, kMostLines, block_for(dims)});
  executor.for_tracked_blocks(query_rows.size(), round_up(lines, kTableRows), 1.0, fill_lines);
}

std::size_t LengthTable::least(std::size_t line) const {
  const std::span<const float> lengths = lengths_.slice(line * width_, width_);
  return static_cast<std::size_t>(std::ranges::min_element(lengths) - lengths.begin());
}

kernels::Pile LengthTable::select(std::size_t line, std::size_t count, double reach) const {
  thread_local std::vector<float> lengths;
  thread_local std::vector<Id> columns;
  lengths.resize(std::max(lengths.size(), kernels::pile_room(width_)));
  columns.resize(lengths.size());
  const double longest = (is_squared_ ? std::sqrt(std::max(reach, 0.0)) : reach) / unit_;
  kernels::Pile pile{lengths.data(), columns.data(), 0,
                     static_cast<float>(std::min(longest * (1.0 + 0x1p-22), 0x1p127))};
  kernels::pile_within(lengths_.slice(line * width_, width_), pile);
  if (pile.size > count) kernels::keep_least(pile, count);
  return pile;
}

}  // namespace lowdist::neighbors
