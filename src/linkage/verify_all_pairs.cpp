// Verification in plain loops, from the metrics' definitions.
#include <algorithm>
#include <vector>

#include "linkage/merges.h"
#include "linkage/tree_checks.h"

namespace lowdist::verification {
namespace {

/// The rows in an order in which two merge at the greatest of the heights between them.
struct DendrogramOrder {
  explicit DendrogramOrder(const SpanningTree& tree) {
    const std::size_t count = tree.rows();
    std::vector<Id> heads(count);
    for (Id row = 0; row < count; ++row) heads[row] = row;
    std::vector<Id> tails = heads;
    std::vector<Id> next(count, kNoId);
    std::vector<double> height_to_next(count);
    UnionFind sets(count);
    replay_merges(tree, count - 1, sets, [&](std::size_t rank, Id first, Id second, Id root) {
      next[tails[first]] = heads[second];
      height_to_next[tails[first]] = tree.weights[rank];
      heads[root] = heads[first];
      tails[root] = tails[second];
    });
    for (Id row = heads[sets.find(0)]; row != kNoId; row = next[row]) {
      rows.push_back(row);
      heights.push_back(height_to_next[row]);
    }
  }

  std::vector<Id> rows;
  std::vector<double> heights;
};

}  // namespace

void check_all_pairs(const SpanningTree& tree, PointsView points, double factor,
                     Executor& executor) {
  const PlainDistances distance(points, tree.metric);
  const std::size_t count = points.rows();
  const std::vector<double>& cores = tree.core_distances;
  const std::size_t block = block_for(count * points.columns());
  const auto for_rows = [&](std::size_t rows, const auto& function) {
    executor.for_tracked_blocks(rows, block, 1.0, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) function(row);
    });
  };

  executor.stage("checking core distances");
  for_rows(cores.size(), [&](std::size_t row) {
    std::vector<double> distances(count);
    for (std::size_t other = 0; other < count; ++other) distances[other] = distance(row, other);
    const auto core = distances.begin() + tree.min_samples - 1;
    std::nth_element(distances.begin(), core, distances.end());
    check_core(tree, row, *core);
  });

  executor.stage("checking all pairs");
  for (std::size_t rank = 0; rank + 1 < count; ++rank) {
    check_weight(tree, rank, distance(tree.edges[rank].from, tree.edges[rank].to));
  }
  const DendrogramOrder order(tree);
  const Tolerance tolerance(tree.metric);
  for_rows(count, [&](std::size_t place) {
    const Id row = order.rows[place];
    double height = 0.0;
    for (std::size_t later = place + 1; later < count; ++later) {
      const Id other = order.rows[later];
      height = std::max(height, order.heights[later - 1]);
      double weight = distance(row, other);
      if (!cores.empty()) weight = std::max({weight, cores[row], cores[other]});
      if (height > tree.exact_above && weight < (height - tolerance.around(height)) / factor)
        reject_pair(row, other, weight, height);
    }
  });
}

}  // namespace lowdist::verification
