#include "lowdist/hdbscan.h"

#include <nanobind/stl/optional.h>

#include "fields.h"
#include "tree_method.h"

namespace lowdist::bindings {
namespace {

/// Reads a `_hdbscan.Selection`.
SelectionOptions to_selection(nb::handle options) {
  return {field<std::int64_t>(options, "min_cluster_size"),
          parse_selection_method(field<std::string_view>(options, "cluster_selection_method")),
          field<bool>(options, "allow_single_cluster"),
          field<double>(options, "cluster_selection_epsilon"),
          field<std::optional<std::int64_t>>(options, "max_cluster_size")};
}

/// These two call `visit` with each array and its name in Python.
void each_array(CondensedTree& tree, const auto& visit) {
  visit("parents", tree.parents);
  visit("sizes", tree.sizes);
  visit("births", tree.births);
  visit("deaths", tree.deaths);
  visit("stabilities", tree.stabilities);
  visit("row_clusters", tree.row_clusters);
  visit("row_heights", tree.row_heights);
}

void each_array(DensityClusters& clusters, const auto& visit) {
  visit("labels", clusters.labels);
  visit("probabilities", clusters.probabilities);
  visit("outlier_scores", clusters.outlier_scores);
  visit("selected", clusters.selected);
}

nb::dict take_arrays(auto& source) {
  nb::dict fields;
  each_array(source,
             [&](const char* name, auto& values) { fields[name] = to_array(std::move(values)); });
  return fields;
}

void read_arrays(nb::handle source, auto& target) {
  each_array(target, [&]<class T>(const char* name, std::vector<T>& values) {
    values = vector_field<T>(source, name);
  });
}

nb::dict cluster_fields(DensityClusters clusters) {
  nb::dict fields = take_arrays(clusters);
  fields["condensed_tree"] = take_arrays(clusters.condensed);
  fields["condensed_tree"]["unit"] = clusters.condensed.unit;
  return fields;
}

Hdbscan to_hdbscan(nb::handle result) {
  Hdbscan model{.tree = to_tree(result.attr("tree")), .clusters = {}};
  const nb::object condensed = result.attr("condensed_tree");
  read_arrays(result, model.clusters);
  read_arrays(condensed, model.clusters.condensed);
  model.clusters.condensed.unit = field<double>(condensed, "unit");
  model.clusters.selection = to_selection(result.attr("selection"));
  return model;
}

}  // namespace

void bind_hdbscan(nb::module_& module) {
  module.def(
      "hdbscan",
      [](const PointsArray& points, nb::handle selection, std::optional<std::int64_t> min_samples,
         std::string_view metric, nb::handle method, nb::handle run) {
        const HdbscanOptions options{to_selection(selection), min_samples,
                                     parse_metric(metric),    to_run_options(run),
                                     tree_method(method),     exact_above(method)};
        Hdbscan result = without_gil([&] { return hdbscan(to_points(points), options); });
        return nb::make_tuple(tree_fields(std::move(result.tree)),
                              cluster_fields(std::move(result.clusters)));
      },
      nb::arg("points"), nb::arg("selection"), nb::arg("min_samples").none(), nb::arg("metric"),
      nb::arg("method"), nb::arg("run"));
  module.def("density_clusters",
             [](const EdgeArray& edges, const DoubleArray& weights, nb::handle selection) {
               const SelectionOptions options = to_selection(selection);
               return cluster_fields(without_gil(
                   [&] { return density_clusters(to_tree_view(edges, weights), options); }));
             });
  module.def("predict_hdbscan", [](nb::handle result, const PointsArray& points,
                                   const PointsArray& queries, nb::handle run) {
    const Hdbscan model = to_hdbscan(result);
    const RunOptions options = to_run_options(run);
    Prediction found =
        without_gil([&] { return predict(model, to_points(points), to_points(queries), options); });
    return nb::make_tuple(to_array(std::move(found.labels)),
                          to_array(std::move(found.probabilities)));
  });
  module.def("verify_hdbscan",
             [](nb::handle result, const PointsArray& points, bool brute, nb::handle run) {
               const Hdbscan model = to_hdbscan(result);
               const VerifyOptions options{brute, to_run_options(run)};
               without_gil([&] { verify(model, to_points(points), options); });
             });
}

}  // namespace lowdist::bindings
