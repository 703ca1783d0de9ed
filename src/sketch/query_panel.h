#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/sift.h"
#include "sketch/screen.h"

namespace lowdist::sketch {

/// Up to 64 queries on their way through the cells of a Screen. For each cell: `approach` it, and
/// if its gaps do not rule it out, `enter` it and sift its tiles.
class QueryPanel {
 public:
  struct Stop {
    std::size_t cell;
    double distance;  ///< From the queries' mean to the cell's centre.
    float gap;        ///< A lower bound on the key from any query to any of its points.
  };

  QueryPanel(const Screen& screen, std::span<const Id> queries);

  /// The cells from `first_cell` on, nearest first.
  [[nodiscard]] std::vector<Stop> route(std::size_t first_cell = 0);

  /// Returns each query's lower bound on its keys to the cell's points.
  const kernels::PerLane<float>& approach(const Screen::Cell& cell);

  /// Rounds the queries into the frame of the cell that was last approached.
  void enter(const Screen::Cell& cell);

  /// The queries against a panel of the cell that was last entered.
  [[nodiscard]] kernels::Tile tile(std::size_t panel) const {
    return {screen_.shape(), {words_.data(), &terms_, count_}, screen_.codes(panel)};
  }

 private:
  [[nodiscard]] bool has_frames() const { return !screen_.has_exact_bounds(); }
  [[nodiscard]] kernels::FloatPanel floats() const {
    return {coordinates_.data(), shift_.data(), screen_.dims(), &drift_, count_};
  }
  /// Measures the queries from the point at `shift_`.
  void measure_from_shift();
  void hide_padding();

  kernels::PerLane<float> drift_{};
  kernels::Measures measures_{};
  kernels::Terms terms_{};
  const Screen& screen_;
  std::size_t count_;
  std::vector<double> origin_;
  Buffer<float> coordinates_;
  std::vector<float> shift_;
  Buffer<std::uint32_t> words_;
};

}  // namespace lowdist::sketch
