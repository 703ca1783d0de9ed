#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::sketch {

/// How far ahead to prefetch in a pass over scattered rows.
inline constexpr std::size_t kRowsAhead = 6;

struct Range {
  std::size_t begin;
  std::size_t end;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The numbers of a range's points.
std::vector<Id> points_of(Range range);

/// Reorders `ids`, which are rows of real numbers, into compact cells of at most `most` rows, by
/// repeated two-means splits that prefer the gaps between clusters. The cells are in order.
std::vector<Range> split_into_cells(const Rows& rows, std::span<Id> ids, std::size_t most,
                                    std::uint64_t seed, Executor& executor);

/// The mean of the rows, leaving out those that are far from the rest.
std::vector<double> typical_centre(const Rows& rows, std::span<const Id> ids);

/// Each cell's typical centre, one after another.
std::vector<double> typical_centres(const Rows& rows, std::span<const Id> ids,
                                    std::span<const Range> cells, Executor& executor);

}  // namespace lowdist::sketch
