#pragma once

#include <cstddef>
#include <cstdint>

#include "core/basics.h"
#include "kernels/cuda/memory.h"

namespace lowdist::cuda {

/// Sorts arrays in the GPU's memory, and keeps its scratch space from one to the next.
class Sorter {
 public:
  void sort(std::uint64_t* words, std::size_t count);

  /// Writes `keys` in descending order, and their `values` alike. Ties keep their order.
  void rank(const double* keys, const Id* values, std::size_t count, double* ranked_keys,
            Id* ranked_values);

 private:
  template <class Sort>
  void run(const Sort& sort);

  DeviceArray<std::uint64_t> spare_;
  DeviceArray<std::byte> scratch_;
};

}  // namespace lowdist::cuda
