// Haar's orthonormal wavelets, in place. Each level halves the even sides of the top left corner,
// and leaves its sums before its differences.
#pragma once

#include "kernels/linear.h"

namespace lowdist::pursuit {

void to_haar(kernels::Block image);
void from_haar(kernels::Block coefficients);

}  // namespace lowdist::pursuit
