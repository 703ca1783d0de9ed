#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/basics.h"

namespace lowdist::search {

/// The candidates that one query has met. Clearing takes time in proportion to their number.
class Marks {
 public:
  explicit Marks(std::size_t count) : words_(divide_up(count, 64)) {}

  /// Returns whether `item` is new.
  bool mark(Id item) {
    std::uint64_t& word = words_[item / 64];
    const std::uint64_t bit = std::uint64_t{1} << item % 64;
    if ((word & bit) != 0) return false;
    if (word == 0) used_.push_back(item / 64);
    word |= bit;
    return true;
  }

  void clear() {
    for (const Id index : used_) words_[index] = 0;
    used_.clear();
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<Id> used_;
};

}  // namespace lowdist::search
