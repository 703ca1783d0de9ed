// Joins of strings under edit distance. Each string looks for partners in the places before its
// own.
#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/strings.h"
#include "search/link_source.h"
#include "search/strings/edit_pattern.h"
#include "search/strings/piece_index.h"
#include "search/strings/sliced_strings.h"

namespace lowdist::search {
namespace {

using Group = SortedStrings::Group;

/// Fewer strings are scanned in about the time that the look-ups of their pieces would take.
constexpr std::size_t kLeastIndexed = 16 * SlicedStrings::kBlock;
/// The radius is read again, and the call can be stopped, after so many strings.
constexpr Id kStretch = 32 * SlicedStrings::kBlock;

class StringLinks final : public LinkSource {
 public:
  StringLinks(StringsView strings, std::size_t radius, EditMetric metric, Executor& executor)
      : rows_(strings.size()),
        radius_(radius),
        metric_(metric),
        strings_(strings, executor),
        sliced_(strings_, executor) {
    for (const Group& group : strings_.groups()) {
      auto& index = pieces_.emplace_back();
      if (group.size() >= kLeastIndexed && group.length >= 3 * (radius + 1)) {
        index.emplace(strings_, group, radius, executor);
      }
    }
  }

  [[nodiscard]] std::size_t rows() const override { return rows_; }
  [[nodiscard]] const neighbors::DistinctRows& distinct() const override {
    return strings_.distinct();
  }
  [[nodiscard]] double distance(double key) const override { return key; }

 private:
  /// One thread's search.
  struct Probe {
    EditPattern pattern;
    LinkSink& sink;
    Id place = 0;
    std::vector<Id> candidates = {};
  };

  void scan_originals(std::size_t begin, std::size_t end, LinkSink& sink,
                      Executor& executor) const override {
    Probe probe{{strings_.alphabet(), metric_, executor}, sink};
    for (probe.place = static_cast<Id>(begin); probe.place < end; ++probe.place) {
      const std::size_t own = strings_.group_of(probe.place);
      const Text query = strings_.text(strings_.groups()[own], probe.place);
      probe.pattern.set(query);
      const std::size_t shortest = query.size() - std::min(query.size(), radius_);
      for (std::size_t group = strings_.first_group_from(shortest); group <= own; ++group) {
        search_group(probe, group, executor);
      }
    }
  }

  void search_group(Probe& probe, std::size_t index, Executor& executor) const {
    const Group& group = strings_.groups()[index];
    const Text query = probe.pattern.text();
    const Id end = std::min(group.end, probe.place);
    if (pieces_[index] &&
        pieces_[index]->candidates(query, end, scan_cost(end - group.begin, group.length),
                                   probe.candidates)) {
      for (const Id place : probe.candidates)
        __builtin_prefetch(strings_.text(group, place).data());
      return verify(probe, group, radius_);
    }
    for (Id begin = group.begin; begin < end; begin += kStretch) {
      const double reach = std::min(probe.sink.reach(), static_cast<double>(radius_));
      if (reach < static_cast<double>(query.size() - group.length)) return;
      if (begin > group.begin || radius_ > 4) executor.poll();
      const auto radius = static_cast<std::size_t>(reach);
      probe.candidates.clear();
      sliced_.candidates(query, index, begin, std::min(begin + kStretch, end), radius,
                         probe.candidates);
      verify(probe, group, radius);
    }
  }

  /// About how many exact distances could be computed in the time of a scan.
  [[nodiscard]] std::size_t scan_cost(std::size_t strings, std::size_t length) const {
    const std::size_t cells = std::min(length, 2 * radius_ + 4) * (radius_ + 2);
    return divide_up(strings, SlicedStrings::kBlock) * cells / (16 + 2 * length);
  }

  void verify(Probe& probe, const Group& group, std::size_t radius) const {
    const Id own = strings_.row(probe.place);
    for (const Id place : probe.candidates) {
      const std::size_t edits = probe.pattern.distance(strings_.text(group, place), radius);
      if (edits > radius) continue;
      const Id other = strings_.row(place);
      probe.sink.add({std::min(own, other), std::max(own, other), static_cast<double>(edits)});
    }
  }

  std::size_t rows_;
  std::size_t radius_;
  EditMetric metric_;
  SortedStrings strings_;
  SlicedStrings sliced_;
  std::vector<std::optional<PieceIndex>> pieces_;  ///< For each group.
};

}  // namespace

std::unique_ptr<LinkSource> link_strings(StringsView strings, double radius, EditMetric metric,
                                         Executor& executor) {
  check_strings(strings, "strings");
  if (strings.size() == 0) fail("there are no strings");
  if (!(radius >= 0.0)) fail("radius must be 0 or more, but it is {}", radius);
  const auto edits = static_cast<std::size_t>(std::min(radius, static_cast<double>(kMaxEdits)));
  return std::make_unique<StringLinks>(strings, edits, metric, executor);
}

}  // namespace lowdist::search
