#include "kernels/sort.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/random.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sort.cpp"
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {
namespace {

/// Highway 1.0 asks the system for random bytes before each sort, which takes longer than this.
constexpr std::size_t kMostRanked = 64;

/// Puts each key at the count of the smaller ones, which takes no branch.
void sort_by_ranks(std::span<std::uint64_t> keys) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<std::int64_t, 8> tag;
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;  // AVX2 compares only signed numbers.
  HWY_ALIGN std::int64_t given[kMostRanked + 8];
  HWY_ALIGN std::int64_t ranks[kMostRanked];
  for (std::size_t place = 0; place < keys.size(); ++place) {
    given[place] = static_cast<std::int64_t>(std::exchange(keys[place], 0) ^ kSign);
  }
  hn::StoreU(hn::Zero(tag), tag, given + keys.size());
  for (std::size_t first = 0; first < keys.size(); first += hn::Lanes(tag)) {
    const auto own = hn::Load(tag, given + first);
    auto rank = hn::Zero(tag);
#pragma GCC unroll 4
    for (const std::int64_t other : std::span(given, keys.size())) {
      rank = hn::Sub(rank, hn::VecFromMask(tag, hn::Lt(hn::Set(tag, other), own)));
    }
    hn::Store(rank, tag, ranks + first);
  }
  for (std::size_t place = 0; place < keys.size(); ++place) {
    keys[ranks[place]] = static_cast<std::uint64_t>(given[place]) ^ kSign;
  }
  // Equal keys share a rank, and leave zeros behind them.
  for (std::uint64_t last = 0; std::uint64_t & key : keys) key = last = std::max(last, key);
}

}  // namespace
}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {
namespace {

HWY_EXPORT(sort_by_ranks);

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
  if (keys.size() <= HWY_NAMESPACE::kMostRanked) return HWY_DYNAMIC_DISPATCH(sort_by_ranks)(keys);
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
#endif
