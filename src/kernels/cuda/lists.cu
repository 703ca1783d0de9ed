#include "kernels/cuda/lists.h"

#include "kernels/cuda/keys.cuh"

namespace lowdist::cuda {
namespace {

__device__ bool is_nearer(const Listed& first, const Listed& second) {
  return first.key < second.key || (first.key == second.key && first.row < second.row);
}

__device__ Listed newcomer(const Newcomers& newcomers, std::size_t index) {
  const auto place = static_cast<Id>(newcomers.survivors.pairs[index]);
  return {newcomers.survivors.keys[index], newcomers.first_point + place, newcomers.rows[place]};
}

__global__ void clear_heaps_kernel(Heaps heaps) {
  const std::size_t index = thread_number();
  if (index >= heaps.slots * heaps.length) return;
  heaps.entries[index] = {kInfinity, kNoId, kNoId};
  if (index >= heaps.slots) return;
  heaps.reaches[index] = kInfinity;
  heaps.chains[index] = kNoId;
}

/// Chains together the survivors of each slot that belong in its heap. That needs no sort.
__global__ void chain_kernel(Heaps heaps, Newcomers newcomers) {
  const std::size_t index = thread_number();
  if (index >= newcomers.survivors.count) return;
  const Pair pair = newcomers.survivors.pairs[index];
  const std::size_t slot = pair >> 32;
  const bool is_itself =
      newcomers.own_places != nullptr && newcomers.own_places[slot] == static_cast<Id>(pair);
  if (is_itself || !is_nearer(newcomer(newcomers, index), heaps.entries[slot * heaps.length])) {
    return;
  }
  newcomers.links[index] = atomicExch(&heaps.chains[slot], static_cast<Id>(index));
}

__device__ void replace_top(Listed* heap, std::size_t length, const Listed& entry) {
  std::size_t place = 0;
  for (std::size_t child = 1; child < length; child = 2 * place + 1) {
    if (child + 1 < length && is_nearer(heap[child], heap[child + 1])) ++child;
    if (!is_nearer(entry, heap[child])) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = entry;
}

__global__ void merge_kernel(Heaps heaps, Newcomers newcomers) {
  const std::size_t slot = thread_number();
  if (slot >= heaps.slots || heaps.chains[slot] == kNoId) return;
  Listed* heap = heaps.entries + slot * heaps.length;
  for (Id index = heaps.chains[slot]; index != kNoId; index = newcomers.links[index]) {
    const Listed entry = newcomer(newcomers, index);
    if (is_nearer(entry, heap[0])) replace_top(heap, heaps.length, entry);
  }
  heaps.chains[slot] = kNoId;
  heaps.reaches[slot] = heap[0].key;
}

/// Keys are not negative, so they are in the order of their bits.
__global__ void lower_reaches_kernel(Survivors survivors, double* reaches) {
  const std::size_t index = thread_number();
  if (index >= survivors.count) return;
  atomicMin(reinterpret_cast<long long*>(&reaches[survivors.pairs[index] >> 32]),
            __double_as_longlong(survivors.keys[index]));
}

}  // namespace

void clear_heaps(const Heaps& heaps) {
  launch(clear_heaps_kernel, heaps.slots * heaps.length, heaps);
}

void add_to_heaps(const Heaps& heaps, const Newcomers& newcomers) {
  launch(chain_kernel, newcomers.survivors.count, heaps, newcomers);
  launch(merge_kernel, heaps.slots, heaps, newcomers);
}

void lower_reaches(const Survivors& survivors, double* reaches) {
  launch(lower_reaches_kernel, survivors.count, survivors, reaches);
}

}  // namespace lowdist::cuda
