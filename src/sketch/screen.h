#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/file_format.h"
#include "core/rows.h"
#include "core/shared_array.h"
#include "kernels/probe.h"
#include "kernels/sift.h"
#include "sketch/cells.h"
#include "sketch/coding.h"
#include "sketch/principal.h"
#include "sketch/projected_rows.h"
#include "sketch/router.h"

namespace lowdist::sketch {

/// Byte codes that give a lower bound on the key from any point to each member.
///
/// The members are split into compact cells. Each cell has its own frame, into which queries are
/// rounded afresh, so the bounds follow the local scale and survive outliers and tight clusters.
/// Points are numbered by cell, the members and then the guests. Bounds are keys times
/// `key_scale()`. Copies are cheap, and share everything about the members.
class Screen {
 public:
  /// Covers the rounding of an exact key, and of its conversion to float.
  static constexpr double kRounding = 0x1p-22;

  struct Cell {
    Range points;
    Range panels;
    const double* centre;
    kernels::CellFrame frame;
  };

  /// It goes on borrowing the input's rows.
  Screen(const ScreenInput& input, const Workload& workload, std::uint64_t seed,
         Executor& executor);

  /// Reads what `save` wrote for a lasting workload. `order` is what `member_rows` was.
  Screen(FileReader& file, Norm norm, const Rows& points, SharedArray<Id> order);
  void save(FileWriter& file) const;

  /// Replaces the guests. Only a screen for a lasting workload can take any that come.
  void admit(const Rows& guests, Executor& executor);

  /// The input's row for each point.
  [[nodiscard]] const SharedArray<Id>& member_rows() const { return sides_[0].order; }
  [[nodiscard]] const SharedArray<Id>& guest_rows() const { return sides_[1].order; }
  /// The input that holds a point.
  [[nodiscard]] const Rows& source(Id point) const { return side(point).source; }

  [[nodiscard]] double key_scale() const { return key_scale_; }
  [[nodiscard]] const kernels::CodeShape& shape() const { return shape_; }
  [[nodiscard]] const SharedArray<Cell>& cells() const { return cells_; }
  [[nodiscard]] const SharedArray<Range>& panels() const { return sides_[0].panels; }
  /// These have no stored codes.
  [[nodiscard]] const SharedArray<Range>& guest_panels() const { return sides_[1].panels; }
  [[nodiscard]] kernels::CodePanel codes(std::size_t panel) const {
    return {&words_[panel * panel_words()], &terms_[panel], panels()[panel].size()};
  }
  [[nodiscard]] std::size_t panel_words() const { return shape_.words * kernels::kPanel; }

  /// Whether each bound is the key itself. The points are then in row order.
  [[nodiscard]] bool has_exact_bounds() const { return coding_.kind == Coding::Kind::exact; }

  /// Whether the codes hold a projection, which `refined_bound` can improve on.
  [[nodiscard]] bool is_projected() const { return map_ != nullptr; }
  /// With an `error_share` below 1, it is only a likely bound.
  [[nodiscard]] float refined_bound(Id query, Id member, double error_share = 1.0) const {
    const double bound = side(query).projected.bound(row(query), sides_[0].projected,
                                                     member_rows()[member], error_share);
    return static_cast<float>(bound * (1.0 - kRounding));
  }
  void prefetch_refined(Id member) const { sides_[0].projected.prefetch(member_rows()[member]); }

  /// Coordinates in a panel, with padding.
  [[nodiscard]] std::size_t dims() const {
    return round_up(sides_[0].coded.dims, kernels::kWordBytes);
  }
  [[nodiscard]] std::vector<double> location(Id point) const;
  /// Writes the points, less `origin`, as a panel. Lanes past the last repeat it.
  void load(std::span<const Id> points, const double* origin, float* coordinates,
            kernels::PerLane<float>& drift) const;
  /// Writes a cell's centre less `origin`, without the padding.
  void load_shift(const Cell& cell, const double* origin, float* shift) const;
  /// For exact codes, which need no frame.
  void load_words(std::span<const Id> points, std::uint32_t* words, kernels::Terms& terms) const;

  /// Whether the cells are settled around their centres, as the rest of these calls need.
  [[nodiscard]] bool is_routed() const { return router_.size() > 0; }
  [[nodiscard]] const Router& router() const { return router_; }
  /// Each cell's, padded as the router's keys are.
  [[nodiscard]] const float* radii() const { return radii_.data(); }
  /// Writes a point as the router's padded row, and returns it as a prober without a pile.
  kernels::Prober prober(Id point, float* coordinates) const;
  [[nodiscard]] kernels::ProbedCell probed_cell(std::size_t cell) const;

 private:
  /// The members or the guests.
  struct Side {
    Rows source;
    ProjectedRows projected;
    Rows coded;  ///< The source or its projection.
    SharedArray<Id> order;
    SharedArray<Range> panels;
  };

  [[nodiscard]] std::size_t members() const { return member_rows().size(); }
  [[nodiscard]] const Side& side(Id point) const { return sides_[point < members() ? 0 : 1]; }
  [[nodiscard]] Id row(Id point) const {
    return point < members() ? member_rows()[point] : guest_rows()[point - members()];
  }

  void set_source(Side& side, const Rows& source, std::span<const Id> ids, Executor& executor);
  void set_shape(Norm norm);
  std::vector<Range> split(const Rows& rows, std::span<Id> ids, Executor& executor) const;
  /// Makes the members' panels, and their cells without frames.
  std::vector<Cell> lay_out(std::span<const Range> ranges);
  void encode(std::vector<Cell> cells, Executor& executor);
  void encode(Cell& cell, float* box, std::uint32_t* words, kernels::Terms* terms) const;
  void build_router();

  Side sides_[2];
  std::uint64_t seed_ = 0;
  std::shared_ptr<const PrincipalMap> map_;
  Coding coding_;  ///< Its scaling leads from the coded rows to panels.
  double key_scale_ = 1.0;
  kernels::CodeShape shape_{};
  SharedArray<Cell> cells_;
  SharedArray<double> centres_;
  SharedArray<float> boxes_;
  SharedArray<std::uint32_t> words_;
  SharedArray<kernels::Terms> terms_;
  SharedArray<double> origin_;  ///< The router's.
  Router router_;
  SharedArray<float> radii_;
  SharedArray<float> residuals_;  ///< By panel and lane, if it is routed and projected.
};

}  // namespace lowdist::sketch
