#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/executor.h"
#include "core/file_format.h"
#include "core/rows.h"
#include "core/shared_array.h"
#include "sketch/principal.h"

namespace lowdist::sketch {

/// Rows under a PrincipalMap, with byte codes of all their coordinates as a second stage for the
/// pairs that the projection cannot separate. Lengths are in the map's scale.
class ProjectedRows {
 public:
  ProjectedRows() = default;
  /// Only the rows in `ids` are filled in.
  ProjectedRows(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map,
                Executor& executor);

  ProjectedRows(FileReader& file, const Rows& rows, const PrincipalMap& map);
  void save(FileWriter& file) const;

  [[nodiscard]] const Rows& rows() const { return rows_; }

  /// How far rounding may have moved a row's projection.
  [[nodiscard]] float drift(Id row) const { return summaries_[row].drift; }

  /// About the length of what a row's projection leaves out.
  [[nodiscard]] float residual(Id row) const { return summaries_[row].residual; }

  /// A lower bound on the squared distance between two rows, if `error_share` is 1.
  [[nodiscard]] double bound(Id row, const ProjectedRows& other, Id other_row,
                             double error_share) const;

  void prefetch(Id row) const;

 private:
  struct Summary {
    float step;
    float error;
    float drift;
    float residual;
    std::int32_t code_square;
  };

  [[nodiscard]] const std::int8_t* code(Id row) const { return &codes_[row * code_size_]; }

  std::size_t code_size_ = 0;
  SharedArray<float> coordinates_;
  SharedArray<std::int8_t> codes_;
  SharedArray<Summary> summaries_;
  Rows rows_;
};

}  // namespace lowdist::sketch
