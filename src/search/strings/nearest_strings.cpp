// The nearest strings, by scans whose radius grows until one holds enough.
#include <algorithm>
#include <array>
#include <utility>

#include "core/strings.h"
#include "kernels/sort.h"
#include "neighbors/filter_verify.h"
#include "search/strings/band.h"
#include "search/strings/edit_pack.h"
#include "search/strings/edit_pattern.h"
#include "search/strings/sliced_strings.h"

namespace lowdist {
namespace search {
namespace {

/// Past the bitmaps' reach a failed scan costs the square of its radius, so they had better be few.
std::size_t next_radius(std::size_t radius) {
  if (radius < 4) return radius + 1;
  return radius + radius / 2 <= SlicedStrings::kMaxRadius ? radius + radius / 2 : 3 * radius;
}

class NearestStrings {
 public:
  NearestStrings(const SortedStrings& strings, const SlicedStrings& sliced, std::size_t k,
                 EditMetric metric, Executor& executor)
      : strings_(strings),
        sliced_(sliced),
        pattern_(strings.alphabet(), metric, executor),
        pack_(strings.alphabet(), metric, executor),
        k_(k),
        executor_(executor) {}

  /// Writes the k nearest rows but `own` to a row of `result`.
  void find(Text query, Id own, std::size_t row, Neighbors& result) {
    pattern_.set(query);
    // A far query is a sign that the next is far too. If not, it wastes no more than this one took.
    const std::size_t first_radius = last_reach_ > 8 ? last_reach_ + last_reach_ / 16 + 1 : 1;
    for (std::size_t radius = first_radius;; radius = next_radius(radius)) {
      best_.assign(k_, {radius, kNoId});
      scan(own);
      if (best_.front().second != kNoId) break;
    }
    last_reach_ = reach();
    pattern_.set({});
    std::ranges::sort_heap(best_);
    for (std::size_t cell = row * k_; const auto& [edits, found] : best_) {
      result.distances[cell] = static_cast<double>(edits);
      result.rows[cell++] = found;
    }
  }

 private:
  using Ranked = std::pair<std::size_t, Id>;

  [[nodiscard]] std::size_t reach() const { return best_.front().first; }

  /// Takes the lengths nearest to the query's first, so that the reach falls early.
  void scan(Id own) {
    const auto groups = strings_.groups();
    const std::size_t length = pattern_.text().size();
    std::size_t longer = strings_.first_group_from(length);
    std::size_t shorter = longer;  // One past the next.
    const auto gap = [&](std::size_t group) {
      return group < groups.size() ? length_gap(groups[group].length, length) : SIZE_MAX;
    };
    while (std::min(gap(longer), gap(shorter - 1)) <= reach()) {
      scan_group(gap(longer) <= gap(shorter - 1) ? longer++ : --shorter, own);
    }
  }

  void scan_group(std::size_t index, Id own) {
    constexpr Id kStretch = 8 * SlicedStrings::kBlock;
    const SortedStrings::Group& group = strings_.groups()[index];
    const Text query = pattern_.text();
    const std::size_t gap = length_gap(group.length, query.size());
    for (Id begin = group.begin; begin < group.end && gap <= reach(); begin += kStretch) {
      if (begin > group.begin || reach() > 4) executor_.poll();
      candidates_.clear();
      least_edits_.clear();
      sliced_.candidates(query, index, begin, std::min(begin + kStretch, group.end), reach(),
                         candidates_, &least_edits_);
      ranked_.clear();
      for (std::size_t rank = 0; rank < candidates_.size(); ++rank) {
        const std::uint64_t least = least_edits_.empty() ? 0 : least_edits_[rank];
        ranked_.push_back(least << 32 | candidates_[rank]);
      }
      if (!least_edits_.empty()) kernels::sort(ranked_);
      check_ranked(group, own);
    }
  }

  /// Offers the candidates that their lower bounds still allow, a few at a time if they are long.
  void check_ranked(const SortedStrings::Group& group, Id own) {
    const Text query = pattern_.text();
    const std::size_t most =
        pack_.serves(ranked_.size(), query.size(), group.length) ? EditPack::kLanes : 1;
    std::array<Text, EditPack::kLanes> texts;
    std::array<Id, EditPack::kLanes> rows{};
    for (auto next = ranked_.begin(); next != ranked_.end() && *next >> 32 <= reach();) {
      std::size_t count = 0;
      for (; next != ranked_.end() && count < most; ++next) {
        const auto place = static_cast<Id>(*next);
        if (best_.front() < Ranked{*next >> 32, strings_.row(place)}) continue;
        texts[count] = strings_.text(group, place);
        rows[count++] = strings_.row(place);
      }
      if (length_gap(group.length, query.size()) > reach()) return;
      if (pack_.serves(count, query.size(), group.length)) {
        const EditPack::Distances found = pack_.distances(query, {texts.data(), count}, reach());
        for (std::size_t lane = 0; lane < count; ++lane) offer(found[lane], rows[lane], own);
        continue;
      }
      for (std::size_t lane = 0; lane < count; ++lane)
        offer(pattern_.distance(texts[lane], reach(), true), rows[lane], own);
    }
  }

  void offer(std::size_t edits, Id row, Id own) {
    for (; Ranked{edits, row} < best_.front() && row != kNoId;
         row = strings_.distinct().next_copy(row)) {
      if (row == own) continue;
      std::ranges::pop_heap(best_);
      best_.back() = {edits, row};
      std::ranges::push_heap(best_);
    }
  }

  const SortedStrings& strings_;
  const SlicedStrings& sliced_;
  EditPattern pattern_;
  EditPack pack_;
  std::size_t k_;
  Executor& executor_;
  std::vector<Ranked> best_;  ///< A heap with the worst in front. Its empty places have no row.
  std::vector<Id> candidates_;
  std::vector<Id> least_edits_;
  std::vector<std::uint64_t> ranked_;  ///< Each candidate, below its least edits.
  std::size_t last_reach_ = 0;
};

}  // namespace
}  // namespace search

Neighbors nearest_strings(StringsView strings, std::optional<StringsView> queries, std::int64_t k,
                          const EditOptions& options) {
  check_strings(strings, "strings");
  if (queries) check_strings(*queries, "queries");
  neighbors::BoundedSearch{strings.size(), queries ? std::optional(queries->size()) : std::nullopt,
                           k, "strings"}
      .check();
  Executor executor(options.run);
  const search::SortedStrings sorted(strings, executor);
  const search::SlicedStrings sliced(sorted, executor);
  const StringsView asked = queries.value_or(strings);
  const auto count = static_cast<std::size_t>(k);
  Neighbors result{count, result_vector<double>(asked.size() * count),
                   result_vector<std::int64_t>(asked.size() * count)};
  executor.stage("finding neighbours");
  executor.for_tracked_blocks(asked.size(), 16, 1.0, [&](std::size_t begin, std::size_t end) {
    search::NearestStrings search(sorted, sliced, count, options.metric, executor);
    for (std::size_t row = begin; row < end; ++row) {
      search.find(sorted.alphabet().spell(asked[row]), queries ? kNoId : static_cast<Id>(row), row,
                  result);
    }
  });
  return result;
}

}  // namespace lowdist
