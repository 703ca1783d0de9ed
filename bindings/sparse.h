#pragma once

#include "convert.h"
#include "lowdist/sparse.h"

namespace lowdist::bindings {

/// Borrows the arrays of an `_sparse.SparseRows`.
inline SparseView to_sparse(nb::handle rows) {
  using Integers = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const auto offsets = array_field<Integers>(rows, "offsets");
  const auto indices = array_field<Integers>(rows, "indices");
  const PointsView values = to_points(array_field<PointsArray>(rows, "values"));
  if (values.rows() != indices.size())
    throw Error("X has more column numbers than values, or fewer");
  return values.visit([&](const auto* data) {
    return SparseView({offsets.data(), offsets.size()}, {indices.data(), indices.size()}, data,
                      nb::cast<std::size_t>(rows.attr("shape")[1]));
  });
}

/// Calls `function` with a view of what `_sparse.as_rows` returned.
template <class Function>
decltype(auto) with_rows(nb::handle rows, const Function& function) {
  if (nb::hasattr(rows, "offsets")) return function(to_sparse(rows));
  return function(to_points(nb::cast<PointsArray>(rows)));
}

}  // namespace lowdist::bindings
