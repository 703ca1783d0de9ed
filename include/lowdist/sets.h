#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "lowdist/points.h"

namespace lowdist {

/// Borrowed sets of tokens. Set i is `tokens[offsets[i]]` up to, but without,
/// `tokens[offsets[i + 1]]`, in any order. A repeated token counts once.
///
/// The Jaccard distance of two sets is the share of their tokens that only one of them has. It is 0
/// between empty sets.
struct SetsView {
  std::span<const std::int64_t> offsets;
  std::span<const std::int64_t> tokens;
};

/// What a search compares: points under a metric, or sets under Jaccard distance.
using Items = std::variant<PointsView, SetsView>;

/// A 64-bit hash that turns a word into a token. It is the same in every process.
[[nodiscard]] std::int64_t token_of(std::string_view word);

}  // namespace lowdist
