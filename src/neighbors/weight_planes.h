#pragma once

#include <cstddef>
#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "neighbors/kd_tree.h"

namespace lowdist::neighbors {

/// For each node of a kd-tree, a plane that lies under the weights of its members.
///
/// Where weights slope as steeply as costs do, as a transport problem's potentials must, the least
/// weight alone would leave most nodes open.
class WeightPlanes {
 public:
  /// With more columns the planes cost more to fit than they save, and are level.
  static constexpr std::size_t kMaxSlopedDims = 8;

  /// A member at x has at least the weight `least`, and `height + slope . (x - low - half)`.
  struct Plane {
    double least;
    double height;
    const double* half;  ///< Half the sides of the node's box, whose low corner is `low`.
    const double* slope;
  };

  /// `weights` is by row.
  WeightPlanes(const KdTree& tree, std::span<const double> weights, Executor& executor);

  /// A bound's rounding is within this share of its terms. Heights are already lowered for theirs.
  static constexpr double tolerance(std::size_t dims) {
    return static_cast<double>(dims + 6) * 0x1p-51;
  }

  [[nodiscard]] Plane operator[](std::size_t entry) const {
    const double* record = &records_[entry * record_size()];
    return {record[0], record[1], record + 2, record + 2 + tree_.dims()};
  }

  /// By the member's number. The last leaf is filled up with infinite weights.
  [[nodiscard]] const double* weights() const { return weights_.data(); }

 private:
  [[nodiscard]] std::size_t record_size() const { return 2 + 2 * tree_.dims(); }
  template <std::size_t FixedDims>
  void fit(std::size_t entry, KdNode node);

  const KdTree& tree_;
  Buffer<double> weights_;
  Buffer<double> records_;
};

}  // namespace lowdist::neighbors
