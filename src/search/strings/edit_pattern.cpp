#include "search/strings/edit_pattern.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/strings.h"
#include "search/strings/edit_table.h"

namespace lowdist {
namespace search {
namespace {

struct OneString {
  [[nodiscard]] std::size_t size() const { return text.size(); }
  static bool are_beyond(std::uint64_t distance, std::size_t radius) { return distance > radius; }

  const std::uint64_t* mark(std::size_t top, std::size_t bottom) const {  // NOLINT(*-nodiscard)
    for (std::size_t row = top; row < bottom; ++row)
      masks[text[row]] |= std::uint64_t{1} << (row - top);
    return masks;
  }

  void unmark(std::size_t top, std::size_t bottom) const {
    for (const Symbol symbol : text.subspan(top, bottom - top)) masks[symbol] = 0;
  }

  Text text;
  std::uint64_t* masks;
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

void EditPattern::set(Text text) {
  if (text_.size() <= kStrip) OneString{text_, masks_.data()}.unmark(0, text_.size());
  text_ = text;
  if (text_.size() <= kStrip) OneString{text_, masks_.data()}.mark(0, text_.size());
}

template <class Column>
std::size_t EditPattern::distance_by(Text other, std::size_t cutoff, bool likely_far) {
  const std::size_t gap = length_gap(text_.size(), other.size());
  if (gap > cutoff || text_.empty()) return gap;
  if (text_.size() <= kStrip) {
    Column column{text_.size() - 1};
    std::size_t value = text_.size();
    for (const Symbol symbol : other) {
      RowSlope<std::uint64_t> slope{1, 0};
      column.advance(masks_[symbol], slope);
      value += slope.up - slope.down;
    }
    return value;
  }
  Text own = text_;
  trim_common_ends(own, other);
  if (own.empty() || other.empty()) return gap;
  const OneString rows{own, masks_.data()};
  slopes_.resize(other.size());
  for (std::size_t radius = likely_far ? cutoff : gap + kStrip;; radius *= 2) {
    std::uint64_t found = 0;
    distance_in_band<Column>(rows, other, std::min(radius, cutoff), std::span(slopes_), found,
                             executor_);
    if (found <= radius || radius >= cutoff) return found;
  }
}

std::size_t EditPattern::distance(Text other, std::size_t cutoff, bool likely_far) {
  return metric_ == EditMetric::indel
             ? distance_by<IndelColumn<std::uint64_t>>(other, cutoff, likely_far)
             : distance_by<LevenshteinColumn<std::uint64_t>>(other, cutoff, likely_far);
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
