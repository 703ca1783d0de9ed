#include <algorithm>

#include "core/fail.h"
#include "graph/adjacency.h"
#include "graph/checks.h"
#include "graph/connectivity_state.h"

namespace lowdist::graph {
namespace {

/// An update is copied once, and sorted under both of its ends.
constexpr std::size_t kBytesPerUpdate = 48;

template <class T>
T value_for(std::span<const T> values, std::size_t index) {
  return values.empty() ? T{1} : values[values.size() == 1 ? 0 : index];
}

void check_updates(const EdgeUpdates& updates, std::size_t vertices) {
  const auto& [edges, counts, weights] = updates;
  for (const auto& [name, size] :
       {std::pair("counts", counts.size()), {"weights", weights.size()}}) {
    if (size > 1 && size != edges.size()) {
      fail("there are {} edges but {} {}", edges.size(), size, name);
    }
  }
  check_ends(edges, vertices, "edge");
  check_weights(edges, weights, "edge");
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] < -kMaxEdgeCount || counts[index] > kMaxEdgeCount) {
      fail("edge {0}: a count must be from -{1} to {1}, but it is {2}", index, kMaxEdgeCount,
           counts[index]);
    }
  }
}

/// A loop gets a count of 0.
CountedEdge update_at(const EdgeUpdates& updates, std::size_t index) {
  const auto [from, to] = updates.edges[index];
  const std::int64_t count = from == to ? 0 : value_for(updates.counts, index);
  return counted_edge(static_cast<Id>(from), static_cast<Id>(to), count);
}

/// One call's updates, and how far they have got.
class Updater {
 public:
  Updater(Connectivity::State& state, const EdgeUpdates& updates, const RunOptions& run)
      : state_(state), updates_(updates), memory_(run.memory), updating_(run) {}

  void make_all() {
    const std::size_t count = updates_.edges.size();
    std::size_t next = make_singly();
    const std::size_t longest = std::clamp(memory_ / kBytesPerUpdate, kLightBlock, kLongestBatch);
    Buffer<CountedEdge> batch(std::min(longest, count - next));
    for (; next < count; next += batch.size()) {
      updating_.executor.stage("updating", static_cast<double>(next) / static_cast<double>(count));
      make_batch(next, batch.slice(0, std::min(batch.size(), count - next)));
      state_.live.reset();  // A progress callback may have asked for one.
    }
  }

  /// After an exception. Each class has taken the first of its updates.
  void record_debts() {
    state_.live.reset();
    std::size_t left = 0;
    for (const auto& [label, made] : made_) {
      state_.owed[label].resize(made);
      left += made;
    }
    for (std::size_t index = 0; left > 0; ++index) {
      const std::uint64_t label = label_at(index);
      if (std::size_t& made = made_[label]; made > 0) {
        state_.owed[label][--made] = negated(update_at(updates_, index));
        --left;
      }
    }
  }

 private:
  [[nodiscard]] std::uint64_t label_at(std::size_t index) const {
    return state_.classes.of(value_for(updates_.weights, index));
  }

  void add(std::uint64_t label, std::span<const CountedEdge> edges) {
    state_.layer(label).add(edges, updating_, made_[label]);
  }

  /// Makes updates one by one while the live forest is worth repairing, and returns how many.
  std::size_t make_singly() {
    std::unique_ptr<LiveForest> live = std::move(state_.live);
    std::size_t next = 0;
    for (; next < updates_.edges.size(); ++next) {
      if (!live || !live->worth_keeping(updates_.edges.size() - next)) return next;
      poll_at(next, updating_.executor);
      const CountedEdge edge = update_at(updates_, next);
      const EdgeLayer& layer = state_.layer(label_at(next));
      const CutTables* tables = layer.tables();
      add(label_at(next), {&edge, 1});
      if (layer.tables() != tables || !live->follow(edge, layer)) live.reset();
    }
    state_.live = std::move(live);
    return next;
  }

  void make_batch(std::size_t first, std::span<CountedEdge> batch) {
    updating_.executor.for_each(batch.size(), kLightBlock, [&](std::size_t index) {
      batch[index] = update_at(updates_, first + index);
    });
    if (updates_.weights.size() <= 1) {
      add(label_at(0), batch);
      return;
    }
    std::map<std::uint64_t, std::vector<CountedEdge>> groups;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      poll_at(index, updating_.executor);
      groups[label_at(first + index)].push_back(batch[index]);
    }
    for (const auto& [label, edges] : groups) add(label, edges);
  }

  Connectivity::State& state_;
  const EdgeUpdates& updates_;
  std::size_t memory_;
  UpdateRun updating_;
  std::map<std::uint64_t, std::size_t> made_;  ///< By class.
};

}  // namespace

std::unique_lock<std::recursive_mutex> Connectivity::State::settled(const RunOptions& run) {
  std::unique_lock lock(mutex);
  if (owed.empty()) return lock;
  UpdateRun updating(run);
  updating.executor.stage("undoing a cancelled update");
  auto debts = std::exchange(owed, {});  // Hidden from a progress callback's queries.
  std::size_t made = 0;
  try {
    for (; !debts.empty(); debts.erase(debts.begin()), made = 0) {
      layer(debts.begin()->first).add(debts.begin()->second, updating, made);
    }
  } catch (...) {
    std::vector<CountedEdge>& edges = debts.begin()->second;
    edges.erase(edges.begin(), edges.begin() + static_cast<std::ptrdiff_t>(made));
    owed = std::move(debts);
    live.reset();
    throw;
  }
  live.reset();
  return lock;
}

void Connectivity::update(const EdgeUpdates& updates, const RunOptions& run) {
  check_updates(updates, state_->shape.vertices);
  const auto lock = state_->settled(run);
  Updater updater(*state_, updates, run);
  try {
    updater.make_all();
  } catch (...) {
    updater.record_debts();
    throw;
  }
}

}  // namespace lowdist::graph
