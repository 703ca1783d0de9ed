#include "lowdist/verify_search.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "core/executor.h"
#include "core/fail.h"
#include "core/random.h"
#include "core/strings.h"
#include "kernels/distance.h"
#include "neighbors/space.h"
#include "search/strings/alphabet.h"

namespace lowdist {
namespace {

/// In units of one column of one pair.
constexpr double kSearchCheckWork = 0x1p33;
constexpr double kWorkPerPair = 32.0;
constexpr double kWorkPerEditCell = 4.0;

struct PlainSearch {
  std::size_t rows = 0;
  std::size_t queries = 0;
  bool against_itself = false;
  double work_per_pair = 0.0;
  std::function<double(std::size_t query, std::size_t row)> distance;
};

double edits_by_table(std::span<const std::uint32_t> first, std::span<const std::uint32_t> second,
                      EditMetric metric, Executor& executor) {
  constexpr std::size_t kLongText = 256;
  const std::size_t substitution = metric == EditMetric::indel ? 2 : 1;
  std::vector<std::size_t> line(second.size() + 1);
  std::iota(line.begin(), line.end(), std::size_t{0});
  for (const std::uint32_t letter : first) {
    if (first.size() + second.size() > kLongText) executor.poll();
    std::size_t diagonal = line[0]++;
    for (std::size_t end = 1; end < line.size(); ++end) {
      const std::size_t matched = diagonal + (letter == second[end - 1] ? 0 : substitution);
      diagonal = line[end];
      line[end] = std::min({matched, line[end] + 1, line[end - 1] + 1});
    }
  }
  return static_cast<double>(line.back());
}

void check_claim_shape(const PlainSearch& search, const SearchClaim& claim) {
  if (claim.reaches.size() != search.queries || claim.offsets.size() != search.queries + 1 ||
      claim.distances.size() != claim.rows.size() || claim.offsets.front() != 0 ||
      claim.offsets.back() != std::ssize(claim.rows) || !std::ranges::is_sorted(claim.offsets)) {
    fail("the matches do not form a list for each of the {} queries", search.queries);
  }
}

/// Returns the query's matches in ascending order.
std::vector<std::size_t> checked_matches(const PlainSearch& search, const SearchClaim& claim,
                                         std::size_t query) {
  std::vector<std::size_t> matches;
  const auto end = static_cast<std::size_t>(claim.offsets[query + 1]);
  for (auto at = static_cast<std::size_t>(claim.offsets[query]); at < end; ++at) {
    const auto row = static_cast<std::size_t>(claim.rows[at]);
    if (row >= search.rows || (search.against_itself && row == query)) {
      fail("query {} cannot match row {}", query, claim.rows[at]);
    }
    const double distance = search.distance(query, row);
    if (distance != claim.distances[at]) {
      fail("query {} is {} from row {}, not {}", query, distance, row, claim.distances[at]);
    }
    if (!(distance <= claim.reaches[query])) {
      fail("query {} matches row {}, which at {} is too far", query, row, distance);
    }
    matches.push_back(row);
  }
  std::ranges::sort(matches);
  if (const auto twice = std::ranges::adjacent_find(matches); twice != matches.end()) {
    fail("query {} matches row {} twice", query, *twice);
  }
  return matches;
}

void check_none_missed(const PlainSearch& search, const SearchClaim& claim, std::size_t query,
                       Executor& executor) {
  const std::vector<std::size_t> matches = checked_matches(search, claim, query);
  for (std::size_t row = 0; row < search.rows; ++row) {
    if (row % kLightBlock == 0) executor.poll();
    if (search.against_itself && row == query) continue;
    const double distance = search.distance(query, row);
    if (distance < claim.reaches[query] && !std::ranges::binary_search(matches, row)) {
      fail("query {} misses row {}, at a distance of {}", query, row, distance);
    }
  }
}

std::size_t check_search(const PlainSearch& search, const SearchClaim& claim, std::uint64_t seed,
                         Executor& executor) {
  constexpr std::size_t kQueriesPerTask = 64;
  check_claim_shape(search, claim);
  executor.stage("checking the matches");
  executor.for_each(search.queries, kQueriesPerTask,
                    [&](std::size_t query) { checked_matches(search, claim, query); });

  const double work = search.work_per_pair * static_cast<double>(search.rows + 1);
  const auto affordable = static_cast<std::size_t>(kSearchCheckWork / work);
  const std::size_t sample = std::min(search.queries, affordable + 1);
  executor.stage("looking for missed rows");
  executor.for_tracked_blocks(sample, 1, 1.0, [&](std::size_t index, std::size_t /*end*/) {
    const std::size_t query = Random(seed, index).stratified(index, sample, search.queries);
    check_none_missed(search, claim, query, executor);
  });
  return sample;
}

double mean_code_points(StringsView strings) {
  return static_cast<double>(strings.code_points.size()) / static_cast<double>(strings.size() + 1);
}

}  // namespace

std::size_t verify_search(const JoinItems& items, const std::optional<JoinItems>& queries,
                          const SearchClaim& claim, const JoinOptions& options) {
  const JoinItems& asking = queries ? *queries : items;
  if (asking.index() != items.index() || std::holds_alternative<SetsView>(items)) {
    fail("a search can be verified among points or among strings, with queries of the same kind");
  }
  Executor executor(options.run);
  if (const auto* strings = std::get_if<StringsView>(&items)) {
    const auto asked = std::get<StringsView>(asking);
    check_strings(*strings, "strings");
    check_strings(asked, "queries");
    const double cells = mean_code_points(*strings) * mean_code_points(asked);
    const PlainSearch plain{
        strings->size(), asked.size(), !queries, kWorkPerPair + kWorkPerEditCell * cells,
        [&](std::size_t query, std::size_t row) {
          return edits_by_table(asked[query], (*strings)[row], options.edit_metric, executor);
        }};
    return check_search(plain, claim, options.run.seed, executor);
  }
  const neighbors::Space space(std::get<PointsView>(items),
                               queries ? std::optional(std::get<PointsView>(asking)) : std::nullopt,
                               options.metric, executor);
  const Rows& asked = queries ? space.queries() : space.points();
  const PlainSearch plain{space.points().count, asked.count, !queries,
                          kWorkPerPair + static_cast<double>(space.columns()),
                          [&](std::size_t query, std::size_t row) {
                            return space.distance(kernels::row_key(
                                space.norm(), asked, query, space.points(), static_cast<Id>(row)));
                          }};
  return check_search(plain, claim, options.run.seed, executor);
}

}  // namespace lowdist
