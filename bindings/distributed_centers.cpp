#include "lowdist/distributed_centers.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "distributed.h"
#include "fields.h"

namespace lowdist::bindings {
namespace {

using distributed::Cluster;
using distributed::Data;

nb::dict center_fields(distributed::Centers result) {
  nb::dict fields = bound_fields(result);
  fields["n_rows"] = result.rows;
  fields["centers"] =
      to_array<double>(std::move(result.centers), {result.loads.size(), result.columns});
  fields["rows"] = result.ids.empty() ? nb::none() : to_array(std::move(result.ids));
  fields["groups"] = to_array(std::move(result.groups));
  fields["loads"] = to_array(std::move(result.loads));
  fields["labels"] = result.labels;
  fields["opening_cost"] = result.opening_cost;
  return fields;
}

}  // namespace

void bind_distributed_centers(nb::module_& module) {
  module.def("distributed_k_center",
             [](nb::handle cluster, Data input, std::int64_t k, std::string_view metric,
                std::vector<std::string> groups,
                const std::vector<std::pair<std::int64_t, std::int64_t>>& quotas, nb::handle run) {
               distributed::KCenterOptions options{
                   parse_metric(metric), std::move(groups), {}, to_run_options(run)};
               for (const auto& [least, most] : quotas) options.quotas.push_back({least, most});
               return center_fields(on_cluster(
                   cluster, [&](Cluster& engine) { return k_center(engine, input, k, options); }));
             });
  module.def(
      "distributed_facilities",
      [](nb::handle cluster, Data input, std::optional<std::int64_t> k, double opening_cost,
         std::string_view metric, std::string_view placement,
         const std::optional<PointsArray>& sites, double eps, std::size_t shares, nb::handle run) {
        const distributed::FacilityOptions options{
            parse_metric(metric),
            parse_placement(placement),
            sites ? std::optional(to_points(*sites)) : std::nullopt,
            eps,
            shares,
            to_run_options(run)};
        return center_fields(on_cluster(cluster, [&](Cluster& engine) {
          return k ? k_median(engine, input, *k, options)
                   : facility_location(engine, input, opening_cost, options);
        }));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
      nb::arg(), nb::arg(), nb::arg());
}

}  // namespace lowdist::bindings
