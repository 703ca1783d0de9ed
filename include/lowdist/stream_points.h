#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "lowdist/points.h"
#include "lowdist/stream.h"

namespace lowdist::stream {

/// Intervals for Euclidean costs of a multiset of points under insertions and deletions.
///
/// They are wide, since grids blur distances: eps only sizes the sketches of the grids. An
/// estimate's value is the geometric mean of its ends.
class Points : public Sketch {
 public:
  /// Points must lie in the box from `low` to `high`, of 1 to 8 columns. The finest grid has
  /// 2^`levels` cells along the box's longest side.
  Points(std::span<const double> low, std::span<const double> high, std::int64_t levels = 16,
         const Options& options = {.eps = 0.2});
  explicit Points(Sketch other) : Sketch(std::move(other), Kind::points) {}

  /// A deletion must give the very coordinates that were inserted.
  void update(PointsView points, const Counts& counts, const RunOptions& run = {});

  /// The length of a minimum spanning tree.
  [[nodiscard]] Estimate spanning_tree(const RunOptions& run = {}) const;
  /// The length of a minimum perfect matching. The number of points must be even.
  [[nodiscard]] Estimate matching() const;
  /// The earth mover's distance, with each set scaled to a total mass of 1.
  [[nodiscard]] Estimate emd(const Points& other, const RunOptions& run = {}) const;
};

}  // namespace lowdist::stream
