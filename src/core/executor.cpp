#include "core/executor.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "core/fail.h"

namespace lowdist {
namespace {

constexpr int kMaxThreads = 4096;
constexpr std::chrono::milliseconds kReportInterval{20};

/// Unwinds a task once another has failed.
struct Stopped {};

#ifdef LOWDIST_PLAIN_THREADS
constexpr bool kPlainThreads = true;
#else
constexpr bool kPlainThreads = false;
#endif

// oneTBB's workers do not survive a fork, and its locks may be held when one happens.
std::atomic<bool> avoid_pool = kPlainThreads;
[[maybe_unused]] const int kForkWatch = pthread_atfork(nullptr, nullptr, [] { avoid_pool = true; });

std::size_t cores() {
  static const auto count = static_cast<std::size_t>(tbb::info::default_concurrency());
  return count;
}

std::size_t thread_count(int requested) {
  if (requested < 0 || requested > kMaxThreads) {
    fail("threads must be from 1 to {}, or 0 for every core, but it is {}", kMaxThreads, requested);
  }
  if (requested > 0) return static_cast<std::size_t>(requested);
  // joblib limits its workers through this variable.
  const char* limit = std::getenv("OMP_NUM_THREADS");
  const std::size_t limited = limit == nullptr ? 0 : std::strtoul(limit, nullptr, 10);
  return limited > 0 ? std::min(limited, cores()) : cores();
}

}  // namespace

struct Executor::Pool {
  explicit Pool(std::size_t threads) : arena(static_cast<int>(threads)) {}
  tbb::task_arena arena;
};

Executor::Executor(const RunOptions& options)
    : progress_(options.progress), threads_(thread_count(options.threads)) {
  if (options.device != Device::cpu) fail(R"(this call cannot run on device "cuda". Use "cpu")");
}

Executor::~Executor() = default;

void Executor::stage(std::string_view name, double fraction) {
  stage_ = name;
  fraction_ = fraction;
  poll();
}

void Executor::poll() {
  if (stopping_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!progress_ || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_report_ < kReportInterval) return;
  last_report_ = now;
  progress_(stage_, std::min(fraction_, 1.0));
}

void Executor::for_blocks(std::size_t count, std::size_t block, const Body& body) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t begin = 0; (begin = next.fetch_add(block)) < count;) {
        poll();
        body(begin, std::min(begin + block, count));
      }
    } catch (...) {
      if (!stopping_.exchange(true)) failure = std::current_exception();
    }
  };

  const std::size_t workers = std::min(threads_, divide_up(count, block));
  if (workers <= 1) {
    work();
  } else if (avoid_pool || threads_ > cores()) {  // oneTBB would ignore threads beyond the cores.
    std::vector<std::jthread> helpers;
    for (std::size_t worker = 1; worker < workers; ++worker) helpers.emplace_back(work);
    work();
  } else {
    if (!pool_) pool_ = std::make_unique<Pool>(threads_);
    pool_->arena.execute([&] {
      tbb::task_group helpers;
      for (std::size_t worker = 1; worker < workers; ++worker) helpers.run(work);
      work();
      helpers.wait();
    });
  }
  stopping_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Executor::for_tracked_blocks(std::size_t count, std::size_t block, double share,
                                  const Body& body) {
  const double start = fraction_;
  for_blocks(count, block, [&](std::size_t begin, std::size_t end) {
    if (std::this_thread::get_id() == caller_) {
      fraction_ = start + share * static_cast<double>(begin) / static_cast<double>(count);
    }
    body(begin, end);
  });
  fraction_ = start + share;
}

}  // namespace lowdist
