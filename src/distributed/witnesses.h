#pragma once

#include "distributed/survey.h"
#include "lowdist/k_center.h"

namespace lowdist::distributed {

struct Witness {
  Block rows;
  std::vector<std::int64_t> weights;

  auto fields() { return std::tie(rows, weights); }
};

/// Some row of `group` has `load` of a witness's weight within `key`.
struct Load {
  std::size_t witness;
  std::size_t group;
  std::int64_t load;
  double key;
};

/// Weighted rows that bound a k-center radius. Picks of radius below r would between them have all
/// of a witness's weight strictly within r, so r is a bound while the best rows' loads fall short.
struct Witnesses {
  std::int64_t k;
  std::vector<Quota> quotas;  ///< At least one.
  double most_radius;         ///< No larger bound is sought.
  std::vector<Witness> sets;

  auto fields() { return std::tie(k, quotas, most_radius, sets); }

  /// The loads of a block's rows, less those that cannot decide the bound.
  [[nodiscard]] std::vector<Load> loads(const Geometry& geometry, const Block& block,
                                        Task& task) const;
  /// From the loads of all blocks.
  [[nodiscard]] double bound(const Geometry& geometry, std::vector<Load> found,
                             Executor& executor) const;
};

}  // namespace lowdist::distributed
