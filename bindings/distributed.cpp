#include "distributed.h"

#include <nanobind/stl/vector.h>

#include "fields.h"
#include "lowdist/distributed_tree.h"

namespace lowdist::bindings {
namespace {

using distributed::Cluster;
using distributed::Cut;
using distributed::Data;
using distributed::Tree;

nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

std::string_view view_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

void bind_tasks(nb::module_& module) {
  module.def("run_task", [](nb::handle task, std::size_t part, std::size_t index,
                            const nb::list& inbox, nb::handle run) {
    std::vector<std::string_view> messages;
    for (const nb::handle message : inbox) messages.push_back(view_of(message));
    const std::string_view step = view_of(task);
    const RunOptions options = to_run_options(run);
    nb::list outbox;
    for (auto& [to, bytes] :
         without_gil([&] { return distributed::run_task(step, part, index, messages, options); })) {
      outbox.append(nb::make_tuple(to, to_bytes(std::exchange(bytes, {}))));
    }
    return outbox;
  });
  module.attr("values_per_message") = distributed::kValuesPerMessage;
  module.def("pack_rows", [](const IntegerArray& ids, const IntegerArray& lengths,
                             const PointsArray& values, const DoubleArray& tags) {
    return to_bytes(distributed::pack_rows({{ids.data(), ids.size()},
                                            {lengths.data(), lengths.size()},
                                            to_points(values),
                                            {tags.data(), tags.size()}}));
  });
  module.def("pack_error",
             [](std::string_view text) { return to_bytes(distributed::pack_error(text)); });
  module.def("distributed_shape", [](nb::handle cluster, Data input, nb::handle run) {
    const RunOptions options = to_run_options(run);
    const distributed::Shape shape =
        on_cluster(cluster, [&](Cluster& engine) { return check_input(engine, input, options); });
    return nb::make_tuple(shape.rows, shape.columns, shape.is_float);
  });
  module.def("unpack_columns", [](nb::handle message) {
    auto [first, second, values] = distributed::unpack_columns(view_of(message));
    return nb::make_tuple(to_array(std::move(first)), to_array(std::move(second)),
                          to_array(std::move(values)));
  });
}

void bind_trees(nb::module_& module) {
  nb::class_<Tree>(module, "DistributedTree")
      .def_ro("rows", &Tree::rows)
      .def_ro("columns", &Tree::columns)
      .def_ro("cost", &Tree::cost)
      .def_ro("lower_bound", &Tree::lower_bound)
      .def_ro("ratio", &Tree::ratio)
      .def_ro("exact", &Tree::exact)
      .def_ro("largest_task", &Tree::largest_task)
      .def_ro("guests", &Tree::guests)
      .def_prop_ro("method", [](const Tree& tree) { return tree_method_name(tree.method); })
      .def_prop_ro("largest_merges", [](const Tree& tree) {
        std::vector<double> heights;
        heights.reserve(tree.longest.size());
        for (const distributed::Link& link : tree.longest) heights.push_back(link.weight);
        return heights;
      });
  nb::class_<Cut>(module, "DistributedCut")
      .def_ro("labels", &Cut::labels)
      .def_ro("clusters", &Cut::clusters)
      .def_ro("sizes", &Cut::sizes)
      .def_ro("tied", &Cut::tied)
      .def_ro("height", &Cut::height);

  module.def("distributed_tree", [](nb::handle cluster, Data input, std::string_view metric,
                                    double eps, std::int64_t min_samples, std::string_view method,
                                    std::size_t shares, std::size_t net_size, nb::handle run) {
    const distributed::TreeOptions options{parse_metric(metric),
                                           eps,
                                           min_samples,
                                           distributed::parse_tree_method(method),
                                           shares,
                                           net_size,
                                           to_run_options(run)};
    return on_cluster(cluster,
                      [&](Cluster& engine) { return spanning_tree(engine, input, options); });
  });
  module.def("distributed_edges", [](nb::handle cluster, const Tree& tree) {
    return on_cluster(cluster, [&](Cluster& engine) { return edges(engine, tree); });
  });
  module.def("distributed_cut_into", [](nb::handle cluster, const Tree& tree,
                                        std::int64_t clusters) {
    return on_cluster(cluster, [&](Cluster& engine) { return cut_into(engine, tree, clusters); });
  });
  module.def("distributed_cut_at", [](nb::handle cluster, const Tree& tree, double distance) {
    return on_cluster(cluster, [&](Cluster& engine) { return cut_at(engine, tree, distance); });
  });
}

}  // namespace

std::size_t PythonCluster::slots() const {
  const nb::gil_scoped_acquire held;
  return nb::cast<std::size_t>(cluster_.attr("slots")());
}

Data PythonCluster::apply(const std::string& task, std::span<const Data> inputs) {
  const nb::gil_scoped_acquire held;
  return nb::cast<Data>(
      cluster_.attr("apply")(to_bytes(task), std::vector(inputs.begin(), inputs.end())));
}

Data PythonCluster::apply_to_each(const std::string& task, Data input) {
  const nb::gil_scoped_acquire held;
  return nb::cast<Data>(cluster_.attr("apply_to_each")(to_bytes(task), input));
}

Data PythonCluster::shuffle(Data input, std::size_t parts) {
  const nb::gil_scoped_acquire held;
  return nb::cast<Data>(cluster_.attr("shuffle")(input, parts));
}

void PythonCluster::keep(Data data) {
  const nb::gil_scoped_acquire held;
  cluster_.attr("keep")(data);
}

void PythonCluster::drop(Data data) {
  const nb::gil_scoped_acquire held;
  cluster_.attr("drop")(data);
}

std::vector<std::string> PythonCluster::collect(Data data) {
  const nb::gil_scoped_acquire held;
  std::vector<std::string> messages;
  for (const nb::handle message : cluster_.attr("collect")(data))
    messages.emplace_back(view_of(message));
  return messages;
}

void bind_distributed(nb::module_& module) {
  bind_tasks(module);
  bind_trees(module);
  bind_distributed_centers(module);
}

}  // namespace lowdist::bindings
