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
  const auto byte = [&](std::size_t place) -> std::uint64_t {
    return static_cast<unsigned char>(word[place]);
  };
  const auto four_bytes = [&](std::size_t place) {
    return byte(place) | byte(place + 1) << 8 | byte(place + 2) << 16 | byte(place + 3) << 24;
  };
  std::uint64_t hash = mix_bits(~word.size());
  for (; word.size() > 8; word.remove_prefix(8)) {
    hash = mix_bits(hash ^ four_bytes(0) ^ four_bytes(4) << 32);
  }
  // Reads that overlap cover the rest without a loop, whose end would be mispredicted.
  const std::size_t size = word.size();
  if (size >= 4) {
    hash ^= four_bytes(0) | four_bytes(size - 4) << 32;
  } else if (size > 0) {
    hash ^= byte(0) | byte(size / 2) << 8 | byte(size - 1) << 16;
  }
  return static_cast<std::int64_t>(mix_bits(hash));
}

}  // namespace lowdist
