#include "core/strings.h"

#include <algorithm>

#include "core/fail.h"

namespace lowdist {

std::uint32_t largest_code_point(std::span<const std::uint32_t> code_points) {
  std::uint32_t largest = 0;
  for (const std::uint32_t code_point : code_points) largest = std::max(largest, code_point);
  return largest;
}

void check_strings(StringsView strings, std::string_view name) {
  constexpr std::uint32_t kLastCodePoint = 0x10FFFF;
  if (strings.offsets.empty() || strings.offsets.front() != 0 ||
      !std::ranges::is_sorted(strings.offsets) ||
      strings.offsets.back() != std::ssize(strings.code_points)) {
    fail("the offsets of {} must ascend from 0 to its {} code points", name,
         strings.code_points.size());
  }
  if (strings.size() > kMaxRows) {
    fail("{} has {} rows, but the limit is {}", name, strings.size(), kMaxRows);
  }
  const bool all_unicode = largest_code_point(strings.code_points) <= kLastCodePoint;
  for (std::size_t row = 0; row < strings.size(); ++row) {
    if (strings[row].size() > kMaxStringLength) {
      fail("{}, row {}: it has {} code points, but the limit is {}", name, row, strings[row].size(),
           kMaxStringLength);
    }
    if (!all_unicode && largest_code_point(strings[row]) > kLastCodePoint) {
      fail("{}, row {}: {} is not a Unicode code point", name, row,
           largest_code_point(strings[row]));
    }
  }
}

}  // namespace lowdist
