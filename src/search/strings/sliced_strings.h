#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "search/strings/sorted_strings.h"

namespace lowdist::search {

/// The filter that scans. Each block of 512 strings of one length has a bitmap for each position
/// and class. One query's tables of Levenshtein distances to the whole block are then filled at
/// once, with a string in each bit, within the radius's band and until every string is too far.
class SlicedStrings {
 public:
  static constexpr std::size_t kBlock = 512;
  static constexpr std::size_t kMaxRadius = 384;

  /// Borrows the strings.
  SlicedStrings(const SortedStrings& strings, Executor& executor);

  /// Appends the places from `begin` to `end` that may be within `radius` of the query, under
  /// either metric. `begin` starts a block of the group, whose length is within the radius too.
  /// A wide scan also appends a lower bound for each place to `least_edits`.
  void candidates(Text query, std::size_t group, Id begin, Id end, std::size_t radius,
                  std::vector<Id>& places, std::vector<Id>* least_edits = nullptr) const;

 private:
  void fill_block(std::size_t group, std::size_t block);

  const SortedStrings& strings_;
  std::size_t classes_;
  /// Of each group that is large enough to have bitmaps.
  std::vector<std::size_t> first_words_;
  /// With room at both ends, since a band reads past a string's ends. What it reads has no effect.
  Buffer<std::uint64_t> words_;
};

}  // namespace lowdist::search
