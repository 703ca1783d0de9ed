#include <algorithm>

#include "centers/ruler.h"
#include "lowdist/farthest_first.h"

namespace lowdist {
namespace {

using verification::Ruler;

/// No row is beyond a radius, and each pick is at the radius before it. Returns the row's distance
/// from the picks, or any that is below the cost.
double check_row(const FarthestFirst& result, const Ruler& ruler, std::size_t row,
                 std::size_t own_place) {
  const auto start = static_cast<std::size_t>(result.start_count);
  const bool is_later_pick = own_place >= start && own_place < result.rows.size();
  double nearest = kInfinity;
  for (std::size_t place = 0; place < result.rows.size(); ++place) {
    nearest = std::min(nearest, ruler(row, result.rows[place]));
    const double radius = result.radii[place];
    if (place + 1 >= start && nearest > radius + ruler.tolerance().around(radius)) {
      fail("row {} is {} from the first {} picks, beyond their radius {}", row, nearest, place + 1,
           radius);
    }
    if (is_later_pick && place + 1 == own_place && !ruler.tolerance().equal(radius, nearest)) {
      fail("pick {}, row {}, is {} from the picks before it, but their radius is {}", own_place,
           row, nearest, radius);
    }
    if ((!is_later_pick || place >= own_place) &&
        nearest < result.cost - ruler.tolerance().around(result.cost))
      break;
  }
  return nearest;
}

void check_shape(const FarthestFirst& result) {
  const std::size_t count = result.rows.size();
  if (count == 0 || result.radii.size() != count)
    fail("there are {} picks and {} radii", count, result.radii.size());
  if (result.start_count < 1 || static_cast<std::size_t>(result.start_count) > count) {
    fail("{} of the {} picks are said to be the start", result.start_count, count);
  }
  for (std::size_t place = 1; place < count; ++place) {
    const bool in_start = place < static_cast<std::size_t>(result.start_count);
    if (in_start ? result.radii[place] != result.radii[0]
                 : !(result.radii[place] <= result.radii[place - 1])) {
      fail("radius {} is {}, after {}", place, result.radii[place], result.radii[place - 1]);
    }
  }
  if (result.cost != result.radii.back())
    fail("the cost {} is not the last radius {}", result.cost, result.radii.back());
}

}  // namespace

void verify(const FarthestFirst& result, PointsView points, const VerifyOptions& options) {
  Executor executor(options.run);
  const Ruler ruler(points, result.metric, options, executor);
  check_shape(result);
  verification::check_rows(result.rows, points.rows(), "picks");
  verification::check_ratio(result);
  if (result.lower_bound > result.cost / (result.metric == Metric::cosine ? 4.0 : 2.0)) {
    fail("a radius of {} does not prove the bound {}", result.cost, result.lower_bound);
  }
  std::vector<std::size_t> places(points.rows(), result.rows.size());
  for (std::size_t place = 0; place < result.rows.size(); ++place)
    places[result.rows[place]] = place;

  bool attained = false;
  executor.stage("checking the radii");
  executor.for_tracked_blocks(
      points.rows(), block_for(points.columns() * result.rows.size() / 16 + 1), 1.0,
      [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) {
          if (ruler.tolerance().equal(result.cost, check_row(result, ruler, row, places[row])))
            store_shared(attained, true);
        }
      });
  if (!attained) fail("no row is as far from the picks as the cost {}", result.cost);
}

}  // namespace lowdist
