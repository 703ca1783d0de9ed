#include "lowdist/similar_pairs.h"

#include "fields.h"
#include "items.h"
#include "lowdist/verify_search.h"
#include "texts.h"

namespace lowdist::bindings {
namespace {

static_assert(sizeof(RowPair) == 2 * sizeof(std::int64_t));

JoinItems to_join_items(nb::handle items) {
  if (nb::hasattr(items, "code_points")) return to_strings(items);
  return std::visit([](const auto& view) { return JoinItems(view); }, to_items(items));
}

/// The fields of a `_pairs.Join`, which must outlive it.
struct Join {
  explicit Join(nb::handle join)
      : items(to_join_items(join.attr("items"))), radius(field<double>(join, "radius")) {
    options.run = to_run_options(join.attr("run"));
    const auto metric = field<std::string_view>(join, "metric");
    if (std::holds_alternative<PointsView>(items)) options.metric = parse_metric(metric);
    if (std::holds_alternative<StringsView>(items)) options.edit_metric = parse_edit_metric(metric);
  }

  JoinItems items;
  double radius;
  JoinOptions options;
};

nb::tuple to_tuple(Pairs pairs) {
  const std::size_t count = pairs.rows.size();
  return nb::make_tuple(to_array<std::int64_t>(std::move(pairs.rows), {count, 2}),
                        to_array(std::move(pairs.distances)));
}

}  // namespace

void bind_similar_pairs(nb::module_& module) {
  module.def("similar_pairs", [](nb::handle request, std::int64_t max_pairs) {
    Join join(request);
    join.options.max_pairs = max_pairs;
    return to_tuple(
        without_gil([&] { return similar_pairs(join.items, join.radius, join.options); }));
  });
  module.def("closest_pairs", [](nb::handle request, std::int64_t count, std::int64_t max_pairs) {
    Join join(request);
    join.options.max_pairs = max_pairs;
    return to_tuple(
        without_gil([&] { return closest_pairs(join.items, count, join.radius, join.options); }));
  });
  module.def("count_similar_pairs", [](nb::handle request) {
    const Join join(request);
    return without_gil([&] { return count_similar_pairs(join.items, join.radius, join.options); });
  });
  module.def("near_duplicates", [](nb::handle request) {
    const Join join(request);
    NearDuplicates found =
        without_gil([&] { return near_duplicates(join.items, join.radius, join.options); });
    return nb::make_tuple(to_array(std::move(found.duplicate_of)),
                          to_array(std::move(found.groups)), to_array(std::move(found.matches)));
  });
  module.def("verify_search", [](nb::handle request, nb::handle found) {
    const Join join(request);
    const nb::object asking = found.attr("queries");
    const auto queries = asking.is_none() ? std::nullopt : std::optional(to_join_items(asking));
    const auto offsets = vector_field<std::int64_t>(found, "offsets");
    const auto rows = vector_field<std::int64_t>(found, "rows");
    const auto distances = vector_field<double>(found, "distances");
    const auto reaches = vector_field<double>(found, "reaches");
    return without_gil([&] {
      return verify_search(join.items, queries, {offsets, rows, distances, reaches}, join.options);
    });
  });
  nb::class_<PairStream>(module, "PairStream")
      .def(
          "__init__",
          [](PairStream* self, nb::handle request) {
            const Join join(request);
            without_gil([&] { new (self) PairStream(join.items, join.radius, join.options); });
          },
          nb::keep_alive<1, 2>())
      .def("next", [](PairStream& self, std::size_t count, nb::handle run) {
        const RunOptions options = to_run_options(run);
        return to_tuple(without_gil([&] { return self.next(count, options); }));
      });
}

}  // namespace lowdist::bindings
