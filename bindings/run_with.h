#pragma once

#include "convert.h"

namespace lowdist::bindings {

/// Calls `function` with the run's options, without the GIL.
template <class Function>
auto run_with(nb::handle run, const Function& function) {
  const RunOptions options = to_run_options(run);
  return without_gil([&] { return function(options); });
}

}  // namespace lowdist::bindings
