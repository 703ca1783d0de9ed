// The closest pairs: a join whose radius is the worst of the best pairs so far.
#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <tuple>

#include "core/fail.h"
#include "core/random.h"
#include "search/link_source.h"
#include "search/pair_order.h"

namespace lowdist {
namespace {

using search::Link;
using search::LinkSource;
using search::PairOrder;

constexpr auto kCloser = [](const Link& one, const Link& other) {
  return std::tie(one.key, one.first, one.second) < std::tie(other.key, other.first, other.second);
};

/// A pile of pairs that is cut back to the best whenever it has doubled. Threads may share it.
class BestPairs {
 public:
  BestPairs(const LinkSource& source, std::size_t count)
      : distinct_(source.distinct()), count_(count) {}

  [[nodiscard]] double reach() const { return load_shared(reach_); }

  void offer(std::span<const Link> links) {
    const std::scoped_lock lock(mutex_);
    for (const Link& link : links) {
      for (search::LinkPairs pairs(link, distinct_); !pairs.done();) {
        if (kCloser(pairs.pair(), last_)) {
          pile_.push_back(pairs.pair());
          if (pile_.size() == 2 * count_) cut();
          pairs.advance();
        } else if (pairs.starts_run()) {
          break;
        } else {
          pairs.skip_run();
        }
      }
    }
  }

  /// In no order.
  std::vector<Link> finish() {
    if (pile_.size() > count_) cut();
    return std::move(pile_);
  }

 private:
  void cut() {
    const auto last = pile_.begin() + static_cast<std::ptrdiff_t>(count_ - 1);
    std::nth_element(pile_.begin(), last, pile_.end(), kCloser);
    last_ = *last;
    pile_.resize(count_);
    store_shared(reach_, last_.key);
  }

  const neighbors::DistinctRows& distinct_;
  std::size_t count_;
  std::mutex mutex_;
  std::vector<Link> pile_;
  Link last_{kNoId, kNoId, kInfinity};
  double reach_ = kInfinity;
};

/// Takes one thread's links to the pile in batches.
class Courier final : public search::LinkSink {
 public:
  explicit Courier(BestPairs& best) : best_(best) {}
  [[nodiscard]] double reach() const override { return best_.reach(); }

  void add(const Link& link) override {
    if (link.key <= reach()) links_.push_back(link);
    if (links_.size() == kBatch) deliver();
  }

  void deliver() {
    best_.offer(links_);
    links_.clear();
  }

 private:
  static constexpr std::size_t kBatch = 256;

  BestPairs& best_;
  std::vector<Link> links_;
};

Pairs closest_links(const LinkSource& source, std::size_t count, Executor& executor) {
  // In random order, the radius falls quickly wherever the dense regions are.
  std::vector<std::size_t> blocks(source.blocks());
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::sort(blocks, {}, mix_bits);
  BestPairs best(source, count);
  executor.stage("finding pairs");
  executor.for_tracked_blocks(blocks.size(), 1, 1.0, [&](std::size_t index, std::size_t) {
    Courier courier(best);
    source.scan(blocks[index], courier, executor);
    courier.deliver();
  });

  const std::vector<Link> links = best.finish();
  Buffer<kernels::WideKey> keys(links.size());
  executor.for_each(links.size(), kLightBlock, [&](std::size_t index) {
    const Link& link = links[index];
    keys[index] = search::sort_key(link, source.distance(link.key), PairOrder::distance);
  });
  return search::sorted_pairs(std::move(keys), PairOrder::distance, executor);
}

}  // namespace

Pairs closest_pairs(const JoinItems& items, std::int64_t count, double radius,
                    const JoinOptions& options) {
  if (count < 1) fail("closest must be at least 1, but it is {}", count);
  if (count > options.max_pairs) {
    fail("closest is {}, but max_pairs is {}. Raise it", count, options.max_pairs);
  }
  const auto wanted = static_cast<std::size_t>(count);
  Executor executor(search::host_side(items, options.run));
  // An index of sets or strings serves one radius, so that is raised until it holds enough pairs.
  const bool strings = std::holds_alternative<StringsView>(items);
  const double step = std::holds_alternative<SetsView>(items) ? 0.125 : kInfinity;
  for (double reach = strings ? 1.0 : step;; reach += strings ? reach : step) {
    const bool last = !(reach < std::min(radius, strings ? 2.0 * kMaxStringLength : 1.0));
    const auto source = search::link_items(items, last ? radius : reach, options, executor);
    const std::size_t pairs = source->rows() * (source->rows() - 1) / 2;
    if (wanted > pairs && std::isinf(radius)) {
      fail("closest must be from 1 to {}, since X has {} rows, but it is {}", pairs, source->rows(),
           count);
    }
    Pairs found = closest_links(*source, wanted, executor);
    if (last || found.rows.size() == wanted) return found;
  }
}

}  // namespace lowdist
