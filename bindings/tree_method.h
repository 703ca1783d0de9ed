#pragma once

#include <nanobind/stl/optional.h>

#include "convert.h"

namespace lowdist::bindings {

/// These two read a `_tree.Method`.
inline TreeMethod tree_method(nb::handle method) {
  return parse_tree_method(nb::cast<std::string_view>(method.attr("name")));
}

inline std::optional<double> exact_above(nb::handle method) {
  return nb::cast<std::optional<double>>(method.attr("exact_above"));
}

}  // namespace lowdist::bindings
