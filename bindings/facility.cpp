#include "facility.h"

#include <algorithm>
#include <array>

#include "fields.h"
#include "lowdist/partition.h"

namespace lowdist::bindings {
namespace {

constexpr std::array<std::string_view, 5> kProofNames = {"none", "sites", "boxes", "members",
                                                         "spectrum"};

template <class T>
std::span<const T> span_field(nb::handle options, const char* name) {
  if (options.attr(name).is_none()) return {};
  const auto array = array_field<FlatArray<T>>(options, name);
  return {array.data(), array.size()};
}

std::optional<PointsView> points_field(nb::handle options, const char* name) {
  if (options.attr(name).is_none()) return std::nullopt;
  return to_points(array_field<PointsArray>(options, name));
}

template <class T>
nb::object array_or_none(std::vector<T> values) {
  return values.empty() ? nb::none() : to_array(std::move(values));
}

nb::object matrix_or_none(std::vector<double> values, std::size_t columns) {
  const std::size_t rows = values.size() / columns;
  return rows == 0 ? nb::none() : to_array<double>(std::move(values), {rows, columns});
}

nb::dict problem_fields(FacilityProblem problem, std::size_t columns) {
  nb::dict fields;
  fields["metric"] = metric_name(problem.metric);
  fields["power"] = problem.power;
  fields["k"] = problem.k;
  fields["opening_costs"] = array_or_none(std::move(problem.opening_costs));
  fields["weights"] = array_or_none(std::move(problem.weights));
  fields["placement"] = placement_name(problem.placement);
  fields["sites"] = matrix_or_none(std::move(problem.sites), columns);
  fields["existing"] = matrix_or_none(std::move(problem.existing), columns);
  fields["existing_rows"] = array_or_none(std::move(problem.existing_rows));
  return fields;
}

FacilityProblem to_problem(nb::handle problem) {
  return {parse_metric(field<std::string_view>(problem, "metric")),
          field<int>(problem, "power"),
          field<std::int64_t>(problem, "k"),
          vector_field<double>(problem, "opening_costs"),
          vector_field<double>(problem, "weights"),
          parse_placement(field<std::string_view>(problem, "placement")),
          matrix_field(problem, "sites"),
          matrix_field(problem, "existing"),
          vector_field<std::int64_t>(problem, "existing_rows")};
}

Proof parse_proof(std::string_view name) {
  const auto* found = std::ranges::find(kProofNames, name);
  if (found == kProofNames.end()) throw Error("there is no proof called " + std::string(name));
  return static_cast<Proof>(found - kProofNames.begin());
}

}  // namespace

FacilityOptions to_facility_options(nb::handle options, nb::handle run) {
  return {parse_metric(field<std::string_view>(options, "metric")),
          span_field<double>(options, "weights"),
          parse_placement(field<std::string_view>(options, "placement")),
          points_field(options, "sites"),
          points_field(options, "existing"),
          span_field<std::int64_t>(options, "existing_rows"),
          field<double>(options, "eps"),
          to_run_options(run)};
}

nb::dict facility_fields(Facilities result) {
  nb::dict fields = bound_fields(result);
  fields["centers"] = matrix_or_none(std::move(result.centers), result.columns);
  fields["rows"] = array_or_none(std::move(result.rows));
  fields["labels"] = to_array(std::move(result.labels));
  fields["distances"] = to_array(std::move(result.distances));
  fields["loads"] = to_array(std::move(result.loads));
  fields["opening_cost"] = result.opening_cost;
  fields["proof"] = kProofNames.at(static_cast<std::size_t>(result.witness.proof));
  fields["radii"] = array_or_none(std::move(result.witness.radii));
  fields["price"] = result.witness.price;
  fields["batches"] = array_or_none(std::move(result.witness.batches));
  fields["problem"] = problem_fields(std::move(result.problem), result.columns);
  return fields;
}

Facilities to_facilities(nb::handle result) {
  Facilities read;
  read.centers = matrix_field(result, "centers");
  read.columns = array_field<MatrixArray>(result, "centers").shape(1);
  read.rows = vector_field<std::int64_t>(result, "rows");
  read.labels = vector_field<std::int64_t>(result, "labels");
  read.distances = vector_field<double>(result, "distances");
  read.loads = vector_field<double>(result, "loads");
  read.opening_cost = field<double>(result, "opening_cost");
  read.witness.proof = parse_proof(field<std::string_view>(result, "proof"));
  read.witness.radii = vector_field<double>(result, "radii");
  read.witness.price = field<double>(result, "price");
  read.witness.batches = vector_field<std::int64_t>(result, "batches");
  read.problem = to_problem(result.attr("problem"));
  return with_bound_fields(result, std::move(read));
}

void bind_facility(nb::module_& module) {
  module.def("facility_location", [](const PointsArray& points, const DoubleArray& costs,
                                     nb::handle given, nb::handle run) {
    const FacilityOptions options = to_facility_options(given, run);
    return facility_fields(without_gil([&] {
      return facility_location(to_points(points), {costs.data(), costs.size()}, options);
    }));
  });
  module.def("k_median", [](const PointsArray& points, std::int64_t k, nb::handle given,
                            nb::handle run) {
    const FacilityOptions options = to_facility_options(given, run);
    return facility_fields(without_gil([&] { return k_median(to_points(points), k, options); }));
  });
  module.def("facility_location_by_partition",
             [](const PointsArray& points, double cost, nb::handle method, nb::handle given,
                nb::handle run) {
               const FacilityOptions options = to_facility_options(given, run);
               const PartitionOptions partition{
                   field<double>(method, "threshold"), field<double>(method, "repair"),
                   field<std::int64_t>(method, "dim"), field<bool>(method, "bound")};
               return facility_fields(without_gil([&] {
                 return facility_location_by_partition(to_points(points), cost, options, partition);
               }));
             });
  module.def("verify_facilities",
             [](nb::handle given, const PointsArray& points, bool brute, nb::handle run) {
               const Facilities result = to_facilities(given);
               const VerifyOptions options{brute, to_run_options(run)};
               without_gil([&] { verify(result, to_points(points), options); });
             });
}

}  // namespace lowdist::bindings
