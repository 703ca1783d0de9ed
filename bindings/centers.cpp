#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "fields.h"
#include "lowdist/farthest_first.h"
#include "lowdist/fingerprint.h"
#include "lowdist/k_center.h"

namespace lowdist::bindings {
namespace {

/// Like a PointsArray, but it may be on a GPU.
using AnyPoints = nb::ndarray<nb::ro, nb::ndim<2>>;
using QuotaPairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Reads a `_groups.Groups`.
Groups to_groups(nb::handle groups) {
  return {nb::cast<std::vector<std::string>>(groups.attr("texts")),
          vector_field<std::int32_t>(groups, "of_row")};
}

QuotaPairs to_pairs(const std::vector<Quota>& quotas) {
  QuotaPairs pairs;
  for (const Quota& quota : quotas) pairs.emplace_back(quota.least, quota.most);
  return pairs;
}

/// Reads a `_k_center.Constraints`.
CenterConstraints to_constraints(nb::handle given) {
  std::vector<Quota> quotas;
  for (const auto& [least, most] : nb::cast<QuotaPairs>(given.attr("quotas")))
    quotas.push_back({least, most});
  return {to_groups(given.attr("groups")), std::move(quotas),
          nb::cast<std::int64_t>(given.attr("min_size")),
          vector_field<std::int64_t>(given, "required"),
          nb::cast<std::int64_t>(given.attr("outliers"))};
}

template <class Result>
nb::dict shared_fields(Result& result) {
  nb::dict fields = bound_fields(result);
  fields["rows"] = to_array(std::move(result.rows));
  fields["metric"] = metric_name(result.metric);
  return fields;
}

template <class Result>
Result with_shared_fields(nb::handle source) {
  Result result = with_bound_fields(source, Result{});
  result.rows = vector_field<std::int64_t>(source, "rows");
  result.metric = parse_metric(nb::cast<std::string_view>(source.attr("metric")));
  return result;
}

template <class Result>
void check(const Result& result, const PointsArray& points, bool brute, nb::handle run) {
  const VerifyOptions options{brute, to_run_options(run)};
  without_gil([&] { verify(result, to_points(points), options); });
}

void bind_farthest_first(nb::module_& module) {
  module.def("is_plain_gpu_matrix", [](nb::handle data) {
    AnyPoints array;
    return nb::try_cast(data, array, false) && array.device_type() == nb::device::cuda::value &&
           (array.dtype() == nb::dtype<float>() || array.dtype() == nb::dtype<double>()) &&
           array.stride(1) == 1 && std::cmp_greater_equal(array.stride(0), array.shape(1));
  });
  module.def("farthest_first", [](const AnyPoints& array, std::int64_t k, const IntegerArray& start,
                                  std::string_view metric, nb::handle run) {
    const FarthestFirstOptions options{
        parse_metric(metric), {start.data(), start.data() + start.size()}, to_run_options(run)};
    const PointsArray points(array);
    FarthestFirst result =
        without_gil([&] { return farthest_first(to_points(points), k, options); });
    nb::dict fields = shared_fields(result);
    fields["radii"] = to_array(std::move(result.radii));
    fields["start_count"] = result.start_count;
    return fields;
  });
  module.def("nearest_picks", [](const AnyPoints& array, const IntegerArray& picks,
                                 std::string_view metric, nb::handle run) {
    const RunOptions options = to_run_options(run);
    const PointsArray points(array);
    NearestPicks found = without_gil([&] {
      return nearest_picks(to_points(points), {picks.data(), picks.size()}, parse_metric(metric),
                           options);
    });
    return nb::make_tuple(to_array(std::move(found.labels)), to_array(std::move(found.distances)));
  });
  module.def("fingerprint", [](const PointsArray& points, nb::handle run) {
    const RunOptions options = to_run_options(run);
    return without_gil([&] { return fingerprint(to_points(points), options); });
  });
  module.def("verify_farthest_first",
             [](nb::handle source, const PointsArray& points, bool brute, nb::handle run) {
               auto result = with_shared_fields<FarthestFirst>(source);
               result.radii = vector_field<double>(source, "radii");
               result.start_count = nb::cast<std::int64_t>(source.attr("start_count"));
               check(result, points, brute, run);
             });
}

void bind_k_center(nb::module_& module) {
  using Sizes = std::vector<std::int64_t>;
  module.def("proportional_quotas", [](const Sizes& sizes, std::int64_t k) {
    return to_pairs(proportional_quotas(sizes, k));
  });
  module.def("equal_quotas",
             [](const std::vector<std::string>& names, const Sizes& sizes, std::int64_t k) {
               return to_pairs(equal_quotas(names, sizes, k));
             });
  module.def("k_center", [](const PointsArray& points, std::int64_t k, nb::handle constraints,
                            std::string_view metric, std::string_view method, double eps,
                            std::int64_t effort, nb::handle run) {
    KCenterOptions options{
        parse_metric(metric), to_constraints(constraints), parse_center_method(method), eps, effort,
        to_run_options(run)};
    KCenter result =
        without_gil([&] { return k_center(to_points(points), k, std::move(options)); });
    nb::dict fields = shared_fields(result);
    fields["labels"] = to_array(std::move(result.labels));
    fields["distances"] = to_array(std::move(result.distances));
    return nb::make_tuple(fields, nb::make_tuple(to_array(std::move(result.witness.rows)),
                                                 to_array(std::move(result.witness.weights)),
                                                 to_array(std::move(result.witness.districts))));
  });
  module.def("verify_k_center",
             [](nb::handle source, const PointsArray& points, bool brute, nb::handle run) {
               auto result = with_shared_fields<KCenter>(source);
               result.labels = vector_field<std::int64_t>(source, "labels");
               result.distances = vector_field<double>(source, "distances");
               const nb::object witness = source.attr("witness");
               result.witness = {vector_field<std::int64_t>(witness, "rows"),
                                 vector_field<std::int64_t>(witness, "weights"),
                                 vector_field<std::int64_t>(witness, "districts")};
               result.k = nb::cast<std::int64_t>(source.attr("k"));
               result.constraints = to_constraints(source.attr("constraints"));
               check(result, points, brute, run);
             });
}

}  // namespace

void bind_centers(nb::module_& module) {
  bind_farthest_first(module);
  bind_k_center(module);
}

}  // namespace lowdist::bindings
