#include "lowdist/embed.h"

#include "fields.h"
#include "point_sets.h"
#include "texts.h"

namespace lowdist::bindings {
namespace {

using embed::Embedding;

/// The fields of an `embed.Embedding`, from a call that needs no GIL.
template <class Map>
nb::dict fields_of(nb::handle run, const Map& map) {
  const RunOptions options = to_run_options(run);
  Embedding embedding = without_gil([&] { return map(options); });
  nb::dict fields;
  fields["metric"] = metric_name(embedding.metric);
  fields["offsets"] = to_array(std::move(embedding.offsets));
  fields["names"] = to_array(std::move(embedding.features));
  fields["values"] = to_array(std::move(embedding.values));
  fields["columns"] = embedding.columns;
  fields["upper_factor"] = embedding.upper_factor;
  fields["lower_slack"] = to_array(std::move(embedding.lower_slack));
  fields["upper_slack"] = to_array(std::move(embedding.upper_slack));
  return fields;
}

embed::VectorsView to_vectors(nb::handle embedding) {
  return {parse_metric(field<std::string_view>(embedding, "metric")),
          borrowed<std::int64_t>(embedding.attr("offsets")),
          borrowed<std::uint64_t>(embedding.attr("names")),
          borrowed<double>(embedding.attr("values"))};
}

embed::Cube to_cube(const DoubleArray& low, double width) {
  return {{low.data(), low.data() + low.size()}, width};
}

void bind_maps_of_sets(nb::module_& module) {
  module.def("bounding_cube", [](nb::handle sets, nb::handle run) {
    const PointSetsView view = to_point_sets(sets);
    const RunOptions options = to_run_options(run);
    embed::Cube cube = without_gil([&] { return embed::bounding_cube(view, options); });
    return nb::make_tuple(to_array(std::move(cube.low)), cube.width);
  });
  module.def("spread_landmarks",
             [](nb::handle sets, std::size_t count, std::string_view metric, nb::handle run) {
               const PointSetsView view = to_point_sets(sets);
               const RunOptions options = to_run_options(run);
               return to_array(without_gil([&] {
                 return embed::spread_landmarks(view, count, parse_metric(metric), options);
               }));
             });
  module.def("embed_emd", [](nb::handle sets, const DoubleArray& low, double width,
                             std::size_t levels, nb::handle run) {
    return fields_of(run, [&, view = to_point_sets(sets)](const RunOptions& options) {
      return embed::emd(view, to_cube(low, width), levels, options);
    });
  });
  module.def("embed_hausdorff", [](nb::handle sets, const PointsArray& landmarks,
                                   std::string_view metric, nb::handle run) {
    return fields_of(run, [&, view = to_point_sets(sets)](const RunOptions& options) {
      return embed::hausdorff(view, to_points(landmarks), parse_metric(metric), options);
    });
  });
  module.def("embed_hausdorff_grids", [](nb::handle sets, const DoubleArray& low, double width,
                                         double eps, double resolution, std::size_t hashes,
                                         std::size_t largest_set, nb::handle run) {
    const embed::HausdorffGrids grids{to_cube(low, width), eps, resolution, hashes, largest_set};
    return fields_of(run, [&, view = to_point_sets(sets)](const RunOptions& options) {
      return embed::hausdorff(view, grids, options);
    });
  });
}

void bind_maps_of_strings(nb::module_& module) {
  module.def("embed_block_edit",
             [](nb::handle strings, bool copies, bool reversals, nb::handle run) {
               return fields_of(run, [&, view = to_strings(strings)](const RunOptions& options) {
                 return embed::block_edit(view, {copies, reversals}, options);
               });
             });
  module.def("embed_edit_l1",
             [](nb::handle strings, std::size_t length, std::size_t repeats, nb::handle run) {
               return fields_of(run, [&, view = to_strings(strings)](const RunOptions& options) {
                 return embed::edit_l1(view, length, repeats, options);
               });
             });
  module.def("embed_edit_hamming", [](nb::handle strings, std::size_t length, nb::handle run) {
    return fields_of(run, [&, view = to_strings(strings)](const RunOptions& options) {
      return embed::edit_hamming(view, length, options);
    });
  });
}

}  // namespace

void bind_embed(nb::module_& module) {
  bind_maps_of_sets(module);
  bind_maps_of_strings(module);
  module.def("embedded_distances", [](nb::handle first, nb::handle second, nb::handle run) {
    const embed::VectorsView rows = to_vectors(first);
    const embed::VectorsView columns = to_vectors(second);
    const RunOptions options = to_run_options(run);
    auto table = without_gil([&] { return embed::distances(rows, columns, options); });
    return to_array<double>(std::move(table),
                            {rows.offsets.size() - 1, columns.offsets.size() - 1});
  });
}

}  // namespace lowdist::bindings
