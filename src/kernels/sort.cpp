#include "kernels/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/random.h"
#include "kernels/dispatch.h"

namespace lowdist::kernels {
namespace {

constexpr std::size_t kBuckets = 16;
constexpr std::size_t kSamplesPerBucket = 32;

bool less(const WideKey& first, const WideKey& second) {
  return (__uint128_t{first.high} << 64 | first.low) <
         (__uint128_t{second.high} << 64 | second.low);
}

/// A sorter owns scratch memory, which costs more to allocate than a short sort takes.
const hwy::Sorter& sorter() {
  thread_local const hwy::Sorter own;
  return own;
}

void sort_serially(std::span<WideKey> keys) {
  // Highway cannot sort 128-bit keys without vectors, and aborts if asked to.
  if (!has_vectors()) return std::sort(keys.begin(), keys.end(), less);
  sorter()(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

}  // namespace

void sort(std::span<std::uint64_t> keys) {
  sorter()(keys.data(), keys.size(), hwy::SortAscending());
}

void sort(Buffer<WideKey>& keys, Executor& executor) {
  const std::size_t count = keys.size();
  if (count < 4 * kLightBlock) return sort_serially(keys);

  Random random(0, count);
  std::vector<WideKey> sample(kBuckets * kSamplesPerBucket);
  for (WideKey& key : sample) key = keys[random.below(count)];
  sort_serially(sample);
  const auto bucket_of = [&](const WideKey& key) {
    std::size_t bucket = 0;
    for (std::size_t step = kBuckets / 2; step > 0; step /= 2) {
      bucket +=
          step * static_cast<std::size_t>(less(sample[(bucket + step) * kSamplesPerBucket], key));
    }
    return static_cast<std::uint8_t>(bucket);
  };

  using Counts = std::array<std::size_t, kBuckets>;
  std::vector<Counts> places(divide_up(count, kLightBlock));
  Buffer<std::uint8_t> buckets(count);
  executor.for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
    Counts counts{};
    for (std::size_t index = begin; index < end; ++index) {
      ++counts[buckets[index] = bucket_of(keys[index])];
    }
    places[begin / kLightBlock] = counts;
  });
  std::array<std::size_t, kBuckets + 1> starts{};
  for (std::size_t bucket = 0, total = 0; bucket < kBuckets; starts[++bucket] = total) {
    for (Counts& block : places) total += std::exchange(block[bucket], total);
  }

  Buffer<WideKey> sorted(count);
  executor.for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
    Counts next = places[begin / kLightBlock];
    for (std::size_t index = begin; index < end; ++index) {
      sorted[next[buckets[index]]++] = keys[index];
    }
  });
  executor.for_each(kBuckets, 1, [&](std::size_t bucket) {
    sort_serially(sorted.slice(starts[bucket], starts[bucket + 1] - starts[bucket]));
  });
  keys = std::move(sorted);
}

}  // namespace lowdist::kernels
