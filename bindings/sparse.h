#pragma once

#include "fields.h"
#include "lowdist/sparse.h"

namespace lowdist::bindings {

/// Borrows the arrays of an `_sparse.SparseRows`.
inline SparseView to_sparse(nb::handle rows) {
  const auto offsets = array_field<IntegerArray>(rows, "offsets");
  const auto indices = array_field<IntegerArray>(rows, "indices");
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
