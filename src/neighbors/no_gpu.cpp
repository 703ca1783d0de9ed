// Takes the place of the cuda folder in a build without CUDA.
#include "core/fail.h"
#include "neighbors/gpu.h"

namespace lowdist::neighbors {
namespace {

[[noreturn]] void refuse_gpu() {
  fail(R"(device "cuda" needs a build of lowdist with CUDA, and this one has none. )"
       "Build it with LOWDIST_CUDA=ON");
}

}  // namespace

void require_gpu() { refuse_gpu(); }

HostPoints fetch_from_gpu(PointsView, std::optional<Metric>, const RunOptions&, Executor&) {
  refuse_gpu();
}

std::unique_ptr<Index> build_gpu_index(const Space&, std::span<const Id>, const RunOptions&,
                                       Executor&) {
  refuse_gpu();
}

std::unique_ptr<GpuSweep> start_gpu_sweep(const Space&, const std::optional<Rows>&,
                                          const RunOptions&, Executor&) {
  refuse_gpu();
}

}  // namespace lowdist::neighbors
