#include "neighbors/filter_verify.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/fail.h"

namespace lowdist::neighbors {
namespace {

/// A distance or its bound, and then the item, so that ties go to the lower one.
using Ranked = std::pair<double, Id>;

constexpr Ranked kUnranked{kInfinity, kNoId};

/// The k best so far, of one query.
class Best {
 public:
  explicit Best(std::size_t k) : heap_(k, kUnranked) {}

  [[nodiscard]] Ranked worst() {
    const std::lock_guard lock(mutex_);
    return heap_.front();
  }

  void offer(Ranked found) {
    const std::lock_guard lock(mutex_);
    if (found >= heap_.front()) return;
    std::ranges::pop_heap(heap_);
    heap_.back() = found;
    std::ranges::push_heap(heap_);
  }

  void write(std::size_t query, Neighbors& result) {
    std::ranges::sort_heap(heap_);
    for (std::size_t cell = query * result.k; const auto& [distance, item] : heap_) {
      result.distances[cell] = distance;
      result.rows[cell++] = item;
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Ranked> heap_;
};

/// Searches a range of items for one query.
class RangeSearch {
 public:
  RangeSearch(BoundedQuery& query, Id own, std::size_t begin, std::size_t end, Executor& executor)
      : query_(query), own_(own), begin_(begin), bounds_(end - begin), executor_(executor) {
    constexpr std::size_t kBoundsPerPoll = 8192;
    for (std::size_t done = 0; done < bounds_.size(); done += kBoundsPerPoll) {
      executor_.poll();
      query_.lower_bounds(begin + done,
                          bounds_.slice(done, std::min(kBoundsPerPoll, bounds_.size() - done)));
    }
  }

  /// Few items are ever reached, so they are queued in rounds that grow, and never all sorted.
  void run(std::size_t k, Best& best) {
    Ranked queued{-kInfinity, 0};
    for (std::size_t count = 8 * k + 64; queued < best.worst(); count *= 16) {
      queued = enqueue(queued, best.worst(), count);
      verify(queued, best);
    }
  }

 private:
  struct Waiting {
    Ranked rank;
    bool tightened;

    friend bool operator<(const Waiting& one, const Waiting& other) {
      return one.rank > other.rank;
    }
  };

  /// Queues every item from `low` up to a limit that it returns: `high`, or less if that leaves at
  /// least `count` items.
  Ranked enqueue(Ranked low, Ranked high, std::size_t count) {
    std::vector<Ranked> next;
    for (std::size_t index = 0; index < bounds_.size(); ++index) {
      if (bounds_[index] > high.first) continue;
      const Ranked rank{bounds_[index], static_cast<Id>(begin_ + index)};
      if (rank < low || rank >= high || rank.second == own_) continue;
      next.push_back(rank);
      if (next.size() < 2 * count) continue;
      std::nth_element(next.begin(), next.begin() + std::ssize(next) / 2, next.end());
      high = next[count];
      next.resize(count);
    }
    for (const Ranked& rank : next) queue_.push_back({rank, false});
    std::make_heap(queue_.begin(), queue_.end());
    return high;
  }

  void verify(Ranked limit, Best& best) {
    while (!queue_.empty()) {
      const Ranked worst = best.worst();
      const auto [rank, tightened] = queue_.front();
      // Until there is a cutoff, any distance is worth having.
      if (rank >= worst || (rank >= limit && worst != kUnranked)) return;
      std::pop_heap(queue_.begin(), queue_.end());
      queue_.pop_back();
      executor_.poll();
      const Id item = rank.second;
      const double bound = tightened ? rank.first : query_.tighter_bound(item, worst.first);
      if (bound <= rank.first) {
        best.offer({query_.distance(item, worst.first), item});
      } else if (bound <= worst.first) {
        queue_.push_back({{bound, item}, true});
        std::push_heap(queue_.begin(), queue_.end());
      }
    }
  }

  BoundedQuery& query_;
  Id own_;
  std::size_t begin_;
  Buffer<double> bounds_;
  std::vector<Waiting> queue_;
  Executor& executor_;
};

}  // namespace

void BoundedSearch::check() const {
  if (items == 0) fail("there are no {} to search", noun);
  const std::size_t candidates = items - (queries ? 0 : 1);
  if (k < 1 || static_cast<std::size_t>(k) > candidates) {
    fail("k must be from 1 to {}, since there are {} {}{}, but it is {}", candidates, items, noun,
         queries ? "" : " and none is its own neighbour", k);
  }
}

Neighbors nearest_by_bounds(const BoundedSearch& search, const QueryMaker& make_query,
                            Executor& executor) {
  search.check();
  const auto k = static_cast<std::size_t>(search.k);
  const std::size_t queries = search.queries.value_or(search.items);
  Neighbors result{k, result_vector<double>(queries * k), result_vector<std::int64_t>(queries * k)};
  const auto search_range = [&](std::size_t query, std::size_t begin, std::size_t end, Best& best) {
    const Id own = search.queries ? kNoId : static_cast<Id>(query);
    RangeSearch(*make_query(query), own, begin, end, executor).run(k, best);
  };

  executor.stage("finding neighbours");
  if (queries >= executor.threads()) {
    executor.for_tracked_blocks(queries, 1, 1.0, [&](std::size_t query, std::size_t) {
      Best best(k);
      search_range(query, 0, search.items, best);
      best.write(query, result);
    });
    return result;
  }
  for (std::size_t query = 0; query < queries; ++query) {
    Best best(k);
    executor.for_tracked_blocks(
        search.items, divide_up(search.items, executor.threads()),
        1.0 / static_cast<double>(queries),
        [&](std::size_t begin, std::size_t end) { search_range(query, begin, end, best); });
    best.write(query, result);
  }
  return result;
}

}  // namespace lowdist::neighbors
