#include "lowdist/dimension.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "kernels/distance.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"
#include "reduce/sample.h"

namespace lowdist {
namespace {

using neighbors::Space;

/// Rows whose neighbours are measured. With 20 each, the estimate is then good to about 1%.
constexpr std::size_t kQueries = 2000;
constexpr std::size_t kBallCentres = 8;
/// The most rows of a ball that are covered.
constexpr std::size_t kBallSample = 1024;

/// A key is this power of a length.
double key_power(const Space& space) { return space.norm() == Norm::l2 ? 2 : 1; }

std::vector<Id> sample_rows(std::span<const Id> rows, std::size_t size, Random random) {
  std::vector<Id> sample = reduce::sample_of(rows.size(), size, random);
  for (Id& position : sample) position = rows[position];
  return sample;
}

/// The mean logarithm of the last key over each earlier one. A key of 0 is the query itself.
double log_growth(std::span<const neighbors::Neighbor> list) {
  double sum = 0.0;
  double count = 0.0;
  for (const neighbors::Neighbor& neighbor : list.first(list.size() - 1)) {
    if (neighbor.key == 0) continue;
    sum += std::log(list.back().key) - std::log(neighbor.key);
    ++count;
  }
  return sum / std::max(count, 1.0);
}

struct Ball {
  std::vector<Id> rows;
  double key;  ///< Of its radius.
  bool is_sample;
};

/// The balls that hold all the rows, the nearest quarter, the nearest sixteenth and so on.
void add_balls_around(Id centre, const Space& space, std::span<const Id> rows, Random random,
                      std::vector<Ball>& balls, Executor& executor) {
  std::vector<double> keys(rows.size());
  executor.for_blocks(rows.size(), block_for(space.points().dims), [&](auto begin, auto end) {
    kernels::row_keys(space.norm(), space.points(), centre, space.points(),
                      rows.subspan(begin, end - begin), &keys[begin]);
  });
  std::vector<Id> inside(rows.size());
  std::iota(inside.begin(), inside.end(), 0);
  for (std::size_t size = rows.size(); size > 1; size /= 4) {
    std::vector<double> ranked(inside.size());
    std::transform(inside.begin(), inside.end(), ranked.begin(), [&](Id id) { return keys[id]; });
    std::nth_element(ranked.begin(), ranked.begin() + size - 1, ranked.end());
    const double radius = ranked[size - 1];
    std::erase_if(inside, [&](Id position) { return keys[position] > radius; });
    std::vector<Id> sample = sample_rows(inside, kBallSample, random);
    for (Id& position : sample) position = rows[position];
    balls.push_back({std::move(sample), radius, inside.size() > kBallSample});
    executor.poll();
  }
}

/// Greedily takes the row whose ball of half the radius holds the most uncovered rows.
std::size_t cover_size(const Ball& ball, const Space& space, Executor& executor) {
  using Set = std::bitset<kBallSample>;
  const double half = ball.key / std::exp2(key_power(space));
  const std::span<const Id> rows = ball.rows;
  std::vector<Set> within(rows.size());
  std::vector<double> keys(rows.size());
  // Tiles of rows stay in the cache.
  constexpr std::size_t kTile = 64;
  for (std::size_t first = 0; first < rows.size(); first += kTile) {
    for (std::size_t row = first; row < rows.size(); ++row) {
      const auto others = rows.subspan(first, std::min(kTile, row + 1 - first));
      kernels::row_keys(space.norm(), space.points(), rows[row], space.points(), others,
                        keys.data());
      for (std::size_t index = 0; index < others.size(); ++index) {
        if (keys[index] <= half) within[row][first + index] = within[first + index][row] = true;
      }
      if (row % 16 == 0) executor.poll();
    }
  }
  // Gains only fall, so a row is counted again only when its old gain is the largest.
  std::vector<std::size_t> gains(rows.size(), kBallSample);
  std::size_t size = 0;
  for (Set covered; covered.count() < rows.size();) {
    const auto best = std::max_element(gains.begin(), gains.end());
    const Set& set = within[best - gains.begin()];
    const std::size_t gain = (set & ~covered).count();
    if (std::exchange(*best, gain) != gain) continue;
    covered |= set;
    ++size;
  }
  return size;
}

}  // namespace

double intrinsic_dimension(PointsView points, std::int64_t k, const DimensionOptions& options) {
  if (k < 2) fail("k must be at least 2, but it is {}", k);
  Executor executor(options.run);
  std::vector<Id> originals;
  {
    const Space alone(points, std::nullopt, options.metric, executor);
    const neighbors::DistinctRows distinct(alone.points(), executor);
    originals.assign(distinct.originals().begin(), distinct.originals().end());
  }
  if (originals.size() <= 2) return static_cast<double>(originals.size() - 1);

  const reduce::OwnedPoints queries(points,
                                    sample_rows(originals, kQueries, {options.run.seed, 0}));
  const Space space(points, queries.view(), options.metric, executor);
  const std::size_t length = std::min(static_cast<std::size_t>(k) + 1, originals.size());
  const auto index = neighbors::build_index(space, originals, length, options.run, executor);
  std::vector<double> growths(queries.view().rows());
  executor.stage("finding neighbours");
  index->nearest(
      {.guests = true, .length = length, .proven = length},
      [&](const neighbors::NeighborList& list) {
        growths[index->row(list.query)] = log_growth(list.neighbors.first(length));
      },
      executor);
  // The reciprocal of the mean is less biased than the mean of the reciprocals.
  const double mean =
      std::accumulate(growths.begin(), growths.end(), 0.0) / static_cast<double>(growths.size());
  const auto columns = static_cast<double>(points.columns());
  return mean * columns > key_power(space) ? key_power(space) / mean : columns;
}

DoublingDimension doubling_dimension(PointsView points, const DimensionOptions& options) {
  Executor executor(options.run);
  const Space space(points, std::nullopt, options.metric, executor);
  const neighbors::DistinctRows distinct(space.points(), executor);
  std::vector<Ball> balls;
  for (const Id centre : sample_rows(distinct.originals(), kBallCentres, {options.run.seed, 0})) {
    add_balls_around(centre, space, distinct.originals(), {options.run.seed, centre + 1ULL}, balls,
                     executor);
  }
  executor.stage("covering balls");
  std::vector<std::size_t> sizes(balls.size());
  executor.for_tracked_blocks(balls.size(), 1, 1.0, [&](std::size_t ball, std::size_t) {
    sizes[ball] = cover_size(balls[ball], space, executor);
  });
  DoublingDimension result;
  for (std::size_t ball = 0; ball < balls.size(); ++ball) {
    result.value = std::max(result.value, std::log2(static_cast<double>(sizes[ball])));
    result.saturated |= balls[ball].is_sample && 2 * sizes[ball] > kBallSample;
  }
  return result;
}

}  // namespace lowdist
