#pragma once

#include <nanobind/stl/optional.h>

#include "fields.h"

namespace lowdist::bindings {

/// These two read a `_tree.Method`.
inline TreeMethod tree_method(nb::handle method) {
  return parse_tree_method(field<std::string_view>(method, "name"));
}

inline std::optional<double> exact_above(nb::handle method) {
  return field<std::optional<double>>(method, "exact_above");
}

}  // namespace lowdist::bindings
