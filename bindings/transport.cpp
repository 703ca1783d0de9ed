#include "lowdist/transport.h"

#include <nanobind/stl/optional.h>

#include "convert.h"
#include "point_sets.h"

namespace lowdist::bindings {
namespace {

using Masses = std::optional<DoubleArray>;

std::optional<std::span<const double>> to_span(const Masses& masses) {
  if (!masses) return std::nullopt;
  return std::span(masses->data(), masses->size());
}

/// Reads a `_transport.Settings`.
TransportOptions to_options(nb::handle settings) {
  return {parse_ground_cost(nb::cast<std::string_view>(settings.attr("metric"))),
          nb::cast<double>(settings.attr("eps")),
          parse_transport_method(nb::cast<std::string_view>(settings.attr("method"))),
          nb::cast<std::optional<std::uint64_t>>(settings.attr("max_iterations")),
          to_run_options(settings.attr("run"))};
}

nb::dict transport_fields(Transport transport) {
  nb::dict fields;
  fields["sources"] = to_array(std::move(transport.sources));
  fields["targets"] = to_array(std::move(transport.targets));
  fields["amounts"] = to_array(std::move(transport.amounts));
  fields["move_costs"] = to_array(std::move(transport.move_costs));
  fields["a"] = to_array(std::move(transport.masses[0]));
  fields["b"] = to_array(std::move(transport.masses[1]));
  fields["potentials"] = nb::make_tuple(to_array(std::move(transport.potentials[0])),
                                        to_array(std::move(transport.potentials[1])));
  fields["cost"] = transport.cost;
  fields["lower_bound"] = transport.lower_bound;
  fields["ratio"] = transport.ratio;
  fields["exact"] = transport.exact;
  fields["metric"] = ground_cost_name(transport.ground);
  return fields;
}

/// Reads a `_transport.Transport` and its `Witness`.
Transport to_transport(nb::handle result, nb::handle witness) {
  return {vector_field<std::int64_t>(witness, "sources"),
          vector_field<std::int64_t>(witness, "targets"),
          vector_field<double>(witness, "amounts"),
          vector_field<double>(result, "move_costs"),
          {vector_field<double>(result, "a"), vector_field<double>(result, "b")},
          {vector_field<double>(witness, "u"), vector_field<double>(witness, "v")},
          nb::cast<double>(result.attr("cost")),
          nb::cast<double>(result.attr("lower_bound")),
          nb::cast<double>(result.attr("ratio")),
          nb::cast<bool>(result.attr("exact")),
          parse_ground_cost(nb::cast<std::string_view>(result.attr("metric")))};
}

}  // namespace

void bind_transport(nb::module_& module) {
  module.def("ground_metric",
             [](std::string_view name) { return metric_name(parse_ground_cost(name).metric); });
  module.def(
      "emd",
      [](const PointsArray& first, const PointsArray& second, const Masses& a, const Masses& b,
         bool normalize, nb::handle settings) {
        const TransportOptions options = to_options(settings);
        const TransportMasses masses{to_span(a), to_span(b), normalize};
        return transport_fields(
            without_gil([&] { return emd(to_points(first), to_points(second), masses, options); }));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("min_cost_matching",
             [](const PointsArray& first, const PointsArray& second, nb::handle settings) {
               const TransportOptions options = to_options(settings);
               return transport_fields(without_gil([&] {
                 return min_cost_matching(to_points(first), to_points(second), options);
               }));
             });
  module.def("verify_transport", [](nb::handle result, nb::handle witness, const PointsArray& first,
                                    const PointsArray& second, bool brute, nb::handle run) {
    const Transport transport = to_transport(result, witness);
    const VerifyOptions options{brute, to_run_options(run)};
    without_gil([&] { verify(transport, to_points(first), to_points(second), options); });
  });
  module.def(
      "nearest_sets_by_emd",
      [](nb::handle sets, nb::handle queries, std::int64_t k, std::string_view metric,
         bool normalize, nb::handle run) {
        const NearestEmdOptions options{parse_ground_cost(metric), normalize, to_run_options(run)};
        const PointSetsView items = to_point_sets(sets);
        const auto askers =
            queries.is_none() ? std::nullopt : std::optional(to_point_sets(queries));
        return to_tuple(
            without_gil([&] { return nearest_sets_by_emd(items, askers, k, options); }));
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("extend_potentials",
             [](const PointsArray& points, const DoubleArray& potentials,
                const PointsArray& queries, std::string_view metric, nb::handle run) {
               const RunOptions options = to_run_options(run);
               return to_array(without_gil([&] {
                 return extend_potentials(to_points(points), {potentials.data(), potentials.size()},
                                          to_points(queries), parse_ground_cost(metric), options);
               }));
             });
}

}  // namespace lowdist::bindings
