#pragma once

#include <cstddef>
#include <cstdint>

#include "lowdist/hdbscan.h"

namespace lowdist {

/// Throws Error if an option is out of range.
void check_selection(const SelectionOptions& options);

/// Throws Error unless `clusters` describes `rows` rows and all its indices are in range.
void check_shape(const DensityClusters& clusters, std::size_t rows);

/// Chooses disjoint clusters of `condensed`, and labels and scores every row.
[[nodiscard]] DensityClusters select_clusters(CondensedTree condensed,
                                              const SelectionOptions& options);

/// The heights that decide how a row belongs to a chosen cluster.
class Membership {
 public:
  Membership(const CondensedTree& condensed, const SelectionOptions& options, std::int32_t cluster);

  [[nodiscard]] bool admits(double height) const { return height <= highest_; }
  [[nodiscard]] double probability(double height) const { return relative_density(height, death_); }

  /// The density at `height` over that at `peak`, at most 1. Either height may be zero.
  static double relative_density(double height, double peak) {
    return height <= peak ? 1.0 : peak / height;
  }

 private:
  double death_;
  double highest_;
};

}  // namespace lowdist
