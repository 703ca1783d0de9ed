#include "lowdist/robust_regression.h"

#include <nanobind/stl/optional.h>

#include "fields.h"
#include "matrix.h"
#include "run_with.h"

namespace lowdist::bindings {
namespace {

Loss to_loss(std::string_view name, std::optional<double> parameter, bool orlicz) {
  if (name == "quantile") return {Loss::Kind::quantile, parameter, orlicz};
  if (name == "lp") return {Loss::Kind::lp, parameter, orlicz};
  if (name == "huber") return {Loss::Kind::huber, parameter, orlicz};
  throw Error("the loss is not quantile, lp or huber");
}

nb::dict robust_fields(RobustFit fit) {
  nb::dict fields = bound_fields(fit);
  fields["parameter"] = *fit.loss.parameter;
  fields["x"] = to_array(std::move(fit.x));
  fields["residuals"] = to_array(std::move(fit.residuals));
  fields["independent_bound"] = fit.independent_bound;
  fields["iterations"] = fit.iterations;
  fields["dual"] = to_array(std::move(fit.dual));
  fields["basis"] = to_array(std::move(fit.basis));
  fields["collinear"] = to_array(std::move(fit.collinear));
  fields["null_vectors"] = to_array(std::move(fit.null_vectors));
  return fields;
}

RobustFit to_robust_fit(nb::handle result) {
  RobustFit fit;
  fit.loss = to_loss(field<std::string_view>(result, "loss"), field<double>(result, "parameter"),
                     field<bool>(result, "orlicz"));
  fit.x = vector_field<double>(result, "x");
  fit.residuals = vector_field<double>(result, "residuals");
  fit.independent_bound = field<double>(result, "independent_bound");
  fit.dual = vector_field<double>(result, "dual");
  fit.basis = vector_field<std::int64_t>(result, "basis");
  fit.collinear = vector_field<std::int64_t>(result, "collinear");
  fit.null_vectors = vector_field<double>(result, "null_vectors");
  return with_bound_fields(result, std::move(fit));
}

}  // namespace

void bind_robust_regression(nb::module_& module) {
  module.def(
      "robust_regression",
      [](nb::handle matrix, const DoubleArray& target, std::string_view name,
         std::optional<double> parameter, bool orlicz, std::size_t max_iterations, nb::handle run) {
        const DataMatrix view = to_matrix(matrix);
        const Loss loss = to_loss(name, parameter, orlicz);
        const RobustOptions options{max_iterations, to_run_options(run)};
        return robust_fields(without_gil([&] {
          return robust_regression(view, {target.data(), target.size()}, loss, options);
        }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("collinear_columns", [](nb::handle matrix, nb::handle run) {
    const DataMatrix view = to_matrix(matrix);
    CollinearColumns found =
        run_with(run, [&](const RunOptions& options) { return collinear_columns(view, options); });
    const std::size_t count = found.columns.size();
    return nb::make_tuple(to_array(std::move(found.columns)),
                          to_array<double>(std::move(found.null_vectors), {count, view.columns()}),
                          to_array(std::move(found.unproved)));
  });
  module.def("verify_robust_fit",
             [](nb::handle result, nb::handle matrix, const DoubleArray& target, nb::handle run) {
               const RobustFit fit = to_robust_fit(result);
               const DataMatrix view = to_matrix(matrix);
               const VerifyOptions options{false, to_run_options(run)};
               without_gil([&] { verify(fit, view, {target.data(), target.size()}, options); });
             });
}

}  // namespace lowdist::bindings
