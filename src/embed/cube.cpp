#include "embed/cube.h"

#include <algorithm>

#include "core/fail.h"
#include "core/point_sets.h"

namespace lowdist::embed {

Cube bounding_cube(const PointSetsView& sets, const RunOptions& run) {
  Executor executor(run);
  check_point_sets(sets, "sets", executor);
  if (sets.size() == 0) fail("there are no sets");
  Cube cube{std::vector(sets.points.columns(), kInfinity), 0.0};
  std::vector<double> high(cube.low.size(), -kInfinity);
  for (std::size_t row = 0; row < sets.points.rows(); ++row) {
    if (row % block_for(high.size()) == 0) executor.poll();
    for (std::size_t column = 0; column < high.size(); ++column) {
      cube.low[column] = std::min(cube.low[column], sets.points(row, column));
      high[column] = std::max(high[column], sets.points(row, column));
    }
  }
  for (std::size_t column = 0; column < high.size(); ++column) {
    cube.width = std::max(cube.width, high[column] - cube.low[column]);
  }
  if (cube.width == 0.0) cube.width = 1.0;
  return cube;
}

void check_sets_in(const Cube& cube, const PointSetsView& sets, Executor& executor) {
  check_point_sets(sets, "sets", executor);
  if (!(cube.width >= 1e-250 && cube.width <= 1e250)) {
    fail("the box must be from 1e-250 to 1e250 wide, but it is {}. Scale the data", cube.width);
  }
  if (sets.size() > 0 && sets.points.columns() != cube.low.size()) {
    fail("the sets have {} columns, but the box has {}", sets.points.columns(), cube.low.size());
  }
  for (std::size_t set = 0; set < sets.size(); ++set) {
    executor.poll();
    const PointsView points = sets[set];
    for (std::size_t row = 0; row < points.rows(); ++row) {
      for (std::size_t column = 0; column < points.columns(); ++column) {
        const double offset = points(row, column) - cube.low[column];
        if (offset >= 0.0 && offset <= cube.width) continue;
        fail(
            "sets[{}], row {}, column {}: {} is outside the box, from {} to {}. Embed all sets "
            "with a box that holds them",
            set, row, column, points(row, column), cube.low[column], cube.low[column] + cube.width);
      }
    }
  }
}

}  // namespace lowdist::embed
