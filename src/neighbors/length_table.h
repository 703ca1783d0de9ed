#pragma once

#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "kernels/probe.h"
#include "neighbors/space.h"

namespace lowdist::neighbors {

/// Every key from some rows, one in each *line*, to some of a Space's points, one in each *column*.
/// It serves where a screen would cost more than it saves. Keys are rounded down, by less than
/// 2^-21 of themselves.
class LengthTable {
 public:
  /// `queries` are the space's points or its queries. `mirrored` promises that each line and the
  /// column of the same number have the same coordinates.
  LengthTable(const Space& space, const Rows& queries, std::span<const Id> query_rows,
              std::span<const Id> point_rows, bool mirrored, Executor& executor);
  /// Some columns of another.
  LengthTable(const LengthTable& whole, std::span<const Id> columns, Executor& executor);

  /// For Euclidean keys, this is the square root.
  [[nodiscard]] double length(std::size_t line, std::size_t column) const {
    return lengths_[line * width_ + column] * unit_;
  }
  [[nodiscard]] double key(std::size_t line, std::size_t column) const {
    return key_of(length(line, column));
  }

  /// A column that is nearest, to within the rounding.
  [[nodiscard]] std::size_t least(std::size_t line) const;

  /// Calls `visit(column, key)` for the `count` nearest of a line, in no order. It may leave out
  /// those beyond the key `reach`. Ties go to the earlier column.
  template <class Visit>
  void nearest(std::size_t line, std::size_t count, double reach, const Visit& visit) const {
    const kernels::Pile pile = select(line, count, reach);
    for (std::size_t index = 0; index < pile.size; ++index) {
      visit(pile.points[index], key_of(pile.keys[index] * unit_));
    }
  }

 private:
  [[nodiscard]] double key_of(double length) const {
    return is_squared_ ? length * length : length;
  }
  /// The pile lasts until this thread's next call.
  [[nodiscard]] kernels::Pile select(std::size_t line, std::size_t count, double reach) const;
  [[nodiscard]] float stored(double length) const;
  void fill_euclidean(const Rows& queries, std::span<const Id> query_rows, const Rows& points,
                      std::span<const Id> point_rows, bool mirrored, Executor& executor);

  bool is_squared_;
  double unit_;
  std::size_t width_;
  Buffer<float> lengths_;  ///< Lengths, unlike their squares, all fit a float.
};

}  // namespace lowdist::neighbors
