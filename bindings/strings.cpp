#include "texts.h"

namespace lowdist::bindings {

void bind_strings(nb::module_& module) {
  module.def("edit_distance", [](nb::handle pair, std::string_view metric, nb::handle run) {
    const EditOptions options{parse_edit_metric(metric), to_run_options(run)};
    const StringsView strings = to_strings(pair);
    return without_gil([&] { return edit_distance(strings[0], strings[1], options); });
  });
  module.def(
      "nearest_strings",
      [](nb::handle strings, nb::handle queries, std::int64_t k, std::string_view metric,
         nb::handle run) {
        const EditOptions options{parse_edit_metric(metric), to_run_options(run)};
        const StringsView known = to_strings(strings);
        const auto asked = queries.is_none() ? std::nullopt : std::optional(to_strings(queries));
        return to_tuple(without_gil([&] { return nearest_strings(known, asked, k, options); }));
      },
      nb::arg("strings"), nb::arg("queries").none(), nb::arg("k"), nb::arg("metric"),
      nb::arg("run"));
}

}  // namespace lowdist::bindings
