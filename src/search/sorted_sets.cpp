#include "search/sorted_sets.h"

#include "core/fail.h"
#include "core/random.h"

namespace lowdist {

std::size_t search::check_sets(SetsView sets, std::string_view name) {
  constexpr std::size_t kMaxTokens = std::size_t{1} << 31;
  if (sets.offsets.empty() || sets.offsets.front() < 0 || !std::ranges::is_sorted(sets.offsets) ||
      sets.offsets.back() > std::ssize(sets.tokens)) {
    fail("the offsets of {} must ascend from 0 to at most its {} tokens", name, sets.tokens.size());
  }
  const std::size_t count = sets.offsets.size() - 1;
  if (count > kMaxRows) fail("{} has {} rows, but the limit is {}", name, count, kMaxRows);
  if (sets.tokens.size() > kMaxTokens) {
    fail("{} has {} tokens, but the limit is {}", name, sets.tokens.size(), kMaxTokens);
  }
  return count;
}

std::int64_t token_of(std::string_view word) {
  std::uint64_t hash = mix_bits(~word.size());
  for (std::size_t begin = 0; begin < word.size(); begin += 8) {
    std::uint64_t bytes = 0;
    for (const char byte : word.substr(begin, 8)) {
      bytes = bytes << 8 | static_cast<unsigned char>(byte);
    }
    hash = mix_bits(hash ^ bytes);
  }
  return static_cast<std::int64_t>(hash);
}

}  // namespace lowdist
