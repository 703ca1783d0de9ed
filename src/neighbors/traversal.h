#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "neighbors/balls.h"

namespace lowdist::neighbors {

/// Finds the row farthest from a growing set of sites: the step of a farthest-first traversal.
///
/// A stale distance is an upper bound, so both back ends leave a row alone until it could be the
/// farthest. Most rows fall below the final radius early, and never do.
class Traversal {
 public:
  virtual ~Traversal() = default;

  virtual void add(Id site) = 0;
  /// Keeps `rows` from being found.
  virtual void bar(std::span<const Id> rows) = 0;
  /// The lowest of the farthest rows, or a key of 0 and no row if none is away from the sites.
  /// There must be a site.
  [[nodiscard]] virtual NearRow farthest() = 0;
  /// How many pairs of a row and a site it has compared so far, if it keeps count.
  [[nodiscard]] virtual std::optional<std::size_t> pairs() const { return std::nullopt; }
};

inline std::size_t pairs_seen(const Buffer<Nearest>& rows) {
  std::size_t pairs = 0;
  for (const Nearest& row : rows) pairs += row.seen;
  return pairs;
}

/// Picks the faster back end for about this many calls of `farthest`. It borrows `balls`.
std::unique_ptr<Traversal> start_traversal(Balls& balls, std::size_t picks);

inline constexpr std::size_t kMaxBucketDims = 8;

std::unique_ptr<Traversal> traverse_buckets(const Space& space, Executor& executor);

}  // namespace lowdist::neighbors
