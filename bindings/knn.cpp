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
        Neighbors found = without_gil([&] {
          return queries ? knn(to_points(points), to_points(*queries), k, options)
                         : knn(to_points(points), k, options);
        });
        const std::size_t rows = found.rows.size() / found.k;
        return nb::make_tuple(to_array<double>(std::move(found.distances), {rows, found.k}),
                              to_array<std::int64_t>(std::move(found.rows), {rows, found.k}));
      },
      nb::arg("points"), nb::arg("queries").none(), nb::arg("k"), nb::arg("metric"),
      nb::arg("run"));
}

}  // namespace lowdist::bindings
