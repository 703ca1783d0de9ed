#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "kernels/sift.h"
#include "sketch/cells.h"
#include "sketch/coding.h"
#include "sketch/principal.h"
#include "sketch/projected_rows.h"

namespace lowdist::sketch {

/// Byte codes that give a lower bound on the key from any point to each member.
///
/// The members are split into compact cells. Each cell has its own frame, into which queries are
/// rounded afresh, so the bounds follow the local scale and survive outliers and tight clusters.
/// Points are named by their places in `ids`. Bounds are keys times `key_scale()`.
class Screen {
 public:
  /// Covers the rounding of an exact key, and of its conversion to float.
  static constexpr double kRounding = 0x1p-22;

  struct Cell {
    Range points;
    Range panels;
    std::vector<double> centre;
    std::vector<float> box;
    kernels::CellFrame frame;
  };

  /// Reorders the members, and the guests, by cell, and goes on borrowing the input.
  Screen(const ScreenInput& input, const Workload& workload, std::uint64_t seed,
         Executor& executor);

  [[nodiscard]] double key_scale() const { return key_scale_; }
  [[nodiscard]] const kernels::CodeShape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  /// The members' panels, and then the guests', which have no stored codes.
  [[nodiscard]] const std::vector<Range>& panels() const { return panels_; }
  [[nodiscard]] std::size_t member_panels() const { return cells_.back().panels.end; }
  [[nodiscard]] kernels::CodePanel codes(std::size_t panel) const {
    return {&words_[panel * panel_words()], &terms_[panel], panels_[panel].size()};
  }
  [[nodiscard]] std::size_t panel_words() const { return shape_.words * kernels::kPanel; }

  /// Whether each bound is the key itself. The points are then in row order.
  [[nodiscard]] bool has_exact_bounds() const { return coding_.kind == Coding::Kind::exact; }

  /// Whether the codes hold a projection, which `refined_bound` can improve on.
  [[nodiscard]] bool is_projected() const { return !projected_.empty(); }
  [[nodiscard]] float refined_bound(Id query, Id member) const {
    const ProjectedRows& queries = projected_[is_guest(query)];
    return static_cast<float>(queries.bound(input_.ids[query], projected_[0], input_.ids[member]) *
                              (1.0 - kRounding));
  }
  void prefetch_refined(Id member) const { projected_[0].prefetch(input_.ids[member]); }

  /// Coordinates in a panel, with padding.
  [[nodiscard]] std::size_t dims() const { return round_up(coded(0).dims, kernels::kWordBytes); }
  [[nodiscard]] std::vector<double> location(Id point) const;
  /// Writes the points, less `origin`, as a panel. Lanes past the last repeat it.
  void load(std::span<const Id> points, const double* origin, float* coordinates,
            kernels::PerLane<float>& drift) const;
  /// Writes a cell's centre less `origin`, without the padding.
  void load_shift(const Cell& cell, const double* origin, float* shift) const;
  /// For exact codes, which need no frame.
  void load_words(std::span<const Id> points, std::uint32_t* words, kernels::Terms& terms) const;

 private:
  [[nodiscard]] std::size_t is_guest(Id point) const { return point >= input_.members ? 1 : 0; }
  /// The rows that are coded: the input's or their projections.
  [[nodiscard]] const Rows& coded(std::size_t guest) const;
  void add_cells(std::size_t guest, std::uint64_t seed, Executor& executor);
  void encode(Cell& cell);

  ScreenInput input_;
  std::vector<ProjectedRows> projected_;  ///< Of the members and the guests, if at all.
  Coding coding_;                         ///< Its scaling leads from the coded rows to panels.
  double key_scale_ = 1.0;
  kernels::CodeShape shape_{};
  std::vector<Cell> cells_;
  std::vector<Range> panels_;
  Buffer<std::uint32_t> words_;
  Buffer<kernels::Terms> terms_;
};

/// The numbers of a range's points.
std::vector<Id> points_of(Range range);

}  // namespace lowdist::sketch
