#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "fields.h"
#include "lowdist/dimension.h"
#include "lowdist/distortion.h"
#include "lowdist/target_dimension.h"
#include "sparse.h"

namespace lowdist::bindings {
namespace {

nb::dict distortion_fields(nb::handle points, nb::handle images, double eps,
                           std::optional<bool> all_pairs, nb::handle run) {
  const DistortionOptions options{eps, all_pairs, to_run_options(run)};
  const auto either = [](const auto& view) { return DenseOrSparse(view); };
  const DenseOrSparse before = with_rows(points, either);
  const DenseOrSparse after = with_rows(images, either);
  Distortion report = without_gil([&] { return distortion(before, after, options); });
  nb::dict fields;
  fields["exact"] = report.exact;
  fields["min_ratio"] = report.min_ratio;
  fields["max_ratio"] = report.max_ratio;
  fields["min_pair"] = nb::make_tuple(report.min_pair[0], report.min_pair[1]);
  fields["max_pair"] = nb::make_tuple(report.max_pair[0], report.max_pair[1]);
  fields["pairs"] = report.pairs;
  fields["equal_pairs"] = report.equal_pairs;
  fields["outside"] = report.outside;
  fields["ratios"] = to_array(std::move(report.ratios));
  fields["recall"] = report.recall;
  fields["neighbor_ratios"] = nb::make_tuple(report.min_neighbor_ratio, report.max_neighbor_ratio);
  return fields;
}

/// Reads a `_dimension.Experiment`.
LossOptions to_loss_options(nb::handle options, nb::handle run) {
  return {.k = field<std::int64_t>(options, "k"),
          .opening_cost = field<std::optional<double>>(options, "opening_cost"),
          .method = parse_projection_method(field<std::string_view>(options, "method")),
          .sample = field<std::int64_t>(options, "sample"),
          .trials = field<std::int64_t>(options, "trials"),
          .run = to_run_options(run)};
}

}  // namespace

void bind_reduce(nb::module_& module) {
  module.def("distortion", &distortion_fields, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg());
  module.def("intrinsic_dimension", [](const PointsArray& points, std::int64_t k,
                                       std::string_view metric, nb::handle run) {
    const DimensionOptions options{parse_metric(metric), to_run_options(run)};
    return without_gil([&] { return intrinsic_dimension(to_points(points), k, options); });
  });
  module.def("doubling_dimension", [](const PointsArray& points, std::string_view metric,
                                      nb::handle run) {
    const DimensionOptions options{parse_metric(metric), to_run_options(run)};
    const auto found = without_gil([&] { return doubling_dimension(to_points(points), options); });
    return nb::make_tuple(found.value, found.saturated);
  });
  module.def("projection_loss",
             [](const PointsArray& points, std::string_view problem,
                const std::vector<std::int64_t>& dims, nb::handle experiment, nb::handle run) {
               const LossOptions options = to_loss_options(experiment, run);
               return to_array(without_gil([&] {
                 return projection_loss(to_points(points), parse_problem(problem), dims, options);
               }));
             });
  module.def("target_dimension", [](const PointsArray& points, std::string_view problem, double eps,
                                    nb::handle experiment, nb::handle run) {
    const LossOptions options = to_loss_options(experiment, run);
    return without_gil(
        [&] { return target_dimension(to_points(points), parse_problem(problem), eps, options); });
  });
}

}  // namespace lowdist::bindings
