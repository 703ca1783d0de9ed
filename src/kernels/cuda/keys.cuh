// Exact keys on the GPU, summed in the order of kernels/distance.cpp. Operations are named with
// their rounding, which keeps the compiler from fusing them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/memory.h"
#include "kernels/cuda/rows.h"

namespace lowdist::cuda {

inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
inline constexpr unsigned kBlockThreads = 256;
/// A long row has this many partial sums.
inline constexpr unsigned kTeam = 16;

__device__ inline std::size_t thread_number() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// Starts at least `threads` threads.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::size_t threads, const Arguments&... arguments) {
  if (threads == 0) return;
  kernel<<<divide_up(threads, kBlockThreads), kBlockThreads>>>(arguments...);
  check_launch();
}

/// How many adjacent threads share a key: one for each partial sum.
__host__ __device__ inline unsigned team_size(const Rows& rows) {
  return rows.type != Rows::Type::bit_planes && rows.dims > kernels::kSequentialDims ? kTeam : 1;
}

template <class T>
struct Row {
  __device__ Row(const RowsView& view, std::size_t index) {
    const std::size_t row = view.picks == nullptr ? index : view.picks[index];
    values = static_cast<const T*>(view.stored.data) + row * view.stored.stride;
    if (view.stored.multipliers != nullptr) multiplier = view.stored.multipliers[row];
  }

  __device__ double operator[](unsigned dim) const { return __dmul_rn(values[dim], multiplier); }

  const T* values;
  double multiplier = 1.0;
};

template <Norm N>
__device__ double combine(double key, double term) {
  return N == Norm::linf ? fmax(key, term) : __dadd_rn(key, term);
}

/// Every thread of a team calls this, and gets the key.
template <Norm N, class Difference>
__device__ double sum_terms(const Rows& shape, const Difference& difference) {
  const auto term = [&](unsigned dim) {
    const double gap = difference(dim);
    return N == Norm::l2 ? __dmul_rn(gap, gap) : fabs(gap);
  };
  const auto dims = static_cast<unsigned>(shape.dims);
  double key = 0.0;
  unsigned whole = 0;
  if (team_size(shape) == kTeam) {
    whole = dims / kTeam * kTeam;
#pragma unroll 8
    for (unsigned dim = threadIdx.x % kTeam; dim < whole; dim += kTeam) {
      key = combine<N>(key, term(dim));
    }
    const unsigned team = 0xFFFFU << (threadIdx.x & kTeam);
    for (unsigned half = kTeam / 2; half > 0; half /= 2) {
      key = combine<N>(key, __shfl_xor_sync(team, key, half));
    }
  }
  for (unsigned dim = whole; dim < dims; ++dim) key = combine<N>(key, term(dim));
  return key;
}

template <class T>
__device__ double real_key(Norm norm, const Rows& shape, Row<T> first, Row<T> second) {
  const auto difference = [&](unsigned dim) { return __dsub_rn(first[dim], second[dim]); };
  if (norm == Norm::l2) return sum_terms<Norm::l2>(shape, difference);
  if (norm == Norm::l1) return sum_terms<Norm::l1>(shape, difference);
  return sum_terms<Norm::linf>(shape, difference);
}

__device__ inline double mismatches(const Rows& shape, Row<std::uint32_t> first,
                                    Row<std::uint32_t> second) {
  int count = 0;
  for (std::size_t word = 0; word < shape.dims;) {
    std::uint32_t differing = 0;
    for (std::size_t plane = 0; plane < shape.planes; ++plane, ++word) {
      differing |= first.values[word] ^ second.values[word];
    }
    count += __popc(differing);
  }
  return count;
}

__device__ inline double team_key(Norm norm, const RowsView& first, std::size_t first_row,
                                  const RowsView& second, std::size_t second_row) {
  const Rows& shape = first.stored;
  if (norm == Norm::hamming) return mismatches(shape, {first, first_row}, {second, second_row});
  return shape.type == Rows::Type::float32
             ? real_key<float>(norm, shape, {first, first_row}, {second, second_row})
             : real_key<double>(norm, shape, {first, first_row}, {second, second_row});
}

/// The item that this thread's team works on, and whether this thread writes its result.
struct Team {
  __device__ explicit Team(const Rows& shape, std::size_t first = 0)
      : item(first + (team_size(shape) == 1 ? thread_number() : thread_number() / kTeam)),
        leads(team_size(shape) == 1 || threadIdx.x % kTeam == 0) {}

  std::size_t item;
  bool leads;
};

}  // namespace lowdist::cuda
