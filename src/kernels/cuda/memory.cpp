#include "kernels/cuda/memory.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "core/fail.h"
#include "kernels/cuda/status.h"

namespace lowdist::cuda {
namespace {

constexpr int kAmpere = 8;

/// The runtime would otherwise report a failure again after the next kernel.
const char* take_error(cudaError_t status) {
  static_cast<void>(cudaGetLastError());
  return cudaGetErrorString(status);
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  if (status == cudaErrorMemoryAllocation) {
    fail("the GPU is {}. Free some, or set LOWDIST_GPU_MEMORY to fewer bytes", take_error(status));
  }
  fail("the GPU failed: {}", take_error(status));
}

void check_launch() { check(cudaGetLastError()); }

int current_gpu() {
  // Freeing nothing starts the runtime, and fails wherever the GPU cannot be reached.
  const cudaError_t status = cudaFree(nullptr);
  if (status == cudaErrorInitializationError) {
    fail(R"(device "cuda" could not start ({}). A forked child cannot use its parent's GPU: )"
         R"(start workers by "spawn")",
         take_error(status));
  }
  if (status != cudaSuccess) {
    fail(R"(device "cuda" needs an NVIDIA GPU and its driver, but none can be used ({}))",
         take_error(status));
  }
  int gpu = 0;
  int major = 0;
  check(cudaGetDevice(&gpu));
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu));
  if (major < kAmpere) {
    fail(R"(device "cuda" needs compute capability {} or later, but GPU {} has {})", kAmpere, gpu,
         major);
  }
  return gpu;
}

std::optional<int> gpu_holding(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address));
  if (attributes.type != cudaMemoryTypeDevice) return std::nullopt;
  return attributes.device;
}

GpuScope::GpuScope(int gpu) {
  check(cudaGetDevice(&previous_));
  check(cudaSetDevice(gpu));
}

GpuScope::~GpuScope() { static_cast<void>(cudaSetDevice(previous_)); }

void wait_for_gpu() { check(cudaDeviceSynchronize()); }

std::size_t memory_budget() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  const std::size_t budget = free / 4 * 3;
  const char* setting = std::getenv("LOWDIST_GPU_MEMORY");
  if (setting == nullptr) return budget;
  const std::string_view text = setting;
  std::size_t cap = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), cap);
  if (error != std::errc() || end != text.end()) {
    fail(R"(LOWDIST_GPU_MEMORY must be a number of bytes, but it is "{}")", text);
  }
  return std::min(budget, cap);
}

void* allocate(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes));
  return data;
}

void release(void* data) noexcept { static_cast<void>(cudaFree(data)); }

void fill_bytes(void* data, int value, std::size_t bytes) { check(cudaMemset(data, value, bytes)); }

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

void copy_pieces(void* to, const void* from, std::size_t bytes, std::size_t stride,
                 std::size_t count) {
  if (stride == bytes) return copy_bytes(to, from, bytes * count);
  check(cudaMemcpy2D(to, bytes, from, stride, bytes, count, cudaMemcpyDefault));
}

}  // namespace lowdist::cuda
