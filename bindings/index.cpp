#include "lowdist/index.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "run_with.h"

namespace lowdist::bindings {
namespace {

constexpr std::string_view kInnerProduct = "inner_product";

using Path = std::filesystem::path;

nb::dict report_fields(const RecallReport& report) {
  nb::dict fields;
  fields["queries"] = report.queries;
  fields["estimate"] = report.mean;
  fields["lower_bound"] = report.lower_bound;
  fields["confidence"] = report.confidence;
  fields["fifth_percentile"] = report.fifth_percentile;
  fields["least"] = report.least;
  return fields;
}

Metric metric_of(std::string_view name) {
  try {
    return name == kInnerProduct ? Metric::euclidean : parse_metric(name);
  } catch (const Error& error) {
    throw Error(std::string(error.what()) + ". An index also takes inner_product");
  }
}

Index build(const PointsArray& points, std::string_view metric, nb::handle run) {
  return run_with(run, [&](const RunOptions& options) {
    return Index(to_points(points), {metric_of(metric), metric == kInnerProduct, options});
  });
}

Index load(const Path& path, nb::handle run) {
  return run_with(run, [&](const RunOptions& options) { return Index::load(path, options); });
}

Index from_bytes(const nb::bytes& bytes, nb::handle run) {
  const std::span data(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return run_with(run, [&](const RunOptions& options) { return Index::from_bytes(data, options); });
}

void save(const Index& index, const Path& path, nb::handle run) {
  run_with(run, [&](const RunOptions& options) { index.save(path, options); });
}

nb::bytes index_bytes(const Index& index) {
  const std::vector<std::byte> bytes = without_gil([&] { return index.to_bytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

std::string_view metric(const Index& index) {
  const IndexOptions options = index.options();
  return options.inner_product ? kInnerProduct : metric_name(options.metric);
}

std::size_t add(Index& index, const PointsArray& points, nb::handle run) {
  return run_with(run,
                  [&](const RunOptions& options) { return index.add(to_points(points), options); });
}

nb::tuple search(const Index& index, const PointsArray& queries, std::int64_t k, double recall,
                 double eps, nb::handle run) {
  return to_tuple(run_with(run, [&](const RunOptions& options) {
    return index.search(to_points(queries), k, {recall, eps}, options);
  }));
}

nb::tuple within(const Index& index, const PointsArray& queries, double radius, std::size_t limit,
                 nb::handle run) {
  Matches matches = run_with(run, [&](const RunOptions& options) {
    return index.within(to_points(queries), radius, limit, options);
  });
  return nb::make_tuple(to_array(std::move(matches.distances)), to_array(std::move(matches.rows)),
                        to_array(std::move(matches.offsets)));
}

nb::dict calibrate(Index& index, const std::optional<PointsArray>& queries, std::int64_t k,
                   double recall, nb::handle run) {
  const Calibration calibration = run_with(run, [&](const RunOptions& options) {
    return queries ? index.calibrate(to_points(*queries), k, recall, options)
                   : index.calibrate(k, recall, options);
  });
  nb::dict fields = report_fields(calibration.recall);
  fields["exact"] = calibration.exact;
  fields["on_queries"] = calibration.on_queries;
  return fields;
}

nb::dict audit(const Index& index, const PointsArray& queries, std::int64_t k, double recall,
               double eps, nb::handle run) {
  return report_fields(run_with(run, [&](const RunOptions& options) {
    return index.audit(to_points(queries), k, {recall, eps}, options);
  }));
}

}  // namespace

void bind_index(nb::module_& module) {
  module.attr("default_match_limit") = kDefaultMatchLimit;
  nb::class_<Index>(module, "Index")
      .def_static("build", &build)
      .def_static("load", &load)
      .def_static("from_bytes", &from_bytes)
      .def("save", &save)
      .def("to_bytes", &index_bytes)
      .def_prop_ro("rows", &Index::rows)
      .def_prop_ro("columns", &Index::columns)
      .def_prop_ro("metric", &metric)
      .def("add", &add)
      .def("search", &search)
      .def("within", &within)
      .def("calibrate", &calibrate, nb::arg("queries").none(), nb::arg("k"), nb::arg("recall"),
           nb::arg("run"))
      .def("audit", &audit);
}

}  // namespace lowdist::bindings
