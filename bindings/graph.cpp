#include "lowdist/graph.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "fields.h"
#include "lowdist/connectivity.h"
#include "lowdist/distance_oracle.h"
#include "run_with.h"

namespace lowdist::bindings {
namespace {

using graph::Connectivity;
using graph::DistanceOracle;
using OptionalCount = std::optional<std::int64_t>;

std::span<const Edge> to_vertex_pairs(const EdgeArray& pairs) {
  return {reinterpret_cast<const Edge*>(pairs.data()), pairs.shape(0)};
}

/// Borrows the arrays of a `graph._inputs.Graph`.
graph::GraphView to_graph(nb::handle given) {
  const auto weights = array_field<DoubleArray>(given, "weights");
  return {field<std::int64_t>(given, "vertices"),
          to_vertex_pairs(array_field<EdgeArray>(given, "edges")),
          {weights.data(), weights.size()}};
}

nb::tuple graph_fields(graph::Graph found) {
  const std::size_t count = found.edges.size();
  return nb::make_tuple(found.vertices, to_array<std::int64_t>(std::move(found.edges), {count, 2}),
                        to_array(std::move(found.weights)));
}

/// Calls `function` with the graph and the run's options, without the GIL.
template <class Function>
auto run_on_graph(nb::handle given, nb::handle run, const Function& function) {
  const graph::GraphView view = to_graph(given);
  return run_with(run, [&](const RunOptions& options) { return function(view, options); });
}

nb::dict graph_embedding_fields(graph::Embedding embedding) {
  nb::dict fields;
  fields["vectors"] =
      to_array<double>(std::move(embedding.vectors), {embedding.components.size(), embedding.dim});
  fields["metric"] = metric_name(embedding.metric);
  fields["components"] = to_array(std::move(embedding.components));
  fields["distortion"] = embedding.distortion();
  fields["min_ratio"] = embedding.min_ratio;
  fields["max_ratio"] = embedding.max_ratio;
  fields["all_pairs"] = embedding.all_pairs;
  return fields;
}

void bind_graph_functions(nb::module_& module) {
  using View = graph::GraphView;
  module.def("simplified_graph", [](nb::handle given, nb::handle run) {
    return graph_fields(run_on_graph(given, run, &graph::simplified));
  });
  module.def("spanner", [](nb::handle given, double stretch, int method, nb::handle run) {
    return graph_fields(run_on_graph(given, run, [&](View view, const RunOptions& options) {
      return graph::spanner(view, stretch, static_cast<graph::SpannerMethod>(method), options);
    }));
  });
  module.def("graph_stretch", [](nb::handle given, nb::handle subgraph, nb::handle run) {
    const View part = to_graph(subgraph);
    return run_on_graph(given, run, [&](View view, const RunOptions& options) {
      return graph::stretch(view, part, options);
    });
  });
  module.def("matousek", [](nb::handle given, double stretch, OptionalCount dim,
                            OptionalCount sources, nb::handle run) {
    return graph_embedding_fields(run_on_graph(given, run, [&](View view, const RunOptions& own) {
      return graph::matousek(view, stretch, {dim, sources, own});
    }));
  });
  module.def("bourgain", [](nb::handle given, std::string_view metric, OptionalCount dim,
                            OptionalCount sources, nb::handle run) {
    return graph_embedding_fields(run_on_graph(given, run, [&](View view, const RunOptions& own) {
      return graph::bourgain(view, parse_metric(metric), {dim, sources, own});
    }));
  });
}

/// Binds the class with what reads and writes it.
template <class T>
nb::class_<T> stored_graph_class(nb::module_& module, const char* name) {
  using File = const std::filesystem::path&;
  return nb::class_<T>(module, name)
      .def_static("load",
                  [](File path, nb::handle run) {
                    return run_with(run, [&](const RunOptions& own) { return T::load(path, own); });
                  })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    const std::span data(static_cast<const std::byte*>(bytes.data()), bytes.size());
                    return without_gil([&] { return T::from_bytes(data); });
                  })
      .def("save",
           [](const T& self, File path, nb::handle run) {
             run_with(run, [&](const RunOptions& own) { self.save(path, own); });
           })
      .def("to_bytes",
           [](const T& self) {
             const std::vector<std::byte> bytes = without_gil([&] { return self.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_prop_ro("vertices", &T::vertices)
      .def("nbytes", &T::bytes, nb::call_guard<nb::gil_scoped_release>());
}

DistanceOracle build_distance_oracle(nb::handle given, std::optional<double> stretch, int method,
                                     const nb::bytes& names, nb::handle run) {
  const std::string text(names.c_str(), names.size());
  return run_on_graph(given, run, [&](graph::GraphView view, const RunOptions& options) {
    return DistanceOracle(view, {stretch, static_cast<graph::OracleMethod>(method), text, options});
  });
}

void bind_distance_oracle(nb::module_& module) {
  using Self = const DistanceOracle&;
  stored_graph_class<DistanceOracle>(module, "DistanceOracle")
      .def_static("build", &build_distance_oracle)
      .def_prop_ro("method", [](Self self) { return static_cast<int>(self.method()); })
      .def_prop_ro("stretch", &DistanceOracle::stretch)
      .def_prop_ro("names",
                   [](Self self) { return nb::bytes(self.names().data(), self.names().size()); })
      .def("query_one", [](Self self, std::int64_t u, std::int64_t v) { return self.query(u, v); })
      .def("query",
           [](Self self, const EdgeArray& pairs, nb::handle run) {
             return to_array(run_with(run, [&](const RunOptions& options) {
               return self.query(to_vertex_pairs(pairs), options);
             }));
           })
      .def("bounds", [](Self self, const EdgeArray& pairs, nb::handle run) {
        auto [lower, upper] = run_with(run, [&](const RunOptions& options) {
          return self.bounds(to_vertex_pairs(pairs), options);
        });
        return nb::make_tuple(to_array(std::move(lower)), to_array(std::move(upper)));
      });
}

void update_connectivity(Connectivity& sketch, const EdgeArray& edges, const IntegerArray& counts,
                         const DoubleArray& weights, nb::handle run) {
  const graph::EdgeUpdates updates{
      to_vertex_pairs(edges), {counts.data(), counts.size()}, {weights.data(), weights.size()}};
  run_with(run, [&](const RunOptions& options) { sketch.update(updates, options); });
}

template <auto Query>
auto ask_connectivity(const Connectivity& sketch, nb::handle run) {
  return run_with(run, [&](const RunOptions& options) { return (sketch.*Query)(options); });
}

// Whatever waits for the sketch's lock first gives up the GIL, which the lock's holder may need.
void bind_connectivity(nb::module_& module) {
  using Self = const Connectivity&;
  const nb::call_guard<nb::gil_scoped_release> released;
  stored_graph_class<Connectivity>(module, "Connectivity")
      .def_static("empty",
                  [](std::int64_t vertices, std::uint64_t seed, double eps, OptionalCount most) {
                    return Connectivity(vertices, {seed, eps, most});
                  })
      .def_prop_ro("seed", [](Self self) { return self.options().seed; })
      .def_prop_ro("eps", [](Self self) { return self.options().eps; })
      .def_prop_ro("capacity", [](Self self) { return self.options().capacity; })
      .def("exact", &Connectivity::exact, released)
      .def("merge", &Connectivity::merge, released)
      .def("subtract", &Connectivity::subtract, released)
      .def("update", &update_connectivity)
      .def("is_bipartite", &ask_connectivity<&Connectivity::is_bipartite>)
      .def("components",
           [](Self self, nb::handle run) {
             return to_array(ask_connectivity<&Connectivity::components>(self, run));
           })
      .def("forest",
           [](Self self, nb::handle run) {
             return graph_fields(ask_connectivity<&Connectivity::forest>(self, run));
           })
      .def("tree_weight",
           [](Self self, nb::handle run) {
             const auto [lower, upper] = ask_connectivity<&Connectivity::tree_weight>(self, run);
             return std::pair(lower, upper);
           })
      .def("connected", [](Self self, const EdgeArray& pairs, nb::handle run) {
        return to_array(run_with(run, [&](const RunOptions& options) {
          return self.connected(to_vertex_pairs(pairs), options);
        }));
      });
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_graph_functions(module);
  bind_distance_oracle(module);
  bind_connectivity(module);
}

}  // namespace lowdist::bindings
