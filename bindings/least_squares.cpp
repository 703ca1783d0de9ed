#include "lowdist/least_squares.h"

#include <nanobind/stl/string.h>

#include "fields.h"
#include "matrix.h"

namespace lowdist::bindings {
namespace {

nb::dict least_squares_fields(LeastSquares fit) {
  nb::dict fields = bound_fields(fit);
  const std::size_t targets = fit.costs.size();
  const std::size_t columns = fit.x.size() / targets;
  fields["x"] = to_array<double>(std::move(fit.x), {columns, targets});
  fields["costs"] = to_array(std::move(fit.costs));
  fields["independent_bound"] = fit.independent_bound;
  fields["probable_bound"] = fit.probable_bound;
  fields["backward_error"] = fit.backward_error;
  fields["independent"] = to_array(std::move(fit.independent));
  fields["method"] = least_squares_method_name(fit.method);
  fields["passes"] = fit.passes;
  return fields;
}

LeastSquares to_least_squares(nb::handle result, const DoubleArray& x) {
  LeastSquares fit;
  fit.x.assign(x.data(), x.data() + x.size());
  fit.costs = vector_field<double>(result, "costs");
  fit.independent_bound = field<double>(result, "independent_bound");
  fit.backward_error = field<double>(result, "backward_error");
  fit.independent = vector_field<std::int64_t>(result, "independent");
  return with_bound_fields(result, std::move(fit));
}

RowSummary to_summary(const DoubleArray& values) {
  return {{values.data(), values.data() + values.size()}};
}

}  // namespace

void bind_least_squares(nb::module_& module) {
  module.def("least_squares", [](nb::handle a, nb::handle b, double eps, std::string_view method,
                                 nb::handle run) {
    const LeastSquaresOptions options{eps, parse_least_squares_method(method), to_run_options(run)};
    const DataMatrix matrix = to_matrix(a);
    const DataMatrix targets = to_matrix(b);
    return least_squares_fields(
        without_gil([&] { return least_squares(matrix, targets, options); }));
  });
  module.def("verify_least_squares", [](nb::handle result, const DoubleArray& x, nb::handle a,
                                        nb::handle b, nb::handle run) {
    const LeastSquares fit = to_least_squares(result, x);
    const RunOptions options = to_run_options(run);
    const DataMatrix matrix = to_matrix(a);
    const DataMatrix targets = to_matrix(b);
    without_gil([&] { verify(fit, matrix, targets, options); });
  });
  module.def("summarize_rows", [](nb::handle a, nb::handle b, nb::handle run) {
    const RunOptions options = to_run_options(run);
    const DataMatrix matrix = to_matrix(a);
    const DataMatrix target = to_matrix(b);
    return to_array(without_gil([&] { return summarize_rows(matrix, target, options).values; }));
  });
  module.def("merge_row_summaries",
             [](const DoubleArray& first, const DoubleArray& second, nb::handle run) {
               const RunOptions options = to_run_options(run);
               return to_array(without_gil(
                   [&] { return merge(to_summary(first), to_summary(second), options).values; }));
             });
  module.def("solve_row_summary", [](const DoubleArray& summary, nb::handle run) {
    const RunOptions options = to_run_options(run);
    return least_squares_fields(
        without_gil([&] { return least_squares(to_summary(summary), options); }));
  });
}

}  // namespace lowdist::bindings
