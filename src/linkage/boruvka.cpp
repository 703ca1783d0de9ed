// Boruvka's rounds: every component takes its least outgoing edge, from the lists where they prove
// it and from a search where they do not. Edges are totally ordered, so the tree is unique.
#include "linkage/boruvka.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/number_sets.h"
#include "linkage/forest.h"

namespace lowdist::boruvka {
namespace {

using neighbors::Index;

/// A stretch of this many points, with its lists, fits the second-level cache.
constexpr std::size_t kStretch = 8192;
constexpr int kLocalRounds = 3;

Buffer<Id> lone_labels(std::size_t points) {
  Buffer<Id> labels(points + 1);
  std::iota(labels.begin(), labels.end(), 0);
  labels[points] = kNoId;
  return labels;
}

/// Runs the first rounds within each stretch, where most edges lie. A component that would need a
/// search, or an edge to another stretch, waits for the later rounds.
Forest start_in_stretches(const Index& index, Candidates& candidates, std::span<PackedEdge> edges,
                          Executor& executor) {
  const std::size_t points = index.members();
  // With slack, a component's best edge may be listed in another stretch.
  if (points <= kStretch || candidates.slack > 1.0) {
    return {index, candidates, 0, lone_labels(points), points, executor};
  }
  Buffer<Id> labels(points + 1);
  labels[points] = kNoId;
  std::vector<Id> counts(divide_up(points, kStretch) + 1);
  std::atomic<std::size_t> written = 0;
  executor.for_blocks(points, kStretch, [&](std::size_t begin, std::size_t end) {
    Executor serial({.threads = 1});
    Forest forest(index, candidates, static_cast<Id>(begin), lone_labels(end - begin), end - begin,
                  serial);
    Buffer<PackedEdge> found(end - begin);
    for (int round = 0; round < kLocalRounds; ++round) {
      forest.propose();
      for (auto point = static_cast<Id>(begin); point < end; ++point) {
        if (forest.may_beat_best(point)) forest.sit_out(forest.label(point));
      }
      forest.merge(found);
    }
    const std::size_t count = end - begin - forest.components();
    std::copy_n(found.begin(), count, edges.data() + written.fetch_add(count));
    std::ranges::copy(forest.labels(), &labels[begin]);
    counts[begin / kStretch + 1] = static_cast<Id>(forest.components());
  });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  executor.for_blocks(points, kStretch, [&](std::size_t begin, std::size_t end) {
    const Id earlier = counts[begin / kStretch];
    for (Id& label : labels.slice(begin, end - begin)) label += earlier;
  });
  return {index, candidates, 0, std::move(labels), counts.back(), executor};
}

/// Looks for edges that beat their component's best. The points of a component share one reach.
class EdgeSearch final : public neighbors::Visitor {
 public:
  EdgeSearch(const Index& index, Candidates& candidates, Forest& forest,
             std::span<const Id> queries, Executor& executor)
      : index_(index),
        candidates_(candidates),
        forest_(forest),
        queries_(queries),
        reaches_(forest.components()),
        finds_(queries.size()) {
    executor.for_each(queries.size(), kLightBlock, [&](std::size_t slot) {
      store_shared(reaches_[label(slot)], forest.best(label(slot)).ceiling() / candidates.slack);
      finds_[slot] = {};
    });
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
    const double shared = load_shared(reaches_[label(slot)]);
    const Find& own = finds_[slot];
    // Among one point's edges of equal weight and key, the lowest row wins.
    if (own.target == kNoId || candidates_.weight(own.key, queries_[slot], own.target) != shared) {
      return {shared};
    }
    return {shared, index_.row(own.target), own.key};
  }

  void visit(std::size_t slot, Id point, double key) override {
    const Link found = link(slot, {key, point});
    if (finds_[slot].target != kNoId && link(slot, finds_[slot]) < found) return;
    finds_[slot] = {key, point};
    lower_shared(reaches_[label(slot)], found.weight);
  }

