#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "lowdist/sets.h"

namespace lowdist::search {

/// Returns the number of sets. Throws Error, calling them `name`, unless the offsets are in order.
std::size_t check_sets(SetsView sets, std::string_view name);

/// A copy of checked sets, with each token replaced by `number(token)` and each set in ascending
/// order without repeats.
template <class Token>
class SortedSets {
 public:
  template <class Number>
  SortedSets(SetsView sets, Executor& executor, const Number& number)
      : tokens_(sets.tokens.size()), extents_(sets.offsets.size() - 1) {
    const std::size_t block = block_for(8 + 8 * tokens_.size() / std::max<std::size_t>(size(), 1));
    executor.for_each(size(), block, [&](std::size_t row) {
      const auto begin = static_cast<std::size_t>(sets.offsets[row]);
      const auto count = static_cast<std::size_t>(sets.offsets[row + 1]) - begin;
      Token* first = tokens_.data() + begin;
      Token* last = std::ranges::transform(sets.tokens.subspan(begin, count), first, number).out;
      std::sort(first, last);
      extents_[row] = {first, std::unique(first, last)};
    });
  }

  [[nodiscard]] std::size_t size() const { return extents_.size(); }
  [[nodiscard]] std::span<const Token> operator[](std::size_t row) const { return extents_[row]; }

 private:
  Buffer<Token> tokens_;
  std::vector<std::span<const Token>> extents_;
};

/// The number of tokens that two sorted sets share, or a lower number once it cannot be `needed`.
template <class Token>
std::size_t overlap(std::span<const Token> first, std::span<const Token> second,
                    std::size_t needed = 0) {
  if (needed > std::min(first.size(), second.size())) return 0;
  // Each set can pass over only so many tokens that the other lacks.
  const std::size_t first_spare = first.size() - needed;
  const std::size_t second_spare = second.size() - needed;
  std::size_t shared = 0;
  for (std::size_t i = 0, j = 0; i < first.size() && j < second.size() &&
                                 i - shared <= first_spare && j - shared <= second_spare;) {
    const Token left = first[i];
    const Token right = second[j];
    shared += static_cast<std::size_t>(left == right);
    i += static_cast<std::size_t>(left <= right);
    j += static_cast<std::size_t>(right <= left);
  }
  return shared;
}

/// Of two sets whose sizes add up to `total`. It is the exact fraction, rounded once.
inline double jaccard_distance(std::size_t shared, std::size_t total) {
  if (total == 0) return 0.0;
  return static_cast<double>(total - 2 * shared) / static_cast<double>(total - shared);
}

}  // namespace lowdist::search
