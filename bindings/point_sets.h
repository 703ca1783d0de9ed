#pragma once

#include "convert.h"
#include "lowdist/point_sets.h"

namespace lowdist::bindings {

/// Borrows the arrays of a `_point_sets.PointSets`. None is converted.
inline PointSetsView to_point_sets(nb::handle sets) {
  using Offsets = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const auto offsets = nb::cast<Offsets>(sets.attr("offsets"), false);
  const auto masses = nb::cast<DoubleArray>(sets.attr("masses"), false);
  return {to_points(nb::cast<PointsArray>(sets.attr("points"), false)),
          {offsets.data(), offsets.size()},
          {masses.data(), masses.size()}};
}

}  // namespace lowdist::bindings
