#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#include "core/basics.h"
#include "lowdist/run.h"

namespace lowdist {

/// Rows per task in a loop that does little for each row.
inline constexpr std::size_t kLightBlock = 16384;

/// Rows per task in a loop that reads `dims` values of each row.
constexpr std::size_t block_for(std::size_t dims) { return divide_up(4 * kLightBlock, dims); }

/// Runs the parallel loops of one library call, reports its progress and carries its cancellation.
class Executor {
 public:
  using Body = std::function<void(std::size_t begin, std::size_t end)>;

  explicit Executor(const RunOptions& options);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// For a job that would be over before another thread woke.
  void use_one_thread() { threads_ = 1; }

  /// Sets what the progress callback hears. `name` must outlive the call.
  void stage(std::string_view name, double fraction = 0.0);

  /// Calls `body` on each block of [0, count). The blocks do not depend on the thread count.
  /// The first exception stops the loop and is rethrown. Loops do not nest.
  void for_blocks(std::size_t count, std::size_t block, const Body& body);

  /// Like `for_blocks`, and raises the stage's fraction by `share` as it goes.
  void for_tracked_blocks(std::size_t count, std::size_t block, double share, const Body& body);

  template <class Function>
  void for_each(std::size_t count, std::size_t block, const Function& function) {
    for_blocks(count, block, [&](std::size_t begin, std::size_t end) {
      for (std::size_t index = begin; index < end; ++index) function(index);
    });
  }

  /// Calls `pass(index, rank)` for each index that passes `test`, and `miss(index, rank)` for each
  /// other, where `rank` counts the indices before it with the same outcome. Returns how many pass.
  template <class Test, class Pass, class Miss>
  std::size_t partition(std::size_t count, const Test& test, const Pass& pass, const Miss& miss) {
    constexpr std::size_t kWordBits = 64;
    std::vector<std::uint64_t> passing(divide_up(count, kWordBits));
    std::vector<std::size_t> ranks(divide_up(count, kLightBlock) + 1);
    for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
      std::size_t passed = 0;
      for (std::size_t first = begin; first < end; first += kWordBits) {
        std::uint64_t word = 0;
        for (std::size_t bit = 0; bit < std::min(kWordBits, end - first); ++bit) {
          word |= static_cast<std::uint64_t>(test(first + bit)) << bit;
        }
        passing[first / kWordBits] = word;
        passed += static_cast<std::size_t>(std::popcount(word));
      }
      ranks[begin / kLightBlock + 1] = passed;
    });
    std::partial_sum(ranks.begin(), ranks.end(), ranks.begin());
    for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
      std::size_t passed = ranks[begin / kLightBlock];
      [[maybe_unused]] std::size_t missed = begin - passed;
      for (std::size_t first = begin; first < end; first += kWordBits) {
        const std::uint64_t word = passing[first / kWordBits];
        [[maybe_unused]] const std::uint64_t valid =
            ~std::uint64_t{0} >> (kWordBits - std::min(kWordBits, end - first));
        for (auto bits = word; bits != 0; bits &= bits - 1)
          pass(first + std::countr_zero(bits), passed++);
        if constexpr (!std::is_null_pointer_v<Miss>) {
          for (auto bits = valid & ~word; bits != 0; bits &= bits - 1) {
            miss(first + std::countr_zero(bits), missed++);
          }
        }
      }
    });
    return ranks.back();
  }

  /// `partition` for the passing indices alone.
  template <class Test, class Pass>
  std::size_t select(std::size_t count, const Test& test, const Pass& pass) {
    return partition(count, test, pass, nullptr);
  }

  /// Lets a task or a serial loop that may run for over 50 ms be cancelled. Any thread may call it.
  void poll();

 private:
  struct Pool;

  ProgressCallback progress_;
  std::size_t threads_;
  std::unique_ptr<Pool> pool_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_report_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopping_ = false;
  std::string_view stage_ = "checking the input";
  double fraction_ = 0.0;
};

}  // namespace lowdist
