#include "lowdist/transport.h"

#include <nanobind/stl/optional.h>

#include "fields.h"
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
  return {parse_ground_cost(field<std::string_view>(settings, "metric")),
          field<double>(settings, "eps"),
          parse_transport_method(field<std::string_view>(settings, "method")),
          field<std::optional<std::uint64_t>>(settings, "max_iterations"),
          to_run_options(settings.attr("run"))};
}

nb::dict transport_fields(Transport transport) {
  nb::dict fields = bound_fields(transport);
  fields["sources"] = to_array(std::move(transport.sources));
  fields["targets"] = to_array(std::move(transport.targets));
  fields["amounts"] = to_array(std::move(transport.amounts));
  fields["move_costs"] = to_array(std::move(transport.move_costs));
  fields["a"] = to_array(std::move(transport.masses[0]));
  fields["b"] = to_array(std::move(transport.masses[1]));
  fields["potentials"] = nb::make_tuple(to_array(std::move(transport.potentials[0])),
                                        to_array(std::move(transport.potentials[1])));
  fields["metric"] = ground_cost_name(transport.ground);
  return fields;
}

/// Reads a `_transport.Transport` and its `Witness`.
Transport to_transport(nb::handle result, nb::handle witness) {
  Transport read;
  read.sources = vector_field<std::int64_t>(witness, "sources");
  read.targets = vector_field<std::int64_t>(witness, "targets");
  read.amounts = vector_field<double>(witness, "amounts");
  read.move_costs = vector_field<double>(result, "move_costs");
  read.masses = {vector_field<double>(result, "a"), vector_field<double>(result, "b")};
  read.potentials = {vector_field<double>(witness, "u"), vector_field<double>(witness, "v")};
  read.ground = parse_ground_cost(field<std::string_view>(result, "metric"));
  return with_bound_fields(result, std::move(read));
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
}

}  // namespace lowdist::bindings
