// Boruvka's rounds: every component takes its least outgoing edge, from the lists where they prove
// it and from a search where they do not. Edges are totally ordered, so the tree is unique.
#include "linkage/boruvka.h"

#include <cmath>

namespace lowdist::boruvka {
namespace {

using neighbors::Index;

/// An edge with everything that orders it.
struct Link {
  double price;  ///< The weight, with slack if the edge is not listed.
  double weight;
  double key;
  Id low_row;
  Id high_row;

  friend auto operator<=>(const Link&, const Link&) = default;
};

/// A component's best edge so far: its coarse weight, the point that lists it, and its rank there.
class Offer {
 public:
  static constexpr std::size_t kFind = Candidates::kMaxLength;  ///< The rank of a search's find.

  Offer() = default;
  Offer(Coarse weight, Id point, std::size_t rank)
      : bits_(std::uint64_t{weight} << 32 | point << 4 | rank) {}

  [[nodiscard]] bool exists() const { return bits_ != Offer().bits_; }
  [[nodiscard]] Coarse weight() const { return static_cast<Coarse>(bits_ >> 32); }
  [[nodiscard]] Id point() const { return static_cast<Id>(bits_) >> 4; }
  [[nodiscard]] std::size_t rank() const { return bits_ & 15; }

  /// No edge heavier than this can beat it.
  [[nodiscard]] double ceiling() const {
    return exists() ? std::bit_cast<double>((std::uint64_t{weight()} + 1) << 31) : kInfinity;
  }

 private:
  std::uint64_t bits_ = ~std::uint64_t{0};
};
static_assert(kMaxRows <= std::size_t{1} << 28);

class Forest {
 public:
  Forest(Index& index, Candidates& candidates, Executor& executor)
      : index_(index),
        candidates_(candidates),
        executor_(executor),
        components_(index.members()),
        labels_(components_),
        best_(components_),
        finds_(components_) {
    executor.for_each(components_, kLightBlock, [&](std::size_t point) {
      labels_[point] = static_cast<Id>(point);
      best_[point] = {};
    });
  }

  void grow(std::span<kernels::WideKey> edges) {
    const double rounds = std::log(static_cast<double>(components_));
    while (components_ > 1) {
      executor_.stage("joining clusters",
                      1.0 - std::log(static_cast<double>(components_)) / rounds);
      executor_.for_each(labels_.size(), kLightBlock,
                         [&](std::size_t point) { propose(static_cast<Id>(point)); });
      search();
      merge(edges.subspan(labels_.size() - components_));
    }
  }

 private:
  class Search;

  [[nodiscard]] Id target(Offer offer) const {
    return offer.rank() == Offer::kFind
               ? finds_[offer.point()].target
               : candidates_.entries[offer.point() * candidates_.length + offer.rank()].target;
  }

  [[nodiscard]] Link link(Id first, Id second, double key, double slack) const {
    const Id first_row = index_.row(first);
    const Id second_row = index_.row(second);
    const double weight = candidates_.weight(key, first, second);
    return {weight * slack, weight, key, std::min(first_row, second_row),
            std::max(first_row, second_row)};
  }

  [[nodiscard]] Link link(Offer offer) const {
    const Id other = target(offer);
    return link(offer.point(), other, index_.key(offer.point(), other),
                offer.rank() == Offer::kFind ? candidates_.slack : 1.0);
  }

  void submit(Id component, Offer offer) {
    Offer rival = load_shared(best_[component]);
    while (offer.weight() < rival.weight() ||
           (offer.weight() == rival.weight() && link(offer) < link(rival))) {
      if (replace_shared(best_[component], rival, offer)) return;
    }
  }

  void propose(Id point) {
    Progress& progress = candidates_.progress[point];
    const Id label = labels_[point];
    const std::span<const Candidate> list = candidates_.list(point);
    std::size_t rank = progress.next;
    while (rank < list.size() && labels_[list[rank].target] == label) ++rank;
    progress.next = static_cast<std::uint8_t>(rank);
    if (rank < list.size()) submit(label, {list[rank].weight, point, rank});

    if (progress.has_find) {
      progress.has_find = labels_[finds_[point].target] != label;
      if (progress.has_find) submit(label, {finds_[point].weight, point, Offer::kFind});
    }
    // With slack an edge is lighter for being listed, so its other end must see it too.
    for (; candidates_.slack > 1.0 && rank < list.size(); ++rank) {
      const Id other = labels_[list[rank].target];
      if (other != label) submit(other, {list[rank].weight, point, rank});
    }
  }

  [[nodiscard]] bool may_beat_best(std::size_t point) const {
    const Progress progress = candidates_.progress[point];
    return static_cast<int>(progress.next >= progress.proven) &
           static_cast<int>(progress.floor <= best_[labels_[point]].weight());
  }

  void search();

  /// The label of most of the queries, if one has a majority, and otherwise of some.
  [[nodiscard]] Id busiest(std::span<const Id> queries) const {
    Id label = kNoId;
    std::size_t lead = 0;
    for (const Id point : queries) {
      if (lead == 0) label = labels_[point];
      lead = labels_[point] == label ? lead + 1 : lead - 1;
    }
    return label;
  }

