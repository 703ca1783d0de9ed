#include <array>
#include <bit>
#include <cmath>
#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/keys.cuh"

namespace lowdist::cuda {
namespace {

__global__ void pair_keys_kernel(Norm norm, RowsView queries, const Id* places, RowsView members,
                                 const Pair* pairs, std::size_t count, double* keys) {
  const Team team(queries.stored);
  if (team.item >= count) return;
  const Pair pair = pairs[team.item];
  const double key = team_key(norm, queries, places[pair >> 32], members, static_cast<Id>(pair));
  if (team.leads) keys[team.item] = key;
}

template <class T>
__global__ void inverse_lengths_kernel(RowsView rows, double* multipliers) {
  const Team team(rows.stored);
  if (team.item >= rows.count) return;
  const Row<T> row(rows, team.item);
  const double key = sum_terms<Norm::l2>(rows.stored, [&](unsigned dim) { return row[dim]; });
  if (team.leads) multipliers[team.item] = __ddiv_rn(1.0, __dsqrt_rn(key));
}

/// Bit patterns order magnitudes as numbers do, and put NaN above infinity.
struct Extremes {
  unsigned long long largest;
  unsigned long long least;
};

constexpr unsigned long long kInfiniteBits = 0x7FF0000000000000;

template <class T>
__global__ void magnitudes_kernel(RowsView rows, Extremes* all) {
  Extremes own{0, kInfiniteBits};
  const std::size_t warps = std::size_t{gridDim.x} * blockDim.x / kWarp;
  for (std::size_t index = thread_number() / kWarp; index < rows.count; index += warps) {
    const Row<T> row(rows, index);
#pragma unroll 4
    for (unsigned dim = threadIdx.x % kWarp; dim < rows.stored.dims; dim += kWarp) {
      const auto bits =
          static_cast<unsigned long long>(__double_as_longlong(row.values[dim])) << 1 >> 1;
      own.largest = max(own.largest, bits);
      if (bits != 0) own.least = min(own.least, bits);
    }
  }
  atomicMax(&all->largest, own.largest);
  atomicMin(&all->least, own.least);
}

constexpr unsigned kPoolThreads = 512;

__global__ void add_site_kernel(Norm norm, Pool pool, Id site) {
  const Team team(pool.rows.stored);
  const std::size_t teams = std::size_t{gridDim.x} * blockDim.x / team_size(pool.rows.stored);
  Farthest own{-1.0, kNoId};
  for (std::size_t index = team.item; index < pool.rows.count; index += teams) {
    const double known = pool.keys[index];
    if (known < pool.floor) continue;
    const Farthest found{fmin(known, team_key(norm, pool.rows, index, pool.rows, site)),
                         pool.numbers[index]};
    if (team.leads) pool.keys[index] = found.key;
    if (found.beats(own)) own = found;
  }
  own = cub::BlockReduce<Farthest, kPoolThreads>().Reduce(
      own, [](const Farthest& x, const Farthest& y) { return x.beats(y) ? x : y; });
  if (threadIdx.x == 0) pool.parts[blockIdx.x] = own;
}

}  // namespace

void pair_keys(Norm norm, const RowsView& queries, const Id* places, const RowsView& members,
               const Pair* pairs, std::size_t count, double* keys) {
  launch(pair_keys_kernel, count * team_size(queries.stored), norm, queries, places, members, pairs,
         count, keys);
}

void inverse_lengths(const Rows& rows, double* multipliers) {
  launch(rows.type == Rows::Type::float32 ? inverse_lengths_kernel<float>
                                          : inverse_lengths_kernel<double>,
         rows.count * team_size(rows), RowsView{rows, nullptr, rows.count}, multipliers);
}

kernels::Magnitudes magnitudes(const Rows& rows) {
  constexpr std::size_t kMostWarps = 8192;
  Extremes found{0, kInfiniteBits};
  const DeviceArray<Extremes> all({&found, 1});
  launch(rows.type == Rows::Type::float32 ? magnitudes_kernel<float> : magnitudes_kernel<double>,
         std::min(rows.count, kMostWarps) * kWarp, RowsView{rows, nullptr, rows.count}, all.data());
  all.read({&found, 1});
  return {std::bit_cast<double>(found.largest), std::bit_cast<double>(found.least),
          found.largest < kInfiniteBits};
}

Farthest add_site(Norm norm, const Pool& pool, Id site) {
  add_site_kernel<<<kPoolParts, kPoolThreads>>>(norm, pool, site);
  check_launch();
  std::array<Farthest, kPoolParts> parts{};
  copy_bytes(parts.data(), pool.parts, sizeof(parts));
  return *std::ranges::min_element(parts, &Farthest::beats);
}

}  // namespace lowdist::cuda
