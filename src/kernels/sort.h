#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "core/executor.h"

namespace lowdist::kernels {

/// A 128-bit number.
struct alignas(16) WideKey {
  std::uint64_t low;
  std::uint64_t high;
};

void sort(std::span<std::uint64_t> keys);

/// Sorts in parallel, through a second buffer of the same size.
void sort(Buffer<WideKey>& keys, Executor& executor);

}  // namespace lowdist::kernels
