#pragma once

#include "fields.h"
#include "lowdist/matrix.h"
#include "sparse.h"

namespace lowdist::bindings {

/// Borrows the arrays of a `_matrix.Matrix`.
inline DataMatrix to_matrix(nb::handle matrix) {
  const nb::object stored = matrix.attr("stored");
  const DataMatrix view =
      field<bool>(matrix, "by_columns")
          ? DataMatrix::by_columns(to_points(nb::cast<PointsArray>(stored)))
          : with_rows(stored, [](const auto& rows) { return DataMatrix(rows); });
  return view.with_intercept(field<bool>(matrix, "intercept"));
}

}  // namespace lowdist::bindings
