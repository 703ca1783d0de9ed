#pragma once

// Include this before any Highway header: it fixes the list of instruction sets.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

namespace lowdist::kernels {

/// Whether the AVX-512 kernels may use vpdpbusd. Highway 1.0 has no target for that alone.
bool use_vnni();

}  // namespace lowdist::kernels
