#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "core/plain_distance.h"
#include "lowdist/hausdorff.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

/// The nearest distances of one direction.
struct Direction {
  std::vector<double> gaps;
  double percentile = 0.0;
  double next_rank = 0.0;  ///< The least gap whose rank is not below the percentile.
};

Direction measure(PointsView from, PointsView to, const HausdorffOptions& options, bool brute,
                  Executor& executor) {
  std::vector<double> gaps(from.rows(), kInfinity);
  if (brute) {
    const verification::PlainDistances distance(from, to, options.metric);
    executor.for_each(from.rows(), block_for(to.rows() * to.columns()), [&](std::size_t row) {
      for (std::size_t other = 0; other < to.rows(); ++other) {
        gaps[row] = std::min(gaps[row], distance(row, other));
      }
    });
  } else {
    gaps = knn(to, from, 1, {options.metric, options.run}).distances;
  }
  std::vector<double> sorted = gaps;
  std::ranges::sort(sorted);
  const double position = static_cast<double>(gaps.size() - 1) * (options.percentile / 100.0);
  const double below = sorted[static_cast<std::size_t>(position)];
  const double above = sorted[static_cast<std::size_t>(std::ceil(position))];
  return {std::move(gaps), below + (above - below) * (position - std::floor(position)), above};
}

}  // namespace

void verify(const Hausdorff& result, PointsView a, PointsView b, const HausdorffOptions& options,
            bool brute) {
  Executor executor(options.run);
  const neighbors::Space checked(a, b, options.metric, executor, {"A", "B"});
  const auto a_row = static_cast<std::size_t>(result.a_row);
  const auto b_row = static_cast<std::size_t>(result.b_row);
  if (a_row >= a.rows() || b_row >= b.rows()) {
    fail("the pair is rows {} and {}, but A has {} rows and B has {}", result.a_row, result.b_row,
         a.rows(), b.rows());
  }
  if (!(options.percentile >= 0.0 && options.percentile <= 100.0)) {
    fail("the percentile is {}, which is not from 0 to 100", options.percentile);
  }
  if (result.from_b && options.directed) fail("a directed distance cannot start from B");

  const Direction from_a = measure(a, b, options, brute, executor);
  const Direction from_b = options.directed ? Direction{} : measure(b, a, options, brute, executor);
  const Direction& attaining = result.from_b ? from_b : from_a;
  // A percentile takes on the rounding of the rank above it.
  const verification::Tolerance tolerance(options.metric);
  const double rounding = tolerance.around(std::max(from_a.next_rank, from_b.next_rank));
  const auto require = [&](std::string_view what, double claimed, double found) {
    if (!tolerance.equal(claimed, found) && !(std::abs(claimed - found) <= rounding)) {
      fail("{} is {}, but the result says {}", what, found, claimed);
    }
  };
  require("the Hausdorff distance", result.distance,
          std::max(from_a.percentile, from_b.percentile));
  require("the distance in the pair's direction", result.distance, attaining.percentile);
  require("the distance at the pair's rank", result.pair_distance, attaining.next_rank);
  require("the distance between the pair", result.pair_distance,
          verification::PlainDistances(a, b, options.metric)(a_row, b_row));
  require("the attaining row's nearest distance", result.pair_distance,
          attaining.gaps[result.from_b ? b_row : a_row]);
}

}  // namespace lowdist
