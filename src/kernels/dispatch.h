#pragma once

namespace lowdist::kernels {

/// Applies LOWDIST_KERNELS, once. Call it before the first kernel.
void choose_kernels();

/// Whether the AVX-512 kernels may use vpdpbusd. Highway 1.0 has no target for that alone.
bool use_vnni();

/// False if the kernels in use are plain scalar code.
bool has_vectors();

}  // namespace lowdist::kernels
