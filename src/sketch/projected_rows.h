#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "sketch/principal.h"

namespace lowdist::sketch {

/// Rows under a PrincipalMap, with byte codes of all their coordinates as a second stage for the
/// pairs that the projection cannot separate. Lengths are in the map's scale.
class ProjectedRows {
 public:
  /// Only the rows in `ids` are filled in.
  ProjectedRows(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map,
                Executor& executor);

  [[nodiscard]] const Rows& rows() const { return rows_; }

  /// How far rounding may have moved a row's projection.
  [[nodiscard]] float drift(Id row) const { return summaries_[row].drift; }

  /// A lower bound on the squared distance between two rows.
  [[nodiscard]] double bound(Id row, const ProjectedRows& other, Id other_row) const;

  void prefetch(Id row) const;

 private:
  struct Summary {
    float step;
    float error;
    float drift;
    std::int32_t code_square;
  };

  [[nodiscard]] const std::int8_t* code(Id row) const { return &codes_[row * code_size_]; }

  std::size_t code_size_;
  Buffer<float> coordinates_;
  Buffer<std::int8_t> codes_;
  Buffer<Summary> summaries_;
  Rows rows_;
};

}  // namespace lowdist::sketch
