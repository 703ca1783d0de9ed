#include "search/strings/edit_pattern.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/fail.h"
#include "core/strings.h"
#include "search/strings/band.h"

namespace lowdist {
namespace search {
namespace {

constexpr std::size_t kStrip = 64;

/// One column of a strip, as the rows where the table's value rises or falls. `advance` takes the
/// next column's matches and the slope above it, and returns the slope in the strip's last row.
struct LevenshteinColumn {
  int advance(std::uint64_t matches, int slope) {
    const std::uint64_t lowered = matches | falls;
    matches |= slope < 0 ? 1U : 0U;
    const std::uint64_t level = (((matches & rises) + rises) ^ rises) | matches;
    const std::uint64_t up = falls | ~(level | rises);
    const std::uint64_t down = rises & level;
    const std::uint64_t up_above = up << 1 | (slope > 0 ? 1U : 0U);
    rises = down << 1 | (slope < 0 ? 1U : 0U) | ~(lowered | up_above);
    falls = up_above & lowered;
    return static_cast<int>(up >> last_row & 1) - static_cast<int>(down >> last_row & 1);
  }

  std::size_t last_row;
  std::uint64_t rises = ~std::uint64_t{0};
  std::uint64_t falls = 0;
};

/// Here every value rises or falls. Rows past the last match nothing, so they pass the carry on.
struct IndelColumn {
  int advance(std::uint64_t matches, int slope) {
    const __uint128_t sum = __uint128_t{rises} + (rises & matches) + (slope < 0 ? 1U : 0U);
    rises = static_cast<std::uint64_t>(sum) | (rises & ~matches);
    return 1 - 2 * static_cast<int>(sum >> 64);
  }

  std::size_t last_row;
  std::uint64_t rises = ~std::uint64_t{0};
};

void trim_common_ends(Text& first, Text& second) {
  const auto head = static_cast<std::size_t>(
      std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first -
      first.begin());
  first = first.subspan(head);
  second = second.subspan(head);
  const auto tail = static_cast<std::size_t>(
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first -
      first.rbegin());
  first = first.first(first.size() - tail);
  second = second.first(second.size() - tail);
}

}  // namespace

void EditPattern::mark(Text strip) {
  for (std::size_t row = 0; row < strip.size(); ++row)
    masks_[strip[row]] |= std::uint64_t{1} << row;
}

void EditPattern::unmark(Text strip) {
  for (const Symbol symbol : strip) masks_[symbol] = 0;
}

void EditPattern::set(Text text) {
  if (text_.size() <= kStrip) unmark(text_);
  text_ = text;
  if (text_.size() <= kStrip) mark(text_);
}

/// Cells outside the band are taken too high, which changes no path within it.
template <class Column>
std::size_t EditPattern::within_band(Text rows, Text columns, std::size_t radius) {
  const Band band(rows.size(), columns.size(), radius);
  const auto column_at = [&](std::size_t row, std::ptrdiff_t diagonal) {
    return std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(row) + diagonal, 0,
                                      std::ssize(columns));
  };
  const auto rise = [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    return std::accumulate(slopes_.begin() + begin, slopes_.begin() + end, 0);
  };
  slopes_.assign(columns.size(), 1);
  std::ptrdiff_t corner = 0;  // The value to the left of the band, in the row between two strips.
  std::size_t at_least = 0;
  for (std::size_t top = 0; top < rows.size() && at_least <= radius; top += kStrip) {
    if (radius > 1024 || top % (64 * kStrip) == 63 * kStrip) executor_.poll();
    const Text strip = rows.subspan(top, std::min(kStrip, rows.size() - top));
    const std::size_t bottom = top + strip.size();
    const std::ptrdiff_t begin = column_at(top, band.low);
    const std::ptrdiff_t end = column_at(bottom, band.high);
    mark(strip);
    Column column{strip.size() - 1};
    const std::uint64_t* masks = masks_.data();
    std::int8_t* slopes = slopes_.data();
    for (std::ptrdiff_t index = begin; index < end; ++index) {
      slopes[index] =
          static_cast<std::int8_t>(column.advance(masks[columns[index]], slopes[index]));
    }
    unmark(strip);
    const std::ptrdiff_t next = column_at(bottom, band.low);
    corner += std::ssize(strip) + rise(begin, next);
    at_least = static_cast<std::size_t>(corner + rise(next, column_at(bottom, band.last)));
  }
  return at_least;
}

template <class Column>
std::size_t EditPattern::distance_by(Text other, std::size_t cutoff, bool likely_far) {
  const std::size_t gap = length_gap(text_.size(), other.size());
  if (gap > cutoff || text_.empty()) return gap;
  if (text_.size() <= kStrip) {
    Column column{text_.size() - 1};
    std::ptrdiff_t value = std::ssize(text_);
    for (const Symbol symbol : other) value += column.advance(masks_[symbol], 1);
    return static_cast<std::size_t>(value);
  }
  Text own = text_;
  trim_common_ends(own, other);
  if (own.empty() || other.empty()) return gap;
  for (std::size_t radius = likely_far ? cutoff : gap + kStrip;; radius *= 2) {
    const std::size_t found = within_band<Column>(own, other, std::min(radius, cutoff));
    if (found <= radius || radius >= cutoff) return found;
  }
}

std::size_t EditPattern::distance(Text other, std::size_t cutoff, bool likely_far) {
  return metric_ == EditMetric::indel ? distance_by<IndelColumn>(other, cutoff, likely_far)
                                      : distance_by<LevenshteinColumn>(other, cutoff, likely_far);
}

}  // namespace search

EditMetric parse_edit_metric(std::string_view name) {
  if (name == "levenshtein") return EditMetric::levenshtein;
  if (name == "indel") return EditMetric::indel;
  fail(R"(for strings, metric must be "levenshtein" or "indel", but it is "{}")", name);
}

std::int64_t edit_distance(std::span<const std::uint32_t> first,
                           std::span<const std::uint32_t> second, const EditOptions& options) {
  for (const auto& [string, name] :
       {std::pair{first, "the first string"}, {second, "the second string"}}) {
    const std::array<std::int64_t, 2> offsets{0, std::ssize(string)};
    check_strings({offsets, string}, name);
  }
  Executor executor(options.run);
  const search::Alphabet alphabet(first);
  const std::vector<search::Symbol> text = alphabet.spell(first);
  search::EditPattern pattern(alphabet, options.metric, executor);
  pattern.set(text);
  return static_cast<std::int64_t>(pattern.distance(alphabet.spell(second), search::kMaxEdits));
}

}  // namespace lowdist
