#include "kernels/cuda/sort.h"

#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/status.h"

namespace lowdist::cuda {

/// Given no scratch space, a sort only says how much it needs.
template <class Sort>
void Sorter::run(const Sort& sort) {
  std::size_t bytes = 0;
  check(sort(nullptr, bytes));
  scratch_.reserve(bytes);
  check(sort(scratch_.data(), bytes));
}

void Sorter::sort(std::uint64_t* words, std::size_t count) {
  if (count < 2) return;
  spare_.reserve(count);
  cub::DoubleBuffer<std::uint64_t> both(words, spare_.data());
  run([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, both, static_cast<int>(count));
  });
  if (both.Current() != words) copy_bytes(words, both.Current(), count * sizeof(*words));
}

void Sorter::rank(const double* keys, const Id* values, std::size_t count, double* ranked_keys,
                  Id* ranked_values) {
  run([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairsDescending(scratch, bytes, keys, ranked_keys, values,
                                                     ranked_values, static_cast<int>(count));
  });
}

}  // namespace lowdist::cuda
