#pragma once

namespace lowdist::kernels {

/// Applies LOWDIST_KERNELS, once. Call it before the first kernel.
void choose_kernels();

}  // namespace lowdist::kernels
