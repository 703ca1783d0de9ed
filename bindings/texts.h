#pragma once

#include "fields.h"
#include "lowdist/strings.h"

namespace lowdist::bindings {

/// Borrows the arrays of a `_strings.Strings`. Neither is converted.
inline StringsView to_strings(nb::handle strings) {
  return {borrowed<std::int64_t>(strings.attr("offsets")),
          borrowed<std::uint32_t>(strings.attr("code_points"))};
}

}  // namespace lowdist::bindings
