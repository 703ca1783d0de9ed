#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "lowdist/point_sets.h"

namespace lowdist::embed {

/// Many small sets, laid out so that a point is compared with a whole block of one set at once.
/// They are too small for an index of their own to pay. The keys are those of `kernels::row_keys`.
class PackedSets {
 public:
  static constexpr std::size_t kBlock = 8;

  /// A range of rows against one set.
  struct Sweep {
    const Rows& from;
    std::size_t begin;
    std::size_t end;
    std::size_t step;
    std::size_t set;
  };

  /// Borrows `rows`, which are the points of `sets` as their Space holds them.
  PackedSets(const PointSetsView& sets, const Rows& rows, Norm norm, Executor& executor);

  /// The largest key from a row to its nearest point in the set, if that is above `floor`, and else
  /// `floor`. It may stop at any such key above `cutoff`.
  [[nodiscard]] double farthest(const Sweep& sweep, double floor, double cutoff) const;

  /// The key from one row to its nearest point in the set.
  [[nodiscard]] double nearest(const Rows& from, std::size_t row, std::size_t set) const {
    return farthest({from, row, row + 1, 1, set}, 0.0, kInfinity);
  }

  [[nodiscard]] const PointSetsView& sets() const { return sets_; }
  [[nodiscard]] const Rows& rows() const { return rows_; }

 private:
  [[nodiscard]] double farthest_by_rows(const Sweep& sweep, double floor, double cutoff) const;

  PointSetsView sets_;
  const Rows& rows_;
  Norm norm_;
  /// Each set's first block. Empty for rows that are wide or are bits, which are not packed.
  std::vector<std::size_t> first_blocks_;
  /// Block by block, and column by column within each. A set's last point fills its last block.
  Buffer<double> blocks_;
};

}  // namespace lowdist::embed
