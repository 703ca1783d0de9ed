#include "lowdist/k_means.h"

#include <nanobind/stl/optional.h>

#include "facility.h"

namespace lowdist::bindings {

void bind_k_means(nb::module_& module) {
  module.def(
      "k_means",
      [](const PointsArray& points, std::int64_t k, std::optional<bool> bound, nb::handle given,
         nb::handle run) {
        const FacilityOptions options = to_facility_options(given, run);
        const Certify asked = bound == true ? Certify::always : Certify::never;
        return facility_fields(without_gil([&] {
          return k_means(to_points(points), k, options, bound ? asked : Certify::if_small);
        }));
      },
      nb::arg("points"), nb::arg("k"), nb::arg("bound").none(), nb::arg("options"), nb::arg("run"));
}

}  // namespace lowdist::bindings
