#include "embed/landmarks.h"

#include <algorithm>

#include "core/random.h"

namespace lowdist::embed {

std::vector<Id> choose_landmarks(PointsView points, std::size_t count, Metric /*metric*/,
                                 const RunOptions& run) {
  Random random(run.seed, 0);
  std::vector<Id> landmarks(std::min(points.rows(), count));
  for (std::size_t index = 0; index < landmarks.size(); ++index) {
    landmarks[index] = static_cast<Id>(random.stratified(index, landmarks.size(), points.rows()));
  }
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
