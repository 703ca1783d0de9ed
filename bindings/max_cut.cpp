#include "lowdist/max_cut.h"

#include "fields.h"

namespace lowdist::bindings {
namespace {

nb::dict cut_fields(MaxCut cut) {
  nb::dict fields;
  fields["labels"] = to_array(std::move(cut.labels));
  fields["value"] = cut.value;
  fields["upper_bound"] = cut.upper_bound;
  fields["ratio"] = cut.ratio;
  fields["exact"] = cut.exact;
  fields["batches"] = to_array(std::move(cut.batches));
  fields["diagonal"] = to_array(std::move(cut.diagonal));
  return fields;
}

MaxCut to_cut(nb::handle cut) {
  return {vector_field<std::int64_t>(cut, "labels"),
          field<double>(cut, "value"),
          field<double>(cut, "upper_bound"),
          field<double>(cut, "ratio"),
          field<bool>(cut, "exact"),
          vector_field<std::int64_t>(cut, "batches"),
          vector_field<double>(cut, "diagonal")};
}

}  // namespace

void bind_max_cut(nb::module_& module) {
  module.def("max_cut", [](const PointsArray& points, bool bound, nb::handle run) {
    const CutOptions options{bound, to_run_options(run)};
    return cut_fields(without_gil([&] { return max_cut(to_points(points), options); }));
  });
  module.def("cut_value",
             [](const PointsArray& points, const IntegerArray& labels, nb::handle run) {
               const RunOptions options = to_run_options(run);
               return without_gil([&] {
                 return cut_value(to_points(points), {labels.data(), labels.size()}, options);
               });
             });
  module.def("verify_cut",
             [](nb::handle result, const PointsArray& points, bool brute, nb::handle run) {
               const MaxCut cut = to_cut(result);
               const VerifyOptions options{brute, to_run_options(run)};
               without_gil([&] { verify(cut, to_points(points), options); });
             });
}

}  // namespace lowdist::bindings
