#include "lowdist/basis_pursuit.h"

#include "fields.h"
#include "matrix.h"

namespace lowdist::bindings {
namespace {

/// From a `_basis_pursuit.Fourier`.
PartialFourier to_fourier(nb::handle given) {
  return {field<std::size_t>(given, "height"), field<std::size_t>(given, "width"),
          vector_field<std::int64_t>(given, "frequencies"), field<bool>(given, "haar")};
}

Sensing to_sensing(nb::handle given) {
  if (nb::hasattr(given, "frequencies")) return to_fourier(given);
  return to_matrix(given);
}

nb::dict pursuit_fields(BasisPursuit result) {
  nb::dict fields = bound_fields(result);
  fields["x"] = to_array(std::move(result.x));
  fields["dual"] = to_array(std::move(result.dual));
  fields["noise"] = result.noise;
  fields["residual"] = result.residual;
  fields["iterations"] = result.iterations;
  return fields;
}

BasisPursuit to_pursuit(nb::handle result, const DoubleArray& dual) {
  BasisPursuit read;
  read.x = vector_field<double>(result, "x");
  read.dual.assign(dual.data(), dual.data() + dual.size());
  read.noise = field<double>(result, "noise");
  read.residual = field<double>(result, "residual");
  return with_bound_fields(result, std::move(read));
}

}  // namespace

void bind_basis_pursuit(nb::module_& module) {
  module.def("basis_pursuit", [](nb::handle given, const DoubleArray& y, double noise, double eps,
                                 std::int64_t max_iterations, nb::handle run) {
    const Sensing sensing = to_sensing(given);
    const BasisPursuitOptions options{noise, eps, max_iterations, to_run_options(run)};
    return pursuit_fields(without_gil([&] {
      return basis_pursuit(sensing, {y.data(), y.size()}, options);
    }));
  });
  module.def("verify_pursuit", [](nb::handle result, const DoubleArray& dual, nb::handle given,
                                  const DoubleArray& y, bool brute, nb::handle run) {
    const BasisPursuit claimed = to_pursuit(result, dual);
    const Sensing sensing = to_sensing(given);
    const VerifyOptions options{brute, to_run_options(run)};
    without_gil([&] { verify(claimed, sensing, {y.data(), y.size()}, options); });
  });
  module.def("check_fourier", [](nb::handle given) { check(to_fourier(given)); });
  for (const auto& [name, function] :
       {std::pair("fourier_measure", &measure), std::pair("fourier_back_project", &back_project),
        std::pair("fourier_signal", &to_signal), std::pair("fourier_unknowns", &to_unknowns)}) {
    module.def(name, [map = function](nb::handle given, const DoubleArray& values) {
      const PartialFourier sensing = to_fourier(given);
      return to_array(without_gil([&] { return map(sensing, {values.data(), values.size()}); }));
    });
  }
}

}  // namespace lowdist::bindings
