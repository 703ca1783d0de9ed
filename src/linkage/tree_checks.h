#pragma once

#include <cmath>
#include <cstdint>

#include "core/executor.h"
#include "lowdist/spanning_tree.h"
#include "neighbors/space.h"

namespace lowdist::verification {

/// Two correct computations of a distance differ by no more than this.
class Tolerance {
 public:
  static constexpr double kRelative = 1e-11;

  explicit Tolerance(Metric metric) : metric_(metric) {}

  [[nodiscard]] double around(double distance) const;
  [[nodiscard]] bool equal(double first, double second) const {
    return std::isfinite(first) && std::abs(first - second) <= around(second);
  }

 private:
  Metric metric_;
};

/// Each throws Error unless the claim is the true value.
void check_weight(const SpanningTree& tree, std::size_t rank, double distance);
void check_core(const SpanningTree& tree, std::size_t row, double core);

[[noreturn]] void reject_pair(std::size_t first, std::size_t second, double weight, double height);

/// Each checks the cores, the weights, and that no pair merges at more than `factor` times its
/// weight. The tree's shape has been checked.
void check_by_search(const SpanningTree& tree, const neighbors::Space& space, double factor,
                     const RunOptions& options, Executor& executor);
void check_all_pairs(const SpanningTree& tree, PointsView points, double factor,
                     Executor& executor);

}  // namespace lowdist::verification
