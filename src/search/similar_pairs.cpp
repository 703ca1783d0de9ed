// The joins that want every pair within a radius: all at once, counted, in batches, or by row.
#include "lowdist/similar_pairs.h"

#include <atomic>
#include <numeric>
#include <optional>

#include "core/fail.h"
#include "core/union_find.h"
#include "search/link_source.h"
#include "search/pair_order.h"

namespace lowdist {
namespace {

using neighbors::DistinctRows;
using search::Link;
using search::LinkPairs;
using search::LinkSource;
using search::PairOrder;

/// Counts the pairs that the links of one block stand for.
class Counter : public search::LinkSink {
 public:
  explicit Counter(const LinkSource& source) : distinct_(source.distinct()) {}
  void add(const Link& link) override { pairs += LinkSource::pairs_in(link, distinct_); }

  std::size_t pairs = 0;

 private:
  const DistinctRows& distinct_;
};

/// Keeps the links too, and stops the scan once they stand for more than `most` pairs.
class Keeper final : public Counter {
 public:
  Keeper(const LinkSource& source, std::size_t most) : Counter(source), most_(most) {}
  [[nodiscard]] double reach() const override { return pairs > most_ ? -1.0 : kInfinity; }
  void add(const Link& link) override {
    Counter::add(link);
    links.push_back(link);
  }

  std::vector<Link> links;

 private:
  std::size_t most_;
};

struct Block {
  std::vector<Link> links;
  std::size_t pairs = 0;
};

/// Scans a source's blocks in order, some at a time.
class Rounds {
 public:
  explicit Rounds(const LinkSource& source) : source_(source) {}

  [[nodiscard]] bool done() const { return next_ == source_.blocks(); }

  /// Starts no block once there are `enough` pairs. A block with more than `most` is cut short.
  std::vector<Block> next(std::size_t enough, Executor& executor, std::size_t most = SIZE_MAX) {
    constexpr std::size_t kMostBlocks = 4096;
    const auto all = static_cast<double>(source_.blocks());
    std::vector<Block> blocks(std::min(source_.blocks() - next_, kMostBlocks));
    std::atomic<std::size_t> taken = 0;
    std::atomic<std::size_t> pairs = 0;
    executor.stage("finding pairs", static_cast<double>(next_) / all);
    const double share = static_cast<double>(blocks.size()) / all;
    executor.for_tracked_blocks(blocks.size(), 1, share, [&](std::size_t, std::size_t) {
      if (pairs >= enough) return;
      const std::size_t index = taken++;  // Unlike the task's own number, this leaves no gap.
      Keeper keeper(source_, most);
      source_.scan(next_ + index, keeper, executor);
      pairs += keeper.pairs;
      blocks[index] = {std::move(keeper.links), keeper.pairs};
    });
    blocks.resize(taken);
    next_ += taken;
    return blocks;
  }

 private:
  const LinkSource& source_;
  std::size_t next_ = 0;
};

/// Writes out the blocks' pairs in row order, and frees the blocks.
Pairs pairs_of(std::vector<Block> blocks, const std::vector<std::size_t>& starts,
               const LinkSource& source, Executor& executor) {
  executor.stage("sorting pairs");
  Buffer<kernels::WideKey> keys(starts.back());
  const DistinctRows& distinct = source.distinct();
  executor.for_each(blocks.size(), 16, [&](std::size_t index) {
    std::size_t place = starts[index];
    for (const Link& link : std::exchange(blocks[index].links, {})) {
      const double distance = source.distance(link.key);
      for (LinkPairs pairs(link, distinct); !pairs.done(); pairs.advance()) {
        keys[place++] = search::sort_key(pairs.pair(), distance, PairOrder::rows);
        if (place % (64 * kLightBlock) == 0) executor.poll();
      }
    }
  });
  return search::sorted_pairs(std::move(keys), PairOrder::rows, executor);
}

/// Gathers what links say about their originals, and then about the copies.
class DuplicateFinder {
 public:
  explicit DuplicateFinder(const LinkSource& source)
      : distinct_(source.distinct()),
        sets_(source.rows()),
        lowest_(source.rows()),
        matches_(source.rows()) {
    std::iota(lowest_.begin(), lowest_.end(), 0);
  }

  void add(const Link& link) {
    if (link.first == link.second) return;
    matches_[link.first] += distinct_.copies(link.second);
    matches_[link.second] += distinct_.copies(link.first);
    lowest_[link.second] = std::min(lowest_[link.second], link.first);
    const Id first = sets_.find(link.first);
    const Id second = sets_.find(link.second);
    if (first != second) sets_.join(first, second);
  }

