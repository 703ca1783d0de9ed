#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lowdist/similar_pairs.h"

namespace lowdist {

/// What an exact search found. The matches of query i run from `offsets[i]` up to `offsets[i + 1]`.
struct SearchClaim {
  std::span<const std::int64_t> offsets;
  std::span<const std::int64_t> rows;
  std::span<const double> distances;
  /// For each query: every nearer row is a match, and no farther row is. That is the last match's
  /// distance for the k nearest, and the next double above the radius for a range.
  std::span<const double> reaches;
};

/// Checks a search among points or strings by plain loops, and throws Error for a false claim.
/// Without `queries`, each item is a query and is not its own match.
///
/// Every match's distance is recomputed. Missed rows are looked for by comparing queries with all
/// rows: every query if that takes a few seconds, or else a random sample. Returns how many.
std::size_t verify_search(const JoinItems& items, const std::optional<JoinItems>& queries,
                          const SearchClaim& claim, const JoinOptions& options = {});

}  // namespace lowdist
