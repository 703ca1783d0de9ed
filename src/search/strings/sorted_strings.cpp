#include "search/strings/sorted_strings.h"

#include <algorithm>
#include <bit>

#include "core/random.h"
#include "kernels/dispatch.h"
#include "kernels/sort.h"

namespace lowdist::search {
namespace {

constexpr int kClassBits = std::bit_width(kClasses - 1);
constexpr std::size_t kLeadingSymbols = (64 - std::bit_width(kMaxStringLength)) / kClassBits;

/// The length and the leading classes; then a hash, so that copies meet, and the row.
kernels::WideKey sort_key(std::span<const std::uint32_t> string, std::size_t row,
                          const Alphabet& alphabet) {
  std::uint64_t order = string.size();
  for (std::size_t index = 0; index < kLeadingSymbols; ++index) {
    order = order << kClassBits | (index < string.size() ? alphabet(string[index]) % kClasses : 0);
  }
  std::uint64_t hash = 0;
  for (const std::uint32_t code_point : string) {
    hash = (std::rotl(hash, 23) + code_point) * 0x9E3779B97F4A7C15;
  }
  return {mix_bits(hash) << 32 | row, order};
}

}  // namespace

SortedStrings::SortedStrings(StringsView strings, Executor& executor)
    : alphabet_(strings.code_points) {
  kernels::choose_kernels();
  executor.stage("sorting strings");
  const std::size_t block = block_for(1 + strings.code_points.size() / strings.size());
  Buffer<kernels::WideKey> keys(strings.size());
  executor.for_each(keys.size(), block,
                    [&](std::size_t row) { keys[row] = sort_key(strings[row], row, alphabet_); });
  kernels::sort(keys, executor);

  std::vector<double> original_of(keys.size());
  std::size_t symbols = 0;
  for (std::size_t index = 0, alike = 0; index < keys.size(); ++index) {
    if (index % kLightBlock == 0) executor.poll();
    const auto [low, high] = keys[index];
    if (index > 0 && (high != keys[index - 1].high || (low ^ keys[index - 1].low) >> 32 != 0)) {
      alike = rows_.size();
    }
    const auto row = static_cast<Id>(low);
    const auto equal =
        std::find_if(rows_.begin() + static_cast<std::ptrdiff_t>(alike), rows_.end(),
                     [&](Id other) { return std::ranges::equal(strings[row], strings[other]); });
    original_of[row] = equal == rows_.end() ? row : *equal;
    if (equal != rows_.end()) continue;
    const std::size_t length = high >> (kLeadingSymbols * kClassBits);
    const auto place = static_cast<Id>(rows_.size());
    if (groups_.empty() || groups_.back().length != length) {
      groups_.push_back({length, place, place, symbols});
    }
    ++groups_.back().end;
    symbols += length;
    rows_.push_back(row);
  }
  distinct_.emplace(Rows(PointsView(original_of.data(), original_of.size(), 1)), executor);
  distinct_->link_copies();

  symbols_ = Buffer<Symbol>(symbols);
  executor.for_blocks(places(), block, [&](std::size_t begin, std::size_t end) {
    const Group& group = groups_[group_of(begin)];
    Symbol* out = symbols_.data() + group.first_symbol + (begin - group.begin) * group.length;
    for (std::size_t place = begin; place < end; ++place) {
      for (const std::uint32_t code_point : strings[rows_[place]]) *out++ = alphabet_(code_point);
    }
  });
}

std::size_t SortedStrings::group_of(std::size_t place) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(groups_, place, {}, &Group::end) -
                                  groups_.begin());
}

std::size_t SortedStrings::first_group_from(std::size_t length) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(groups_, length, {}, &Group::length) -
                                  groups_.begin());
}

}  // namespace lowdist::search