  void finish(std::size_t slot, double floor) override {
    Progress& progress = candidates_.progress[queries_[slot]];
    progress.floor = std::max(progress.floor, coarse(std::max(floor, 0.0) * candidates_.slack));
  }

  /// Replaces earlier finds. All of them change before any is offered, as offers compare them.
  void offer_finds(Executor& executor) {
    executor.for_each(queries_.size(), kLightBlock, [&](std::size_t slot) {
      const Id point = queries_[slot];
      Id& known = candidates_.progress[point].find;
      if (finds_[slot].target == kNoId) return;
      if (known != kNoId && forest_.link({0, point, Offer::kFind}) < link(slot, finds_[slot]))
        return;
      known = finds_[slot].target;
      candidates_.activate(point);
    });
    executor.for_each(queries_.size(), kLightBlock, [&](std::size_t slot) {
      if (finds_[slot].target != kNoId) forest_.offer_find(queries_[slot]);
    });
  }

 private:
  struct Find {
    double key = kInfinity;
    Id target = kNoId;
  };

  [[nodiscard]] Link link(std::size_t slot, Find find) const {
    return forest_.link(queries_[slot], find.target, find.key, candidates_.slack);
  }

  [[nodiscard]] Id label(std::size_t slot) const { return forest_.label(queries_[slot]); }

  const Index& index_;
  Candidates& candidates_;
  Forest& forest_;
  std::span<const Id> queries_;
  Buffer<double> reaches_;
  Buffer<Find> finds_;
};

/// The label of most of the points, if one has a majority, and otherwise of some.
Id busiest(const Forest& forest, std::span<const Id> points) {
  Id label = kNoId;
  std::size_t lead = 0;
  for (const Id point : points) {
    if (lead == 0) label = forest.label(point);
    lead = forest.label(point) == label ? lead + 1 : lead - 1;
  }
  return label;
}

/// The points that must search. One component sits out instead, as the others will come to it.
std::span<const Id> choose_queries(Forest& forest, Buffer<Id>& room, Executor& executor) {
  const std::size_t count = executor.select(
      room.size(), [&](std::size_t point) { return forest.may_beat_best(static_cast<Id>(point)); },
      [&](std::size_t point, std::size_t rank) { room[rank] = static_cast<Id>(point); });
  if (count == 0) return {};
  const Id idle = busiest(forest, room.slice(0, count));
  forest.sit_out(idle);
  return {room.begin(), std::remove_if(room.begin(), room.begin() + count,
                                       [&](Id point) { return forest.label(point) == idle; })};
}

void finish(Index& index, Candidates& candidates, Forest forest, std::span<PackedEdge> edges,
            Executor& executor) {
  Buffer<Id> room(index.members());
  while (forest.components() > 1) {
    executor.stage("joining clusters",
                   1.0 - std::log(forest.components()) / std::log(index.members()));
    forest.propose();
    const std::span<const Id> queries = choose_queries(forest, room, executor);
    if (!queries.empty()) {
      index.set_labels(forest.labels(), executor);
      EdgeSearch search(index, candidates, forest, queries, executor);
      index.scan(queries, search, executor);
      search.offer_finds(executor);
    }
    forest.merge(edges);
  }
}

}  // namespace

void connect(Index& index, Candidates& candidates, std::span<PackedEdge> edges,
             Executor& executor) {
  executor.stage("joining clusters");
  finish(index, candidates, start_in_stretches(index, candidates, edges, executor), edges,
         executor);
}

void connect_pieces(Index& index, Candidates& candidates, UnionFind& pieces,
                    std::span<PackedEdge> edges, Executor& executor) {
  Buffer<Id> labels(index.members() + 1, kNoId);
  const Id count = number_sets(pieces, labels.slice(0, index.members()));
  finish(index, candidates, {index, candidates, 0, std::move(labels), count, executor}, edges,
         executor);
}

}  // namespace lowdist::boruvka
