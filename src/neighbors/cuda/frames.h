#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cuda/coding.h"
#include "neighbors/cuda/row_source.h"

namespace lowdist::cuda {

/// The cells' centres and the scale, from a sample. They decide how tight the bounds are, never
/// whether they hold.
class Frames {
 public:
  /// Without `in_cells`, or for other keys than Euclidean ones, all rows share one frame. `type` is
  /// the one that rows have on the GPU.
  Frames(Norm norm, const Rows& rows, std::span<const Id> ids, Rows::Type type, bool in_cells,
         std::uint64_t seed, Executor& executor);

  [[nodiscard]] const FramesView& view() const { return view_; }
  [[nodiscard]] Norm norm() const { return view_.norm; }
  [[nodiscard]] std::size_t cells() const { return view_.cells; }
  /// Keys times this are in the units of the bounds.
  [[nodiscard]] double key_scale() const {
    return view_.norm == Norm::l2 ? view_.scale * view_.scale : view_.scale;
  }
  /// All cells, nearest to `cell` first.
  [[nodiscard]] std::span<const Id> route(std::size_t cell) const {
    return std::span(routes_).subspan(cell * cells(), cells());
  }

 private:
  void choose_scale(const Rows& rows, std::span<const Id> sample, const Rows& centres);
  void plan_routes(const Rows& centres, Executor& executor);

  FramesView view_;
  DeviceRows centres_;
  DeviceArray<double> centre_keys_;
  std::vector<Id> routes_ = {0};
};

}  // namespace lowdist::cuda
