#include "lowdist/hausdorff.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "embed/early_break.h"
#include "neighbors/distinct.h"

namespace lowdist {
namespace {

using embed::Gap;
using embed::keep_widest;

/// Fewer values than this are done before a second thread would wake.
constexpr std::size_t kSmallInput = 8192;
constexpr std::size_t kFewColumns = 5;

struct Directed {
  Gap gap;
  double distance = -1.0;
  double pair_distance = -1.0;
};

/// From the space's queries to its points. If the largest gap is asked for and does not beat `bar`,
/// the distance is negative.
Directed by_index(const neighbors::Space& space, const Gap& bar, const HausdorffOptions& options,
                  Executor& executor) {
  const neighbors::DistinctRows distinct(space.points(), executor);
  const auto index = neighbors::build_index(space, distinct.originals(), 1, options.run, executor);
  const std::size_t guests = index->guests();
  const double position = static_cast<double>(guests - 1) * (options.percentile / 100.0);
  const double fraction = position - std::floor(position);
  const std::size_t count = guests - static_cast<std::size_t>(position);
  // A bar that many gaps pass saves less than the index's own lists do.
  std::vector<Gap> gaps = count <= 1 + guests / 256
                              ? embed::widest_gaps(*index, {}, count, bar, executor)
                              : embed::all_gaps(*index, executor);
  if (gaps.empty()) return {};
  keep_widest(gaps, count);
  const double below = space.distance(gaps.back().key);
  if (fraction > 0.0) keep_widest(gaps, count - 1);
  const double above = space.distance(gaps.back().key);
  return {gaps.back(), std::lerp(below, above, fraction), above};
}

/// The same, where `queries` are the space's as they were given.
Directed directed(const neighbors::Space& space, PointsView queries, const Gap& bar,
                  const HausdorffOptions& options, Executor& executor) {
  if (options.percentile < 100.0) return by_index(space, bar, options, executor);
  if (options.run.search == Search::automatic && space.columns() > kFewColumns) {
    if (Gap widest = bar; embed::raise_by_sampling(space, widest, options.run.seed, executor)) {
      if (!(widest < bar)) return {};
      return {widest, space.distance(widest.key), space.distance(widest.key)};
    }
  }
  // Only a percentile counts a query's copies.
  const neighbors::DistinctRows distinct(space.queries(), executor);
  const std::span<const Id> rows = distinct.originals();
  if (2 * rows.size() > queries.rows()) return by_index(space, bar, options, executor);
  const Buffer<double> values = Rows(queries).gather(rows);
  const auto fewer = space.with_queries({values.data(), rows.size(), queries.columns()}, executor);
  Directed found = by_index(fewer ? *fewer : space, bar, options, executor);
  if (fewer && found.distance >= 0.0) found.gap.row = rows[found.gap.row];
  return found;
}

/// In few dimensions, ordering the points is most of the work. One index of both sets orders each
/// point once, and puts most of them next to a point of the other set.
Hausdorff both_at_once(PointsView a, PointsView b, const HausdorffOptions& options,
                       Executor& executor) {
  const neighbors::Space checked(b, a, options.metric, executor, {"B", "A"});
  const std::size_t rows = a.rows() + b.rows();
  Buffer<double> joined(rows * a.columns());
  Buffer<Id> all(rows);
  executor.for_each(rows, kLightBlock, [&, first = Rows(a), second = Rows(b)](std::size_t row) {
    const bool in_a = row < first.count;
    (in_a ? first : second).read(in_a ? row : row - first.count, &joined[row * first.dims]);
    all[row] = static_cast<Id>(row);
  });
  const neighbors::Space space({joined.data(), rows, a.columns()}, std::nullopt, options.metric,
                               executor);
  const auto index = neighbors::build_index(space, all, 1, options.run, executor);
  Buffer<Id> sides(rows);
  for (Id point = 0; point < rows; ++point) sides[point] = index->row(point) < a.rows() ? 0 : 1;
  index->set_labels(sides, executor);

  const Gap gap = embed::widest_gaps(*index, sides, 1, {}, executor).front();
  const double distance = space.distance(gap.key);
  const auto [a_row, joined_row] = std::minmax(gap.row, gap.partner);
  return {distance, a_row, joined_row - static_cast<std::int64_t>(a.rows()), gap.row != a_row,
          distance};
}

}  // namespace

Hausdorff hausdorff(PointsView a, PointsView b, const HausdorffOptions& options) {
  if (!(options.percentile >= 0.0 && options.percentile <= 100.0)) {
    fail("percentile must be from 0 to 100, but it is {}", options.percentile);
  }
  if (a.rows() == 0) fail("A has no rows");
  Executor executor(options.run);
  if ((a.rows() + b.rows()) * a.columns() < kSmallInput) executor.use_one_thread();
  if (!options.directed && options.percentile == 100.0 && a.columns() <= kFewColumns &&
      options.metric != Metric::hamming && a.rows() + b.rows() <= kMaxRows) {
    return both_at_once(a, b, options, executor);
  }
  const Directed from_a =
      directed({b, a, options.metric, executor, {"B", "A"}}, a, {}, options, executor);
  if (!options.directed) {
    // Both spaces hold the same values, so their keys have one scale.
    const Gap bar = options.percentile == 100.0 ? Gap{from_a.gap.key} : Gap{};
    const Directed from_b =
        directed({a, b, options.metric, executor, {"A", "B"}}, b, bar, options, executor);
    if (from_b.distance > from_a.distance) {
      return {from_b.distance, from_b.gap.partner, from_b.gap.row, true, from_b.pair_distance};
    }
  }
  return {from_a.distance, from_a.gap.row, from_a.gap.partner, false, from_a.pair_distance};
}

}  // namespace lowdist
