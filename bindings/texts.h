#pragma once

#include "convert.h"
#include "lowdist/strings.h"

namespace lowdist::bindings {

using CodePointArray = nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Borrows the arrays of a `_strings.Strings`. Neither is converted.
inline StringsView to_strings(nb::handle strings) {
  using Offsets = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const auto offsets = nb::cast<Offsets>(strings.attr("offsets"), false);
  const auto code_points = nb::cast<CodePointArray>(strings.attr("code_points"), false);
  return {{offsets.data(), offsets.size()}, {code_points.data(), code_points.size()}};
}

}  // namespace lowdist::bindings
