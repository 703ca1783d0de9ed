#pragma once

#include <vector>

#include "sketch/modular.h"
#include "stream/plan.h"

namespace lowdist::stream {

/// The l1 norm, as the sum of the norms of random buckets. A bucket has a few pairs of sums of
/// Cauchy variables, whose geometric mean is about its norm. The two variables of a pair are
/// reciprocal, so a key that fills its bucket is measured without error.
class CauchyBuckets {
 public:
  CauchyBuckets(Plan& plan, double eps, double failure);

  [[nodiscard]] std::size_t cost() const { return hashes_.size() * 2 * pairs_; }
  void add(Batch batch, Counters& counters) const;
  /// From all of a sketch's wide counters, or a linear combination of those of several.
  [[nodiscard]] Estimate norm(std::span<const Wide> wide) const;

 private:
  [[nodiscard]] std::size_t row_size() const { return width_ * 2 * pairs_; }
  [[nodiscard]] Estimate row_norm(std::span<const Wide> sums) const;

  double log_error_;
  std::size_t pairs_;
  double reach_ = 0.0;
  std::size_t width_ = 0;
  std::size_t first_ = 0;
  std::vector<sketch::KeyHash> hashes_;  ///< One for each row.
};

}  // namespace lowdist::stream
