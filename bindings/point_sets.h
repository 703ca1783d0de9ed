#pragma once

#include "fields.h"
#include "lowdist/point_sets.h"

namespace lowdist::bindings {

/// Borrows the arrays of a `_point_sets.PointSets`. None is converted.
inline PointSetsView to_point_sets(nb::handle sets) {
  return {to_points(nb::cast<PointsArray>(sets.attr("points"), false)),
          borrowed<std::int64_t>(sets.attr("offsets")), borrowed<double>(sets.attr("masses"))};
}

}  // namespace lowdist::bindings
