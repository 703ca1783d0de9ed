#include "lowdist/projection.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "sparse.h"

namespace lowdist::bindings {
namespace {

template <class T, class View>
nb::object image_of(const Projection& projection, const View& points, const RunOptions& run) {
  // NumPy leaves the memory untouched, so the threads that fill it share its page faults.
  nb::object image = nb::module_::import_("numpy").attr("empty")(
      nb::make_tuple(points.rows(), projection.dim()), sizeof(T) == 4 ? "float32" : "float64");
  const auto array = nb::cast<nb::ndarray<T, nb::c_contig>>(image, false);
  without_gil([&] { projection.transform(points, std::span(array.data(), array.size()), run); });
  return image;
}

nb::object transform(const Projection& projection, nb::handle rows, nb::handle options) {
  const RunOptions run = to_run_options(options);
  return with_rows(rows, [&](const auto& points) {
    return projection.suits_float(points) ? image_of<float>(projection, points, run)
                                          : image_of<double>(projection, points, run);
  });
}

Projection make(std::int64_t columns, std::optional<std::int64_t> dim,
                const std::optional<DistancePromise>& promise, std::string_view method,
                std::uint64_t seed, std::optional<std::int64_t> sparsity, bool always_double) {
  const ProjectionOptions options{parse_projection_method(method), seed, sparsity, always_double};
  if (dim.has_value() == promise.has_value()) throw Error("pass either dim or eps, and not both");
  return dim ? Projection(columns, *dim, options) : Projection(columns, *promise, options);
}

}  // namespace

void bind_projection(nb::module_& module) {
  nb::class_<DistancePromise>(module, "DistancePromise")
      .def(nb::init<std::int64_t, double, double>())
      .def("dimension", &projection_dimension);
  nb::class_<Projection>(module, "Projection")
      .def_static("make", &make, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
                  nb::arg(), nb::arg().none(), nb::arg())
      .def("fields",
           [](const Projection& projection) {
             const auto& [method, seed, sparsity, always_double] = projection.options();
             return nb::make_tuple(projection.columns(), projection.dim(),
                                   projection_method_name(method), seed, sparsity, always_double);
           })
      .def("transform", &transform)
      .def("to_bytes",
           [](const Projection& projection) {
             const std::vector<std::byte> bytes = projection.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    return Projection::from_bytes(
                        {static_cast<const std::byte*>(bytes.data()), bytes.size()});
                  })
      .def("save", &Projection::save)
      .def_static("load", &Projection::load);
}

}  // namespace lowdist::bindings
