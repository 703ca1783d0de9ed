// A block takes one tile of queries through one leg of members, and fetches each chunk of codes
// while it multiplies the one before.
#include "kernels/cuda/sift.h"

#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/sieve.cuh"
#include "kernels/cuda/status.h"

namespace lowdist::cuda {
namespace {

struct Stages {
  QueryChunks queries[2];
  MemberChunks members[2];
  MemberTerms terms[2];
};
static_assert(sizeof(Stages) <= 99 * 1024, "the most that a block gets on every Ampere GPU");

/// Copies a tile's chunks to shared memory without waiting for them.
template <bool Labelled>
class Fetcher {
 public:
  __device__ Fetcher(const SiftJob& job, Stretch tile, Stretch leg, Stages& stages)
      : job_(job), tile_(tile), leg_(leg), stages_(stages), chunks_(job.queries.width / kChunk) {}

  __device__ unsigned chunks() const { return chunks_; }

  /// Codes of up to two chunks stay for the whole leg.
  __device__ QueryChunks& queries(unsigned stage) const {
    return stages_.queries[chunks_ == 1 ? 0 : stage];
  }

  __device__ void fetch(unsigned tile, unsigned chunk, unsigned stage) const {
    const auto member = [&](unsigned row) {
      return leg_.first + min(tile * kTileMembers + row, leg_.count - 1);
    };
    fetch_codes(stages_.members[stage], job_.members, chunk, member);
    if (tile == 0 || chunks_ > 2) {
      fetch_codes(queries(stage), job_.queries, chunk, [&](unsigned row) {
        return __ldg(&job_.places[tile_.first + min(row, tile_.count - 1)]);
      });
    }
    if (chunk == 0 && threadIdx.x < kTileMembers) {
      MemberTerms& to = stages_.terms[tile % 2];
      const Id place = member(threadIdx.x);
      const float* terms = job_.members.terms + std::size_t{tile_.cell} * job_.members.count;
      fetch_one(to.terms[threadIdx.x], terms[place]);
      fetch_one(to.steps[threadIdx.x], job_.members.steps[place]);
      if constexpr (Labelled) fetch_one(to.labels[threadIdx.x], job_.labels.members[place]);
    }
    __pipeline_commit();
  }

 private:
  template <class T>
  __device__ static void fetch_one(T& to, const T& from) {
    __pipeline_memcpy_async(&to, &from, sizeof(T));
  }

  template <unsigned Count, class PlaceOf>
  __device__ static void fetch_codes(Chunks<Count>& to, const CodesView& from, unsigned chunk,
                                     const PlaceOf& place_of) {
    const unsigned segment = threadIdx.x % kSegments;
    const std::uint8_t* first = from.codes + chunk * kChunk + segment * sizeof(uint4);
    const auto width = static_cast<unsigned>(from.width);
#pragma unroll
    for (unsigned done = 0; done < Count; done += kBlockThreads / kSegments) {
      const unsigned row = done + threadIdx.x / kSegments;
      fetch_one(to.at(row, segment),
                *reinterpret_cast<const uint4*>(first + std::size_t{place_of(row)} * width));
    }
  }

  const SiftJob& job_;
  Stretch tile_;
  Stretch leg_;
  Stages& stages_;
  unsigned chunks_;
};

template <class Product, bool Labelled>
__global__ void __launch_bounds__(kBlockThreads, 1)
    sift_kernel(const __grid_constant__ SiftJob job) {
  extern __shared__ uint4 shared[];
  Stages& stages = *reinterpret_cast<Stages*>(shared);
  const Stretch tile = job.tiles[blockIdx.x];
  const Stretch leg = job.legs[std::size_t{tile.cell} * job.legs_stride + blockIdx.y];
  if (leg.count == 0) return;
  Note notes[kMostNotes];
  Sieve<Labelled> sieve(job, tile, leg, notes);
  if (__syncthreads_or(sieve.open()) == 0) return sieve.pass_by();

  const Fetcher<Labelled> fetcher(job, tile, leg, stages);
  const unsigned member_tiles = divide_up(leg.count, kTileMembers);
  unsigned stage = 0;
  fetcher.fetch(0, 0, stage);
  for (unsigned member_tile = 0; member_tile < member_tiles; ++member_tile) {
    typename Product::Sum sums[kOwnQueries][kOwnMembers] = {};
    const auto add_chunk = [&](unsigned chunk) {
      __pipeline_wait_prior(0);
      __syncthreads();
      const bool is_last = chunk + 1 == fetcher.chunks();
      if (!is_last || member_tile + 1 < member_tiles) {
        fetcher.fetch(member_tile + (is_last ? 1 : 0), is_last ? 0 : chunk + 1, stage ^ 1);
      }
      Product::add(sums, fetcher.queries(stage), stages.members[stage]);
      stage ^= 1;
    };
    add_chunk(0);  // Apart from the rest, so that it starts from zeros that take no time to set.
    for (unsigned chunk = 1; chunk < fetcher.chunks(); ++chunk) add_chunk(chunk);
    sieve.test(sums, stages.terms[member_tile % 2], member_tile);
  }
  sieve.close();
}

template <class Product>
void sift_by(const SiftJob& job) {
  const auto kernel =
      job.labels.queries == nullptr ? sift_kernel<Product, false> : sift_kernel<Product, true>;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Stages)));
  kernel<<<dim3(job.tile_count, job.leg_count), kBlockThreads, sizeof(Stages)>>>(job);
  check_launch();
}

}  // namespace

void sift(const SiftJob& job) {
  fill_bytes(job.count, 0, sizeof(*job.count));
  if (job.norm == Norm::l1) return sift_by<FloatProduct<Norm::l1>>(job);
  if (job.norm == Norm::linf) return sift_by<FloatProduct<Norm::linf>>(job);
  sift_by<ByteProduct>(job);
}

}  // namespace lowdist::cuda
