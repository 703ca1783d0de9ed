#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cerrno>
#include <filesystem>

#include "convert.h"

namespace lowdist::bindings {

void bind_basis_pursuit(nb::module_& module);
void bind_embed(nb::module_& module);
void bind_facility(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_distributed_transport(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_hausdorff(nb::module_& module);
void bind_centers(nb::module_& module);
void bind_hdbscan(nb::module_& module);
void bind_index(nb::module_& module);
void bind_k_means(nb::module_& module);
void bind_knn(nb::module_& module);
void bind_least_squares(nb::module_& module);
void bind_projection(nb::module_& module);
void bind_reduce(nb::module_& module);
void bind_low_rank(nb::module_& module);
void bind_robust_regression(nb::module_& module);
void bind_lsh(nb::module_& module);
void bind_similar_pairs(nb::module_& module);
void bind_max_cut(nb::module_& module);
void bind_spanning_tree(nb::module_& module);
void bind_stream(nb::module_& module);
void bind_strings(nb::module_& module);
void bind_subspace(nb::module_& module);
void bind_tokens(nb::module_& module);
void bind_transport(nb::module_& module);

}  // namespace lowdist::bindings

NB_MODULE(_core, module) {
  using namespace lowdist;
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::filesystem::filesystem_error& error) {
      errno = error.code().value();
      PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
    }
  });
  module.attr("version") = LOWDIST_VERSION;
  module.attr("max_rows") = kMaxRows;
  module.def("available_kernels", &available_kernels);
  module.def("active_kernels", &active_kernels);
  module.def("blas_kernels", &blas_kernels);
  module.def("metric_name", [](std::string_view name) { return metric_name(parse_metric(name)); });
  bindings::bind_basis_pursuit(module);
  bindings::bind_embed(module);
  bindings::bind_facility(module);
  bindings::bind_distributed(module);
  bindings::bind_distributed_transport(module);
  bindings::bind_graph(module);
  bindings::bind_hausdorff(module);
  bindings::bind_centers(module);
  bindings::bind_hdbscan(module);
  bindings::bind_index(module);
  bindings::bind_k_means(module);
  bindings::bind_knn(module);
  bindings::bind_least_squares(module);
  bindings::bind_projection(module);
  bindings::bind_reduce(module);
  bindings::bind_low_rank(module);
  bindings::bind_robust_regression(module);
  bindings::bind_lsh(module);
  bindings::bind_similar_pairs(module);
  bindings::bind_max_cut(module);
  bindings::bind_spanning_tree(module);
  bindings::bind_stream(module);
  bindings::bind_strings(module);
  bindings::bind_subspace(module);
  bindings::bind_tokens(module);
  bindings::bind_transport(module);
}