  void merge(std::span<kernels::WideKey> edges) {
    Buffer<Id> parents(components_);
    executor_.for_each(components_, kLightBlock, [&](std::size_t component) {
      const Offer offer = best_[component];
      parents[component] = static_cast<Id>(component);
      if (!offer.exists()) return;
      const Id near = labels_[offer.point()];
      parents[component] = near == component ? labels_[target(offer)] : near;
    });
    // The only cycles are pairs that chose the same edge. The lower of the two becomes the root.
    const auto is_root = [&](std::size_t component) {
      const Id parent = parents[component];
      return static_cast<int>(parents[parent] == component) & static_cast<int>(component <= parent);
    };
    Buffer<Id> roots(components_);
    Buffer<Id> names(components_);
    const std::size_t remaining = executor_.partition(
        components_, is_root,
        [&](std::size_t component, std::size_t rank) {
          roots[component] = static_cast<Id>(component);
          names[component] = static_cast<Id>(rank);
        },
        [&](std::size_t component, std::size_t rank) {
          roots[component] = parents[component];
          const Id point = best_[component].point();
          const Id other = target(best_[component]);
          edges[rank] = pack_edge(candidates_.weight(index_.key(point, other), point, other),
                                  index_.row(point), index_.row(other));
        });
    executor_.for_each(components_, kLightBlock, [&](std::size_t component) {
      parents[component] = names[find_root(roots, static_cast<Id>(component))];
    });
    executor_.for_each(labels_.size(), kLightBlock,
                       [&](std::size_t point) { labels_[point] = parents[labels_[point]]; });
    components_ = remaining;
    best_ = Buffer<Offer>(components_, Offer());
  }

  /// Halves the path as it goes. Threads may race, as every write points to an ancestor.
  static Id find_root(Buffer<Id>& parents, Id node) {
    for (;;) {
      const Id parent = load_shared(parents[node]);
      const Id grandparent = load_shared(parents[parent]);
      if (parent == grandparent) return parent;
      store_shared(parents[node], grandparent);
      node = grandparent;
    }
  }

  Index& index_;
  Candidates& candidates_;
  Executor& executor_;
  std::size_t components_;
  Buffer<Id> labels_;
  Buffer<Offer> best_;
  Buffer<Candidate> finds_;
};

/// Looks for edges that beat their component's best. The points of a component share one reach.
class Forest::Search final : public neighbors::Visitor {
 public:
  Search(Forest& forest, std::span<const Id> queries)
      : forest_(forest),
        slack_(forest.candidates_.slack),
        queries_(queries),
        reaches_(forest.components_),
        finds_(queries.size()) {
    forest.executor_.for_each(queries.size(), kLightBlock, [&](std::size_t slot) {
      store_shared(reaches_[label(slot)], forest.best_[label(slot)].ceiling() / slack_);
      finds_[slot] = {};
    });
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
    const double shared = load_shared(reaches_[label(slot)]);
    const Find& own = finds_[slot];
    // Among one point's edges of equal weight, the lowest row wins, unless cores are in play.
    const bool by_row = own.key == shared && forest_.candidates_.cores.empty();
    return {shared, by_row && own.target != kNoId ? forest_.index_.row(own.target) : kNoId};
  }

  void visit(std::size_t slot, Id point, double key) override {
    const Link found = link(slot, {key, point});
    if (finds_[slot].target != kNoId && found >= link(slot, finds_[slot])) return;
    finds_[slot] = {key, point};
    lower_shared(reaches_[label(slot)], found.weight);
  }

  void finish(std::size_t slot, double floor) override {
    const Id point = queries_[slot];
    Progress& progress = forest_.candidates_.progress[point];
    progress.floor = std::max(progress.floor, coarse(std::max(floor, 0.0) * slack_));
  }

  /// Replaces earlier finds. All of them change before any is offered, as offers compare them.
  void submit_finds() {
    forest_.executor_.for_each(queries_.size(), kLightBlock, [&](std::size_t slot) {
      const Id point = queries_[slot];
      const Find find = finds_[slot];
      Progress& progress = forest_.candidates_.progress[point];
      if (find.target == kNoId) return;
      if (progress.has_find) {
        const Id old = forest_.finds_[point].target;
        if (link(slot, {forest_.index_.key(point, old), old}) < link(slot, find)) return;
      }
      forest_.finds_[point] = {find.target, coarse(link(slot, find).price)};
      progress.has_find = true;
    });
    forest_.executor_.for_each(queries_.size(), kLightBlock, [&](std::size_t slot) {
      const Id point = queries_[slot];
      if (finds_[slot].target == kNoId) return;
      forest_.submit(label(slot), {forest_.finds_[point].weight, point, Offer::kFind});
    });
  }

 private:
  struct Find {
    double key = kInfinity;
    Id target = kNoId;
  };

  [[nodiscard]] Link link(std::size_t slot, Find find) const {
    return forest_.link(queries_[slot], find.target, find.key, slack_);
  }

  [[nodiscard]] Id label(std::size_t slot) const { return forest_.labels_[queries_[slot]]; }

  Forest& forest_;
  double slack_;
  std::span<const Id> queries_;
  Buffer<double> reaches_;
  Buffer<Find> finds_;
};

void Forest::search() {
  Buffer<Id> points(labels_.size());
  std::span<Id> queries = points.slice(
      0, executor_.select(
             labels_.size(), [&](std::size_t point) { return may_beat_best(point); },
             [&](std::size_t point, std::size_t rank) { points[rank] = static_cast<Id>(point); }));
  if (queries.empty()) return;

  // One component may sit out, as the others will come to it.
  const Id idle = busiest(queries);
  best_[idle] = {};
  queries = {queries.begin(),
             std::ranges::remove(queries, idle, [&](Id point) { return labels_[point]; }).begin()};
  if (queries.empty()) return;

  index_.set_labels(labels_, executor_);
  Search visitor(*this, queries);
  index_.scan(queries, visitor, executor_);
  visitor.submit_finds();
}

}  // namespace

void connect(Index& index, Candidates& candidates, std::span<kernels::WideKey> edges,
             Executor& executor) {
  Forest(index, candidates, executor).grow(edges);
}

}  // namespace lowdist::boruvka
