#include "lowdist/subspace.h"

#include <nanobind/stl/optional.h>

#include "matrix.h"
#include "run_with.h"

namespace lowdist::bindings {
namespace {

/// Calls `function` with the matrix and the options, without the GIL.
template <class Function>
auto on_matrix(nb::handle a, nb::handle run, const Function& function) {
  const DataMatrix matrix = to_matrix(a);
  return run_with(run, [&](const RunOptions& options) { return function(matrix, options); });
}

}  // namespace

void bind_subspace(nb::module_& module) {
  nb::class_<SubspaceEmbedding>(module, "SubspaceEmbedding")
      .def(
          "__init__",
          [](SubspaceEmbedding* self, std::int64_t rows, std::string_view method,
             std::uint64_t seed, std::optional<std::int64_t> sparsity) {
            new (self) SubspaceEmbedding(rows, parse_subspace_method(method), seed, sparsity);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("apply", [](const SubspaceEmbedding& self, nb::handle a, std::uint64_t first_row,
                       nb::handle run) {
        return to_array(on_matrix(a, run, [&](const DataMatrix& matrix, const RunOptions& options) {
          return self.apply(matrix, first_row, options);
        }));
      });
  module.def("embedding_rows", &embedding_rows);
  module.def("leverage_scores", [](nb::handle a, bool exact, nb::handle run) {
    return to_array(on_matrix(a, run, [&](const DataMatrix& matrix, const RunOptions& options) {
      return leverage_scores(matrix, exact, options);
    }));
  });
  module.def("lewis_weights", [](nb::handle a, double p, nb::handle run) {
    return to_array(on_matrix(a, run, [&](const DataMatrix& matrix, const RunOptions& options) {
      return lewis_weights(matrix, p, options);
    }));
  });
  module.def("sample_rows", [](nb::handle a, std::int64_t count, double p, nb::handle run) {
    RowSample sample = on_matrix(a, run, [&](const DataMatrix& matrix, const RunOptions& options) {
      return sample_rows(matrix, count, p, options);
    });
    return nb::make_tuple(to_array(std::move(sample.rows)), to_array(std::move(sample.weights)));
  });
}

}  // namespace lowdist::bindings
