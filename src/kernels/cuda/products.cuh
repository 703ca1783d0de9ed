// Products of a tile of queries and a tile of members, a chunk of their codes at a time. Each of a
// block's eight warps takes 64 x 64 pairs, and each thread 8 x 16 in the tensor cores' layout.
#pragma once

#include <cstdint>

#include "kernels/cuda/keys.cuh"
#include "kernels/cuda/sift.h"

namespace lowdist::cuda {

inline constexpr unsigned kOwnQueries = 8;
inline constexpr unsigned kOwnMembers = 16;
inline constexpr unsigned kSegments = kChunk / sizeof(uint4);

__device__ inline unsigned warp_query() { return threadIdx.x / 64 * 64; }
__device__ inline unsigned warp_member() { return threadIdx.x / kWarp % 2 * 64; }

/// Where in their tiles this thread's queries and members are.
__device__ inline unsigned own_query(unsigned index) {
  return warp_query() + threadIdx.x % kWarp / 4 + 8 * index;
}

__device__ inline unsigned own_member(unsigned index) {
  return warp_member() + threadIdx.x % 4 * 2 + index / 2 * 8 + index % 2;
}

/// One chunk of each row's code. Rotating the segments spreads eight rows over all the banks.
template <unsigned Count>
struct Chunks {
  __device__ uint4& at(unsigned row, unsigned segment) {
    return segments[row][segment ^ row % kSegments];
  }

  uint4 segments[Count][kSegments];
};

using QueryChunks = Chunks<kTileQueries>;
using MemberChunks = Chunks<kTileMembers>;

/// Dot products of signed bytes, on the tensor cores.
struct ByteProduct {
  using Sum = int;

  __device__ static void add(Sum (&sums)[kOwnQueries][kOwnMembers], QueryChunks& queries,
                             MemberChunks& members) {
    const unsigned lane = threadIdx.x % kWarp;
#pragma unroll
    for (unsigned segment = 0; segment < kSegments; segment += 2) {
      uint4 left[kOwnQueries / 2];
#pragma unroll
      for (unsigned strip = 0; strip < kOwnQueries / 2; ++strip) {
        left[strip] = load(queries.at(warp_query() + 16 * strip + lane % 16, segment + lane / 16));
      }
#pragma unroll
      for (unsigned column = 0; column < kOwnMembers; column += 4) {
        const uint4 right = load(members.at(warp_member() + 4 * column + lane / 16 * 8 + lane % 8,
                                            segment + lane / 8 % 2));
#pragma unroll
        for (unsigned row = 0; row < kOwnQueries; row += 2) {
          multiply(&sums[row][column], &sums[row + 1][column], left[row / 2], right.x, right.y);
          multiply(&sums[row][column + 2], &sums[row + 1][column + 2], left[row / 2], right.z,
                   right.w);
        }
      }
    }
  }

 private:
  /// Deals out the segments that the warp's threads name, in the layout that `multiply` takes.
  __device__ static uint4 load(const uint4& segment) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&segment)))
                 : "memory");
    return words;
  }

  /// 16 queries by 8 members by 32 bytes.
  __device__ static void multiply(Sum* upper, Sum* lower, uint4 left, unsigned right_low,
                                  unsigned right_high) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_low), "r"(right_high));
  }
};

/// Sums or maxima of the differences of floats.
template <Norm N>
struct FloatProduct {
  using Sum = float;

  __device__ static void add(Sum (&sums)[kOwnQueries][kOwnMembers], QueryChunks& queries,
                             MemberChunks& members) {
#pragma unroll 1
    for (unsigned half = 0; half < 2 * kSegments; ++half) {
      const auto two_floats = [&](auto& chunks, unsigned row) {
        return reinterpret_cast<const float2*>(&chunks.at(row, half / 2))[half % 2];
      };
      float2 left[kOwnQueries];
#pragma unroll
      for (unsigned row = 0; row < kOwnQueries; ++row) {
        left[row] = two_floats(queries, own_query(row));
      }
#pragma unroll
      for (unsigned column = 0; column < kOwnMembers; ++column) {
        const float2 right = two_floats(members, own_member(column));
#pragma unroll
        for (unsigned row = 0; row < kOwnQueries; ++row) {
          Sum& sum = sums[row][column];
          sum = with_gap(with_gap(sum, left[row].x - right.x), left[row].y - right.y);
        }
      }
    }
  }

 private:
  __device__ static Sum with_gap(Sum sum, float gap) {
    return N == Norm::l1 ? sum + fabsf(gap) : fmaxf(sum, fabsf(gap));
  }
};

}  // namespace lowdist::cuda
