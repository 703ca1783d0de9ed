#include "search/strings/alphabet.h"

#include <algorithm>
#include <functional>

#include "core/strings.h"

namespace lowdist::search {

Alphabet::Alphabet(std::span<const std::uint32_t> code_points) {
  // The order is a matter of speed alone, so a count that stops at its largest value will do.
  std::vector<std::uint32_t> counts(largest_code_point(code_points) + 1);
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
