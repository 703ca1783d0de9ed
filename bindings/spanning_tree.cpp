#include "convert.h"
#include "tree_method.h"

namespace lowdist::bindings {
namespace {

nb::tuple labels_and_tie(Clustering clustering) {
  return nb::make_tuple(to_array(std::move(clustering.labels)), clustering.tied);
}

}  // namespace

void bind_spanning_tree(nb::module_& module) {
  module.def("spanning_tree", [](const PointsArray& points, std::string_view metric, double eps,
                                 std::int64_t min_samples, nb::handle method, nb::handle run) {
    const SpanningTreeOptions options{parse_metric(metric), eps,
                                      min_samples,          to_run_options(run),
                                      tree_method(method),  exact_above(method)};
    return tree_fields(without_gil([&] { return spanning_tree(to_points(points), options); }));
  });
  module.def("verify_tree",
             [](nb::handle result, const PointsArray& points, bool brute, nb::handle run) {
               const SpanningTree tree = to_tree(result);
               const VerifyOptions options{brute, to_run_options(run)};
               without_gil([&] { verify(tree, to_points(points), options); });
             });
  module.def("linkage", [](const EdgeArray& edges, const DoubleArray& weights) {
    return to_array<double>(without_gil([&] { return linkage(to_tree_view(edges, weights)); }),
                            {weights.size(), 4});
  });
  module.def("cut_into",
             [](const EdgeArray& edges, const DoubleArray& weights, std::int64_t count) {
               return labels_and_tie(
                   without_gil([&] { return cut_into(to_tree_view(edges, weights), count); }));
             });
  module.def("cut_at", [](const EdgeArray& edges, const DoubleArray& weights, double height) {
    return labels_and_tie(
        without_gil([&] { return cut_at(to_tree_view(edges, weights), height); }));
  });
}

}  // namespace lowdist::bindings
