#include "convert.h"

#include <string>

#include "fields.h"
#include "lowdist/error.h"

namespace lowdist::bindings {
namespace {

static_assert(sizeof(Edge) == 2 * sizeof(std::int64_t));

Search to_search(std::string_view name) {
  if (name == "auto") return Search::automatic;
  if (name == "tree") return Search::tree;
  if (name == "screen") return Search::screen;
  throw Error(R"(search must be "auto", "tree" or "screen", but it is ")" + std::string(name) +
              '"');
}

Device to_device(std::string_view name) {
  if (name == "cpu") return Device::cpu;
  if (name == "cuda") return Device::cuda;
  throw Error(R"(device must be "cpu" or "cuda", but it is ")" + std::string(name) + '"');
}

std::span<const Edge> edges_of(const EdgeArray& edges) {
  return {reinterpret_cast<const Edge*>(edges.data()), edges.shape(0)};
}

}  // namespace

PointsView to_points(const PointsArray& array) {
  const std::size_t rows = array.shape(0);
  const std::size_t columns = array.shape(1);
  const auto stride = static_cast<std::size_t>(rows > 1 ? array.stride(0) : 0);
  if (array.dtype() == nb::dtype<float>()) {
    return {static_cast<const float*>(array.data()), rows, columns, stride};
  }
  if (array.dtype() != nb::dtype<double>()) throw Error("points must be float32 or float64");
  return {static_cast<const double*>(array.data()), rows, columns, stride};
}

RunOptions to_run_options(nb::handle options) {
  const nb::handle callback = options.attr("progress").ptr();
  return {.threads = nb::cast<int>(options.attr("threads")),
          .seed = nb::cast<std::uint64_t>(options.attr("seed")),
          .memory = nb::cast<std::size_t>(options.attr("memory")),
          .search = to_search(nb::cast<std::string_view>(options.attr("search"))),
          .progress =
              [callback](std::string_view stage, double fraction) {
                const nb::gil_scoped_acquire held;
                if (PyErr_CheckSignals() != 0) throw nb::python_error();
                if (!callback.is_none()) callback(stage, fraction);
              },
          .device = to_device(nb::cast<std::string_view>(options.attr("device")))};
}

nb::tuple to_tuple(Neighbors found) {
  const std::size_t rows = found.rows.size() / found.k;
  return nb::make_tuple(to_array<double>(std::move(found.distances), {rows, found.k}),
                        to_array<std::int64_t>(std::move(found.rows), {rows, found.k}));
}

TreeView to_tree_view(const EdgeArray& edges, const DoubleArray& weights) {
  return {edges_of(edges), {weights.data(), weights.size()}};
}

nb::dict tree_fields(SpanningTree tree) {
  const std::size_t count = tree.edges.size();
  nb::dict fields = bound_fields(tree);
  fields["edges"] = to_array<std::int64_t>(std::move(tree.edges), {count, 2});
  fields["weights"] = to_array(std::move(tree.weights));
  fields["lower_weights"] = to_array(std::move(tree.lower_weights));
  fields["core_distances"] =
      tree.core_distances.empty() ? nb::none() : to_array(std::move(tree.core_distances));
  fields["metric"] = metric_name(tree.metric);
  fields["eps"] = tree.eps;
  fields["min_samples"] = tree.min_samples;
  fields["exact_above"] = tree.exact_above;
  return fields;
}

SpanningTree to_tree(nb::handle tree) {
  const auto array = array_field<EdgeArray>(tree, "edges");
  const std::span<const Edge> edges = edges_of(array);
  return {.edges = {edges.begin(), edges.end()},
          .weights = vector_field<double>(tree, "weights"),
          .lower_weights = vector_field<double>(tree, "lower_weights"),
          .core_distances = vector_field<double>(tree, "core_distances"),
          .cost = nb::cast<double>(tree.attr("cost")),
          .lower_bound = nb::cast<double>(tree.attr("lower_bound")),
          .ratio = nb::cast<double>(tree.attr("ratio")),
          .exact = static_cast<bool>(nb::bool_(tree.attr("exact"))),
          .metric = parse_metric(nb::cast<std::string_view>(tree.attr("metric"))),
          .eps = nb::cast<double>(tree.attr("eps")),
          .min_samples = nb::cast<std::int64_t>(tree.attr("min_samples")),
          .exact_above = nb::cast<double>(tree.attr("exact_above"))};
}

}  // namespace lowdist::bindings