  NearDuplicates finish() {
    NearDuplicates found;
    std::vector<Id> group_of_root(lowest_.size(), kNoId);
    for (Id row = 0; row < lowest_.size(); ++row) {
      const Id original = distinct_.original_of(row);
      Id& group = group_of_root[sets_.find(original)];
      group = std::min(group, row);
      found.groups.push_back(group);
      found.duplicate_of.push_back(lowest_[original] < row ? std::int64_t{lowest_[original]} : -1);
      found.matches.push_back(
          static_cast<std::int64_t>(matches_[original] + distinct_.copies(original) - 1));
    }
    return found;
  }

 private:
  const DistinctRows& distinct_;
  UnionFind sets_;
  std::vector<Id> lowest_;  ///< Within the radius, the row itself included.
  std::vector<std::size_t> matches_;
};

}  // namespace

Pairs similar_pairs(const JoinItems& items, double radius, const JoinOptions& options) {
  if (options.max_pairs < 0) fail("max_pairs must be 0 or more, but it is {}", options.max_pairs);
  const auto most = static_cast<std::size_t>(options.max_pairs);
  Executor executor(search::host_side(items, options.run));
  const auto source = search::link_items(items, radius, options, executor);
  std::vector<Block> blocks;
  std::vector<std::size_t> starts = {0};
  for (Rounds rounds(*source); !rounds.done();) {
    for (Block& block : rounds.next(most + 1 - starts.back(), executor, most)) {
      starts.push_back(starts.back() + block.pairs);
      blocks.push_back(std::move(block));
    }
    if (starts.back() > most) {
      fail(
          "more than {} pairs are within {}. Lower the radius, raise max_pairs, or ask for the "
          "closest pairs only",
          most, radius);
    }
  }
  return pairs_of(std::move(blocks), starts, *source, executor);
}

std::int64_t count_similar_pairs(const JoinItems& items, double radius,
                                 const JoinOptions& options) {
  Executor executor(search::host_side(items, options.run));
  const auto source = search::link_items(items, radius, options, executor);
  std::atomic<std::size_t> pairs = 0;
  executor.stage("counting pairs");
  executor.for_tracked_blocks(source->blocks(), 1, 1.0, [&](std::size_t block, std::size_t) {
    Counter counter(*source);
    source->scan(block, counter, executor);
    pairs += counter.pairs;
  });
  return static_cast<std::int64_t>(pairs.load());
}

NearDuplicates near_duplicates(const JoinItems& items, double radius, const JoinOptions& options) {
  Executor executor(search::host_side(items, options.run));
  const auto source = search::link_items(items, radius, options, executor);
  const std::size_t enough =
      std::clamp<std::size_t>(options.run.memory / (2 * sizeof(Link)), 1, 64 * kLightBlock);
  DuplicateFinder finder(*source);
  for (Rounds rounds(*source); !rounds.done();) {
    for (const Block& block : rounds.next(enough, executor)) {
      executor.poll();
      for (const Link& link : block.links) finder.add(link);
    }
  }
  return finder.finish();
}

struct PairStream::State {
  explicit State(std::unique_ptr<LinkSource> links) : source(std::move(links)), rounds(*source) {}

  /// Moves on to the next link, and searches for `wanted` pairs if it has none at hand.
  bool next_link(std::size_t wanted, Executor& executor) {
    while (block == blocks.size() || link == blocks[block].links.size()) {
      link = 0;
      if (block < blocks.size()) {
        blocks[block++] = {};
        continue;
      }
      if (rounds.done()) return false;
      blocks = rounds.next(wanted, executor);
      block = 0;
    }
    pairs.emplace(blocks[block].links[link++], source->distinct());
    return true;
  }

  std::unique_ptr<LinkSource> source;
  Rounds rounds;
  std::vector<Block> blocks;
  std::size_t block = 0;
  std::size_t link = 0;
  std::optional<LinkPairs> pairs;
};

PairStream::PairStream(const JoinItems& items, double radius, const JoinOptions& options) {
  Executor executor(search::host_side(items, options.run));
  state_ = std::make_unique<State>(search::link_items(items, radius, options, executor));
}

PairStream::PairStream(PairStream&&) noexcept = default;
PairStream& PairStream::operator=(PairStream&&) noexcept = default;
PairStream::~PairStream() = default;

Pairs PairStream::next(std::size_t count, const RunOptions& run) {
  if (!state_) fail("this stream of pairs was stopped, and cannot go on");
  Executor executor(neighbors::host_side(run));
  std::unique_ptr<State> state = std::move(state_);  // An exception leaves the stream without it.
  Pairs batch;
  for (; batch.rows.size() < count; state->pairs->advance()) {
    if (batch.rows.size() % (64 * kLightBlock) == 0) executor.poll();
    const bool used_up = !state->pairs || state->pairs->done();
    if (used_up && !state->next_link(count - batch.rows.size(), executor)) break;
    const Link pair = state->pairs->pair();
    batch.rows.push_back({pair.first, pair.second});
    batch.distances.push_back(state->source->distance(pair.key));
  }
  state_ = std::move(state);
  return batch;
}

}  // namespace lowdist
