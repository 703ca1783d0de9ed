#include "search/strings/alphabet.h"

#include <algorithm>
#include <functional>

#include "core/fail.h"

namespace lowdist::search {
namespace {

constexpr std::uint32_t kLastCodePoint = 0x10FFFF;

std::uint32_t largest_of(std::span<const std::uint32_t> code_points) {
  std::uint32_t largest = 0;
  for (const std::uint32_t code_point : code_points) largest = std::max(largest, code_point);
  return largest;
}

}  // namespace

void check_strings(StringsView strings, std::string_view name) {
  if (strings.offsets.empty() || strings.offsets.front() != 0 ||
      !std::ranges::is_sorted(strings.offsets) ||
      strings.offsets.back() != std::ssize(strings.code_points)) {
    fail("the offsets of {} must ascend from 0 to its {} code points", name,
         strings.code_points.size());
  }
  if (strings.size() > kMaxRows) {
    fail("{} has {} rows, but the limit is {}", name, strings.size(), kMaxRows);
  }
  const bool all_unicode = largest_of(strings.code_points) <= kLastCodePoint;
  for (std::size_t row = 0; row < strings.size(); ++row) {
    if (strings[row].size() > kMaxStringLength) {
      fail("{}, row {}: it has {} code points, but the limit is {}", name, row, strings[row].size(),
           kMaxStringLength);
    }
    if (!all_unicode && largest_of(strings[row]) > kLastCodePoint) {
      fail("{}, row {}: {} is not a Unicode code point", name, row, largest_of(strings[row]));
    }
  }
}

Alphabet::Alphabet(std::span<const std::uint32_t> code_points) {
  // The order is a matter of speed alone, so a count that stops at its largest value will do.
  std::vector<std::uint32_t> counts(largest_of(code_points) + 1);
  for (const std::uint32_t code_point : code_points) {
    counts[code_point] += counts[code_point] != UINT32_MAX ? 1 : 0;
  }
  std::vector<std::uint32_t> used;
  for (std::uint32_t code_point = 0; code_point < counts.size(); ++code_point) {
    if (counts[code_point] > 0) used.push_back(code_point);
  }
  std::ranges::stable_sort(used, std::greater{},
                           [&](auto code_point) { return counts[code_point]; });
  unknown_ = static_cast<Symbol>(used.size());
  symbols_.assign(counts.size(), unknown_);
  for (Symbol symbol = 0; symbol < unknown_; ++symbol) symbols_[used[symbol]] = symbol;
}

std::vector<Symbol> Alphabet::spell(std::span<const std::uint32_t> code_points) const {
  std::vector<Symbol> text(code_points.size());
  std::ranges::transform(code_points, text.begin(), std::cref(*this));
  return text;
}

}  // namespace lowdist::search
