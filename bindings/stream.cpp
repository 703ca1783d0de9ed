#include "lowdist/stream.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "fields.h"
#include "lowdist/stream_points.h"
#include "run_with.h"

namespace lowdist::bindings {
namespace {

/// Borrows a `stream._inputs.Texts`, or an array of uint64.
stream::Keys to_keys(nb::handle keys) {
  if (!nb::isinstance<nb::tuple>(keys)) return borrowed<std::uint64_t>(keys);
  const auto bytes = borrowed<std::uint8_t>(keys[1]);
  return stream::Texts{borrowed<std::int64_t>(keys[0]),
                       {reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                       nb::cast<bool>(keys[2])};
}

/// Borrows an array of int64 or float64.
stream::Counts to_counts(nb::handle counts) {
  if (nb::cast<std::string_view>(counts.attr("dtype").attr("kind")) == "f")
    return borrowed<double>(counts);
  return borrowed<std::int64_t>(counts);
}

stream::Options to_stream_options(nb::handle options) {
  return {nb::cast<double>(options[0]), nb::cast<double>(options[1]),
          nb::cast<std::uint64_t>(options[2]), nb::cast<double>(options[3])};
}

nb::tuple estimate_fields(const stream::Estimate& estimate) {
  return nb::make_tuple(estimate.value, estimate.lower, estimate.upper);
}

nb::tuple steps_fields(stream::Steps steps) {
  return nb::make_tuple(to_array(std::move(steps.edges)), to_array(std::move(steps.heights)),
                        estimate_fields(steps.error));
}

nb::tuple count_fields(stream::KeyCounts found) {
  return nb::make_tuple(to_array(std::move(found.keys)), to_array(std::move(found.counts)),
                        found.margin, estimate_fields(found.rest));
}

/// The sketch as an object of its own kind's class.
nb::object with_kind(stream::Sketch sketch) {
  switch (sketch.kind()) {
    case stream::Kind::norm:
      return nb::cast(stream::Norm(std::move(sketch)));
    case stream::Kind::distinct:
      return nb::cast(stream::Distinct(std::move(sketch)));
    case stream::Kind::heavy_hitters:
      return nb::cast(stream::HeavyHitters(std::move(sketch)));
    case stream::Kind::sampler:
      return nb::cast(stream::Sampler(std::move(sketch)));
    case stream::Kind::histogram:
      return nb::cast(stream::Histogram(std::move(sketch)));
    default:
      return nb::cast(stream::Points(std::move(sketch)));
  }
}

void bind_any_sketch(nb::module_& module) {
  using stream::Sketch;
  nb::class_<Sketch>(module, "Sketch")
      .def("update",
           [](Sketch& sketch, nb::handle keys, nb::handle counts, nb::handle run) {
             run_with(run,
                      [&, keys = to_keys(keys), counts = to_counts(counts)](
                          const RunOptions& options) { sketch.update(keys, counts, options); });
           })
      .def("ids",
           [](const Sketch& sketch, nb::handle keys, nb::handle run) {
             return to_array(run_with(run, [&, keys = to_keys(keys)](const RunOptions& options) {
               return sketch.ids(keys, options);
             }));
           })
      .def("text_of",
           [](const Sketch& sketch, std::uint64_t id) {
             const auto text = sketch.text_of(id);
             return text ? std::optional(nb::bytes(text->data(), text->size())) : std::nullopt;
           })
      .def_static("may_be_text", &Sketch::may_be_text)
      .def("merge", &Sketch::merge)
      .def("subtract", &Sketch::subtract)
      .def("copy", [](const Sketch& sketch) { return with_kind(sketch); })
      .def("options",
           [](const Sketch& sketch) {
             const stream::Options& options = sketch.options();
             return nb::make_tuple(options.eps, options.confidence, options.seed,
                                   options.resolution);
           })
      .def("shape", &Sketch::shape)
      .def("bytes", &Sketch::bytes)
      .def("total", &Sketch::total)
      .def("to_bytes",
           [](const Sketch& sketch) {
             const std::vector<std::byte> bytes = sketch.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("save", &Sketch::save, nb::call_guard<nb::gil_scoped_release>());
  module.def("sketch_from_bytes", [](const nb::bytes& bytes) {
    return with_kind(
        Sketch::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()}));
  });
  module.def("load_sketch",
             [](const std::filesystem::path& path) { return with_kind(Sketch::load(path)); });
}

void bind_key_sketches(nb::module_& module) {
  using namespace stream;
  nb::class_<stream::Norm, Sketch>(module, "Norm")
      .def(nb::new_(
          [](nb::handle options, double p) { return stream::Norm(p, to_stream_options(options)); }))
      .def("estimate",
           [](const stream::Norm& sketch) { return estimate_fields(sketch.estimate()); });
  nb::class_<Distinct, Sketch>(module, "Distinct")
      .def(nb::new_([](nb::handle options) { return Distinct(to_stream_options(options)); }))
      .def("estimate", [](const Distinct& sketch) { return estimate_fields(sketch.estimate()); });
  nb::class_<HeavyHitters, Sketch>(module, "HeavyHitters")
      .def(nb::new_([](nb::handle options, std::int64_t k) {
        return HeavyHitters(k, to_stream_options(options));
      }))
      .def("top",
           [](const HeavyHitters& sketch, std::int64_t k, nb::handle run) {
             return count_fields(
                 run_with(run, [&](const RunOptions& options) { return sketch.top(k, options); }));
           })
      .def("estimate", [](const HeavyHitters& sketch, nb::handle keys, nb::handle run) {
        return count_fields(run_with(run, [&, keys = to_keys(keys)](const RunOptions& options) {
          return sketch.estimate(keys, options);
        }));
      });
  nb::class_<Sampler, Sketch>(module, "Sampler")
      .def(nb::new_([](nb::handle options, std::int64_t size) {
        return Sampler(size, to_stream_options(options));
      }))
      .def("sample", [](const Sampler& sketch, bool all, nb::handle run) {
        stream::Sample found = run_with(run, [&](const RunOptions& options) {
          return all ? sketch.recover(options) : sketch.sample(options);
        });
        return nb::make_tuple(to_array(std::move(found.keys)), to_array(std::move(found.counts)),
                              found.complete);
      });
  nb::class_<Histogram, Sketch>(module, "Histogram")
      .def(nb::new_([](nb::handle options, std::int64_t domain, std::int64_t buckets) {
        return Histogram(domain, buckets, to_stream_options(options));
      }))
      .def("buckets",
           [](const Histogram& sketch, std::int64_t count, nb::handle run) {
             Buckets found = run_with(
                 run, [&](const RunOptions& options) { return sketch.buckets(count, options); });
             return nb::make_tuple(steps_fields(std::move(found.steps)), found.least_error);
           })
      .def("wavelets", [](const Histogram& sketch, std::int64_t count, nb::handle run) {
        Wavelets found = run_with(
            run, [&](const RunOptions& options) { return sketch.wavelets(count, options); });
        return nb::make_tuple(steps_fields(std::move(found.steps)),
                              to_array(std::move(found.indices)),
                              to_array(std::move(found.coefficients)));
      });
}

void bind_point_sketch(nb::module_& module) {
  using stream::Points;
  nb::class_<Points, stream::Sketch>(module, "Points")
      .def(nb::new_([](nb::handle options, const std::vector<double>& low,
                       const std::vector<double>& high, std::int64_t levels) {
        return Points(low, high, levels, to_stream_options(options));
      }))
      .def("update",
           [](Points& sketch, const PointsArray& points, nb::handle counts, nb::handle run) {
             run_with(run, [&, counts = to_counts(counts)](const RunOptions& options) {
               sketch.update(to_points(points), counts, options);
             });
           })
      .def("spanning_tree",
           [](const Points& sketch, nb::handle run) {
             return estimate_fields(run_with(
                 run, [&](const RunOptions& options) { return sketch.spanning_tree(options); }));
           })
      .def("matching", [](const Points& sketch) { return estimate_fields(sketch.matching()); })
      .def("emd", [](const Points& sketch, const Points& other, nb::handle run) {
        return estimate_fields(
            run_with(run, [&](const RunOptions& options) { return sketch.emd(other, options); }));
      });
}

}  // namespace

void bind_stream(nb::module_& module) {
  nb::module_ own = module.def_submodule("stream");
  bind_any_sketch(own);
  bind_key_sketches(own);
  bind_point_sketch(own);
}

}  // namespace lowdist::bindings
