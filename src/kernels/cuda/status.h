#pragma once

#include <cuda_runtime_api.h>

namespace lowdist::cuda {

/// Throws Error unless a call of the CUDA runtime succeeded.
void check(cudaError_t status);

}  // namespace lowdist::cuda
