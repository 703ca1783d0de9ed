#include "lowdist/knn.h"

#include <nanobind/stl/optional.h>

#include "convert.h"

namespace lowdist::bindings {

void bind_knn(nb::module_& module) {
  module.def(
      "knn",
      [](const PointsArray& points, const std::optional<PointsArray>& queries, std::int64_t k,
         std::string_view metric, nb::handle run) {
        const KnnOptions options{parse_metric(metric), to_run_options(run)};
        return to_tuple(without_gil([&] {
          return queries ? knn(to_points(points), to_points(*queries), k, options)
                         : knn(to_points(points), k, options);
        }));
      },
      nb::arg("points"), nb::arg("queries").none(), nb::arg("k"), nb::arg("metric"),
      nb::arg("run"));
}

}  // namespace lowdist::bindings
