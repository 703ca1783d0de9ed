// Verification in plain loops, from the metrics' definitions.
#include <algorithm>
#include <numbers>
#include <vector>

#include "linkage/merges.h"
#include "linkage/tree_checks.h"

namespace lowdist::verification {
namespace {

// On x86 its range holds the square of any double.
using Wide = long double;

class PlainDistances {
 public:
  PlainDistances(PointsView points, Metric metric)
      : points_(points), metric_(metric), lengths_(points.rows(), 1.0L) {
    for (std::size_t row = 0; metric == Metric::cosine && row < points.rows(); ++row) {
      Wide squares = 0.0L;
      for (std::size_t dim = 0; dim < points.columns(); ++dim) squares += square(points(row, dim));
      lengths_[row] = std::sqrt(squares);
    }
  }

  double operator()(std::size_t first, std::size_t second) const {
    if (metric_ == Metric::haversine) return great_circle(first, second);
    Wide total = 0.0L;
    for (std::size_t dim = 0; dim < points_.columns(); ++dim) {
      const Wide x = points_(first, dim);
      const Wide y = points_(second, dim);
      if (metric_ == Metric::euclidean) total += square(x - y);
      if (metric_ == Metric::manhattan) total += std::abs(x - y);
      if (metric_ == Metric::chebyshev) total = std::max(total, std::abs(x - y));
      if (metric_ == Metric::cosine)
        total += square(x / lengths_[first] - y / lengths_[second]) / 2;
      if (metric_ == Metric::hamming) total += x != y ? 1 : 0;
    }
    if (metric_ == Metric::euclidean) total = std::sqrt(total);
    if (metric_ == Metric::hamming) total /= points_.columns();
    return static_cast<double>(total);
  }

 private:
  static Wide square(Wide value) { return value * value; }

  [[nodiscard]] double great_circle(std::size_t first, std::size_t second) const {
    constexpr double kRadians = std::numbers::pi / 180.0;
    const auto haversine = [&](std::size_t column) {
      return std::pow(std::sin((points_(first, column) - points_(second, column)) * kRadians / 2),
                      2);
    };
    const double rings =
        std::cos(points_(first, 0) * kRadians) * std::cos(points_(second, 0) * kRadians);
    const double half_chord = std::sqrt(haversine(0) + rings * haversine(1));
    return 2.0 * kEarthRadiusKm * std::asin(std::min(half_chord, 1.0));
  }

  PointsView points_;
  Metric metric_;
  std::vector<Wide> lengths_;
};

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
      if (weight < (height - tolerance.around(height)) / factor)
        reject_pair(row, other, weight, height);
    }
  });
}

}  // namespace lowdist::verification
