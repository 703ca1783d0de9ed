#pragma once

#include "fields.h"
#include "lowdist/sets.h"

namespace lowdist::bindings {

/// Borrows an array of points, or the arrays of a `_sets.Sets`. Neither is converted.
inline Items to_items(nb::handle items) {
  if (!nb::isinstance<nb::tuple>(items)) return to_points(nb::cast<PointsArray>(items, false));
  return SetsView{borrowed<std::int64_t>(items[0]), borrowed<std::int64_t>(items[1])};
}

}  // namespace lowdist::bindings
