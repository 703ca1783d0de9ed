#include <array>
#include <numeric>

#include "core/fail.h"
#include "core/point_sets.h"
#include "embed/landmarks.h"
#include "embed/vectors.h"
#include "neighbors/space.h"

namespace lowdist::embed {
namespace {

neighbors::Space space_of(const PointSetsView& sets, std::optional<PointsView> landmarks,
                          Metric metric, Executor& executor) {
  if (metric == Metric::cosine) {
    fail(
        "cosine distance breaks the triangle inequality, so landmarks do not bound it. "
        "Scale the rows to length 1 and use Euclidean distance");
  }
  check_point_sets(sets, "sets", executor);
  if (sets.size() == 0) fail("there are no sets");
  return {sets.points, landmarks, metric, executor, {"the sets' joined rows", "landmarks"}};
}

}  // namespace

std::vector<std::int64_t> spread_landmarks(const PointSetsView& sets, std::size_t count,
                                           Metric metric, const RunOptions& run) {
  if (count < 1 || count > kMaxRows) {
    fail("there must be from 1 to {} landmarks, but {} were asked for", kMaxRows, count);
  }
  Executor executor(run);
  space_of(sets, std::nullopt, metric, executor);
  const std::vector<Id> rows = choose_landmarks(sets.points, count, metric, run);
  return {rows.begin(), rows.end()};
}

Embedding hausdorff(const PointSetsView& sets, PointsView landmarks, Metric metric,
                    const RunOptions& run) {
  Executor executor(run);
  const neighbors::Space space = space_of(sets, landmarks, metric, executor);
  const std::size_t count = landmarks.rows();
  if (count == 0) fail("landmarks has no rows");
  check_size(static_cast<double>(sets.size() * count), "Use fewer landmarks");
  std::vector<Id> all(count);
  std::iota(all.begin(), all.end(), 0);
  const std::vector<double> keys =
      landmark_keys(space.queries(), all, {sets, space.points(), space.norm(), executor}, executor);

  const std::array<std::int64_t, 2> offsets{0, static_cast<std::int64_t>(count)};
  const PackedSets cover({landmarks, offsets}, space.queries(), space.norm(), executor);
  Embedding embedding = dense_vectors(Metric::chebyshev, sets.size(), count);
  executor.for_each(sets.size(), block_for(count), [&](std::size_t set) {
    double largest = 0.0;
    for (std::size_t cell = set * count; cell < (set + 1) * count; ++cell) {
      largest = std::max(largest, embedding.values[cell] = space.distance(keys[cell]));
    }
    double key = 0.0;
    const std::size_t end = sets.first_row(set + 1);
    for (std::size_t row = sets.first_row(set); row < end; row += kLightBlock) {
      executor.poll();
      key = cover.farthest({space.points(), row, std::min(row + kLightBlock, end), 1, 0}, key,
                           kInfinity);
    }
    const double radius = space.distance(key);
    // Near antipodes, an arc is only as precise as the square root of its chord's rounding.
    const double rounding = metric == Metric::haversine
                                ? 0x1p-23 * kEarthRadiusKm
                                : rounding_share(space.columns()) * (largest + 2.0 * radius);
    embedding.lower_slack[set] = rounding;
    embedding.upper_slack[set] = 2.0 * radius + rounding;
  });
  return embedding;
}

}  // namespace lowdist::embed
