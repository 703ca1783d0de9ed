#include "lowdist/hausdorff.h"

#include "fields.h"
#include "point_sets.h"

namespace lowdist::bindings {

void bind_hausdorff(nb::module_& module) {
  module.def("hausdorff", [](const PointsArray& a, const PointsArray& b, std::string_view metric,
                             bool directed, double percentile, nb::handle run) {
    const HausdorffOptions options{parse_metric(metric), directed, percentile, to_run_options(run)};
    const Hausdorff found =
        without_gil([&] { return hausdorff(to_points(a), to_points(b), options); });
    return nb::make_tuple(found.distance, nb::make_tuple(found.a_row, found.b_row),
                          found.from_b ? "B" : "A", found.pair_distance);
  });
  module.def("verify_hausdorff", [](nb::handle result, const PointsArray& a, const PointsArray& b,
                                    bool brute, nb::handle run) {
    const Hausdorff claim{
        field<double>(result, "distance"), nb::cast<std::int64_t>(result.attr("rows")[0]),
        nb::cast<std::int64_t>(result.attr("rows")[1]),
        field<std::string_view>(result, "source") == "B", field<double>(result, "pair_distance")};
    const HausdorffOptions options{parse_metric(field<std::string_view>(result, "metric")),
                                   field<bool>(result, "directed"),
                                   field<double>(result, "percentile"), to_run_options(run)};
    without_gil([&] { verify(claim, to_points(a), to_points(b), options, brute); });
  });
  module.def(
      "nearest_sets_by_hausdorff",
      [](nb::handle sets, nb::handle queries, std::int64_t k, std::string_view metric,
         nb::handle run) {
        const KnnOptions options{parse_metric(metric), to_run_options(run)};
        const PointSetsView known = to_point_sets(sets);
        const auto asked = queries.is_none() ? std::nullopt : std::optional(to_point_sets(queries));
        return to_tuple(
            without_gil([&] { return nearest_sets_by_hausdorff(known, asked, k, options); }));
      },
      nb::arg("sets"), nb::arg("queries").none(), nb::arg("k"), nb::arg("metric"), nb::arg("run"));
}

}  // namespace lowdist::bindings
