#include "core/executor.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "core/random.h"
#include "kernels/sort.h"

namespace lowdist {
namespace {

TEST(Executor, PartitionRanksBothSidesInOrder) {
  for (const std::size_t count : {0, 1, 64, 65, 40001}) {
    Executor executor({.threads = 3});
    std::vector<std::size_t> ranks(count);
    const auto record = [&](std::size_t index, std::size_t rank) { ranks[index] = rank; };
    EXPECT_EQ(executor.partition(
                  count, [](std::size_t index) { return index % 3 == 0; }, record, record),
              (count + 2) / 3);
    for (std::size_t index = 0; index < count; ++index) {
      ASSERT_EQ(ranks[index], index % 3 == 0 ? index / 3 : index - index / 3 - 1);
    }
  }
}

TEST(Executor, AThrowingCallbackStopsEveryThreadAndLeavesItUsable) {
  for (const int threads : {1, 2, 5}) {
    bool cancel = true;
    Executor executor({.threads = threads, .progress = [&](std::string_view, double) {
                         if (cancel) throw std::runtime_error("cancelled");
                       }});
    const auto endless = [&](std::size_t) {
      for (;;) executor.poll();
    };
    EXPECT_THROW(executor.for_each(100, 1, endless), std::runtime_error);
    cancel = false;
    std::atomic<std::size_t> sum = 0;
    executor.for_each(100, 7, [&](std::size_t index) { sum += index; });
    EXPECT_EQ(sum, 4950);
  }
}

TEST(Sort, OrdersShortListsWithTies) {
  Random random(0, 0);
  for (std::size_t size = 0; size < 140; ++size) {
    std::vector<std::uint64_t> keys(size);
    for (std::uint64_t& key : keys) key = random.bits() << (size % 2 == 0 ? 61 : 0);
    std::vector<std::uint64_t> expected = keys;
    std::ranges::sort(expected);
    kernels::sort(keys);
    ASSERT_EQ(keys, expected);
  }
}

TEST(Sort, OrdersWideKeysWithManyTies) {
  Random random(0, 0);
  Buffer<kernels::WideKey> keys(100000);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> expected;
  for (auto& key : keys) {
    key = {random.bits() << 50, random.below(3)};
    expected.emplace_back(key.high, key.low);
  }
  std::ranges::sort(expected);
  Executor executor({});
  kernels::sort(keys, executor);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    ASSERT_EQ(std::pair(keys[index].high, keys[index].low), expected[index]);
  }
}

}  // namespace
}  // namespace lowdist
