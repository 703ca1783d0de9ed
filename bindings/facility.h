#pragma once

#include "convert.h"
#include "lowdist/facility.h"

namespace lowdist::bindings {

/// Reads a `_facility.Options` and a `_run.RunOptions`, whose arrays the result borrows.
FacilityOptions to_facility_options(nb::handle options, nb::handle run);

/// Between the C++ result and the fields of `lowdist.Facilities`.
nb::dict facility_fields(Facilities result);
Facilities to_facilities(nb::handle result);

}  // namespace lowdist::bindings
