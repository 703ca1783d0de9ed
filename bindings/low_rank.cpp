#include "lowdist/low_rank.h"

#include "fields.h"
#include "matrix.h"

namespace lowdist::bindings {
namespace {

nb::dict low_rank_fields(LowRank result, const DataMatrix& matrix) {
  const std::size_t rank = result.values.size();
  nb::dict fields = bound_fields(result);
  fields["U"] = to_array<double>(std::move(result.left), {matrix.rows(), rank});
  fields["s"] = to_array(std::move(result.values));
  fields["Vt"] = to_array<double>(std::move(result.right), {rank, matrix.columns()});
  fields["mean"] = result.mean.empty() ? nb::none() : to_array(std::move(result.mean));
  fields["norm"] = result.norm;
  fields["method"] = low_rank_method_name(result.method);
  return fields;
}

LowRank to_low_rank(nb::handle result) {
  LowRank read;
  read.left = matrix_field(result, "U");
  read.values = vector_field<double>(result, "s");
  read.right = matrix_field(result, "Vt");
  read.mean = vector_field<double>(result, "mean");
  read.norm = field<double>(result, "norm");
  return with_bound_fields(result, std::move(read));
}

}  // namespace

void bind_low_rank(nb::module_& module) {
  module.def("low_rank", [](nb::handle given, std::int64_t rank, double eps, bool center,
                            std::string_view method, nb::handle run) {
    const DataMatrix matrix = to_matrix(given);
    const LowRankOptions options{eps, center, parse_low_rank_method(method), to_run_options(run)};
    return low_rank_fields(without_gil([&] { return low_rank(matrix, rank, options); }), matrix);
  });
  module.def("verify_low_rank",
             [](nb::handle result, nb::handle given, bool brute, nb::handle run) {
               const LowRank claimed = to_low_rank(result);
               const DataMatrix matrix = to_matrix(given);
               const VerifyOptions options{brute, to_run_options(run)};
               without_gil([&] { verify(claimed, matrix, options); });
             });
  module.def("sketch_product", [](nb::handle first, nb::handle second, double eps,
                                  double confidence, bool estimate_error, nb::handle run) {
    const DataMatrix left = to_matrix(first);
    const DataMatrix right = to_matrix(second);
    const ProductOptions options{confidence, estimate_error, to_run_options(run)};
    SketchedProduct product =
        without_gil([&] { return sketch_product(left, right, eps, options); });
    return nb::make_tuple(
        to_array<double>(std::move(product.values), {left.columns(), right.columns()}),
        product.error.value_or(0.0));
  });
}

}  // namespace lowdist::bindings
