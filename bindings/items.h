#pragma once

#include "convert.h"
#include "lowdist/sets.h"

namespace lowdist::bindings {

/// Borrows an array of points, or the arrays of a `_sets.Sets`. Neither is converted.
inline Items to_items(nb::handle items) {
  if (!nb::isinstance<nb::tuple>(items)) return to_points(nb::cast<PointsArray>(items, false));
  const auto integers = [&](std::size_t index) {
    using Array = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
    const auto array = nb::cast<Array>(items[index], false);
    return std::span(array.data(), array.size());
  };
  return SetsView{integers(0), integers(1)};
}

}  // namespace lowdist::bindings
