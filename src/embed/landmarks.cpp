#include "embed/landmarks.h"

#include <algorithm>

#include "core/random.h"
#include "lowdist/farthest_first.h"

namespace lowdist::embed {

std::vector<Id> choose_landmarks(PointsView points, std::size_t count, Metric metric,
                                 const RunOptions& run) {
  constexpr std::size_t kSamplePerLandmark = 64;
  const std::size_t size = std::min(points.rows(), kSamplePerLandmark * count);
  const Rows rows(points);
  Random random(run.seed, 0);
  std::vector<Id> sampled(size);
  std::vector<double> sample(size * rows.dims);
  for (std::size_t index = 0; index < size; ++index) {
    sampled[index] = static_cast<Id>(random.stratified(index, size, rows.count));
    rows.read(sampled[index], &sample[index * rows.dims]);
  }
  const FarthestFirst picks = farthest_first({sample.data(), size, rows.dims},
                                             static_cast<std::int64_t>(std::min(count, size)),
                                             {.metric = metric, .run = run});
  std::vector<Id> landmarks(picks.rows.size());
  std::ranges::transform(picks.rows, landmarks.begin(), [&](auto pick) { return sampled[pick]; });
  return landmarks;
}

std::vector<double> landmark_keys(const Rows& from, std::span<const Id> landmarks,
                                  const PackedSets& sets, Executor& executor) {
  const std::size_t count = sets.sets().size();
  std::vector<double> keys(count * landmarks.size());
  if (keys.empty()) return keys;
  executor.stage("measuring landmarks");
  const std::size_t block = block_for(divide_up(sets.rows().count * from.dims, 8 * count));
  executor.for_tracked_blocks(keys.size(), block, 1.0, [&](std::size_t begin, std::size_t end) {
    for (std::size_t cell = begin; cell < end; ++cell) {
      keys[cell] = sets.nearest(from, landmarks[cell % landmarks.size()], cell / landmarks.size());
    }
  });
  return keys;
}

}  // namespace lowdist::embed
