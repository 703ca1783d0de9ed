#include "lowdist/lsh.h"

#include "items.h"

namespace lowdist::bindings {
namespace {

using namespace lsh;

using SketchArray = nb::ndarray<const std::uint64_t, nb::c_contig, nb::device::cpu>;

Sketches to_sketches(const SketchArray& array) { return {array.data(), array.size()}; }

template <class T>
nb::object to_table(std::vector<T> values, std::size_t columns) {
  const std::size_t rows = values.size() / columns;
  return to_array<T>(std::move(values), {rows, columns});
}

/// Calls `function(items, run options)` without the GIL.
template <class Function>
auto call_with(nb::handle items, nb::handle run, const Function& function) {
  const Items view = to_items(items);
  const RunOptions options = to_run_options(run);
  return without_gil([&] { return function(view, options); });
}

void bind_families(nb::module_& module) {
  nb::enum_<Family>(module, "Family")
      .value("bit_sampling", Family::bit_sampling)
      .value("gaussian", Family::gaussian)
      .value("cauchy", Family::cauchy)
      .value("hyperplane", Family::hyperplane)
      .value("cross_polytope", Family::cross_polytope)
      .value("min_hash", Family::min_hash);
  nb::class_<HashFamily>(module, "HashFamily")
      .def("__init__",
           [](HashFamily* self, Family family, std::int64_t columns, std::int64_t hashes,
              double width, std::int64_t dim, bool hadamard, std::uint64_t seed) {
             without_gil([&] {
               new (self) HashFamily({family, columns, hashes, width, dim, hadamard, seed});
             });
           })
      .def("hash",
           [](const HashFamily& self, nb::handle items, nb::handle run) {
             return to_array(
                 call_with(items, run, [&](const auto&... call) { return self.hash(call...); }));
           })
      .def("collision_probability", &HashFamily::collision_probability);
}

Method to_method(std::string_view name) {
  if (name == "standard") return Method::standard;
  if (name == "cross_polytope") return Method::cross_polytope;
  if (name == "recentred" || name == "recentered") return Method::recentred;
  throw Error(R"(method must be "standard", "cross_polytope" or "recentred", but it is ")" +
              std::string(name) + '"');
}

void bind_lsh_index(nb::module_& module) {
  nb::class_<lsh::Index>(module, "LshIndex")
      .def(
          "__init__",
          [](lsh::Index* self, nb::handle items, std::string_view metric, std::string_view method,
             std::int64_t tables, double width, nb::handle run) {
            call_with(items, run, [&](const Items& view, const RunOptions& options) {
              new (self) lsh::Index(
                  view, {parse_distance(metric), to_method(method), tables, width, options});
            });
          },
          nb::keep_alive<1, 2>())
      .def("search", [](const lsh::Index& self, nb::handle queries, std::int64_t k, double recall,
                        nb::handle run) {
        Found found = call_with(queries, run, [&](const Items& view, const RunOptions& options) {
          return self.search(view, k, recall, options);
        });
        return nb::make_tuple(to_tuple(std::move(found.neighbors)),
                              to_array(std::move(found.checked)));
      });
}

void bind_sketch(nb::module_& module) {
  nb::class_<BitSketch>(module, "BitSketch")
      .def("__init__",
           [](BitSketch* self, std::string_view metric, std::int64_t columns, std::int64_t bits,
              double scale, std::uint64_t seed) {
             without_gil([&] {
               new (self) BitSketch({parse_distance(metric), columns, bits, scale, seed});
             });
           })
      .def_prop_ro("words", &BitSketch::words)
      .def("sketch",
           [](const BitSketch& self, nb::handle items, nb::handle run) {
             return to_table(
                 call_with(items, run, [&](const auto&... call) { return self.sketch(call...); }),
                 self.words());
           })
      .def("flip_probability", &BitSketch::flip_probability)
      .def("estimate",
           [](const BitSketch& self, const SketchArray& first, const SketchArray& second,
              double confidence) {
             Estimates found = without_gil([&] {
               return self.estimate(to_sketches(first), to_sketches(second), confidence);
             });
             return nb::make_tuple(to_array(std::move(found.distances)),
                                   to_array(std::move(found.low)), to_array(std::move(found.high)));
           })
      .def("nearest", [](const BitSketch& self, const SketchArray& base, const SketchArray& queries,
                         std::int64_t k, nb::handle run) {
        const RunOptions options = to_run_options(run);
        return to_tuple(without_gil(
            [&] { return self.nearest(to_sketches(base), to_sketches(queries), k, options); }));
      });
}

void bind_table(nb::module_& module) {
  nb::class_<OneProbeTable>(module, "OneProbeTable")
      .def(
          "__init__",
          [](OneProbeTable* self, nb::handle items, bool grid, std::string_view metric,
             double radius, double eps, double confidence, std::int64_t size, nb::handle run) {
            call_with(items, run, [&](const Items& view, const RunOptions& its_run) {
              const TableOptions options{
                  parse_distance(metric), radius, eps, confidence, size, its_run};
              new (self)
                  OneProbeTable(grid ? OneProbeTable::grid(std::get<PointsView>(view), options)
                                     : OneProbeTable::decision(view, options));
            });
          },
          nb::keep_alive<1, 2>())
      .def_prop_ro("guaranteed", &OneProbeTable::guaranteed)
      .def_prop_ro("bytes", &OneProbeTable::bytes)
      .def("query", [](const OneProbeTable& self, nb::handle queries, nb::handle run) {
        lsh::Matches found =
            call_with(queries, run, [&](const auto&... call) { return self.query(call...); });
        return nb::make_tuple(to_array(std::move(found.distances)),
                              to_array(std::move(found.rows)));
      });
}

}  // namespace

void bind_lsh(nb::module_& module) {
  bind_families(module);
  bind_lsh_index(module);
  bind_sketch(module);
  bind_table(module);
}

}  // namespace lowdist::bindings
