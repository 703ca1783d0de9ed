// Boruvka's rounds: every component takes its least outgoing edge, from the lists where they prove
// it and from a search where they do not. Edges are totally ordered, so the tree is unique.
#include "linkage/boruvka.h"

#include <cmath>
#include <tuple>

namespace lowdist::boruvka {
namespace {

using neighbors::Index;

constexpr std::size_t kWordBits = 64;

/// An edge with everything that orders it.
struct Link {
  double price;  ///< The weight, with slack if the edge is not listed.
  double weight;
  double key;
  Id low_row;
  Id high_row;

  friend bool operator<(const Link& x, const Link& y) {
    return std::tie(x.price, x.weight, x.key, x.low_row, x.high_row) <
           std::tie(y.price, y.weight, y.key, y.low_row, y.high_row);
  }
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
        finds_(components_),
        active_(divide_up(components_, kWordBits), ~std::uint64_t{0}),
        parents_(components_),
        roots_(components_),
        scratch_(components_) {
    executor.for_each(components_, kLightBlock, [&](std::size_t point) {
      labels_[point] = static_cast<Id>(point);
      best_[point] = {};
    });
    active_[active_.size() - 1] >>= active_.size() * kWordBits - components_;
  }

  void grow(std::span<PackedEdge> edges) {
    const double rounds = std::log(static_cast<double>(components_));
    while (components_ > 1) {
      executor_.stage("joining clusters",
                      1.0 - std::log(static_cast<double>(components_)) / rounds);
      executor_.for_each(active_.size(), kLightBlock / kWordBits,
                         [&](std::size_t word) { propose_from(word); });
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

  void propose_from(std::size_t word) {
    std::uint64_t spent = 0;
    for (std::uint64_t bits = active_[word]; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      spent |= std::uint64_t{!propose(static_cast<Id>(word * kWordBits + bit))} << bit;
    }
    active_[word] &= ~spent;
  }

  /// Offers a point's least edge out of its component. Returns whether it knows of one.
  bool propose(Id point) {
    Progress& progress = candidates_.progress[point];
    const Id* labels = labels_.data();
    const Id label = labels[point];
    const std::span<const Candidate> list = candidates_.list(point);
    // Testing the whole list costs less than one mispredicted branch.
    unsigned foreign = 1;
    for (std::size_t rank = list.size(); rank-- > 0;) {
      foreign = 2 * foreign + (labels[list[rank].target] != label ? 1 : 0);
    }
    const auto next = static_cast<std::size_t>(std::countr_zero(foreign));
    const bool has_next = next < list.size();
    progress.may_search = next >= progress.proven;
    const std::size_t rank = has_next ? next : 0;
    const Coarse weight = list[rank].weight | (has_next ? 0 : ~Coarse{0});
    if (static_cast<int>(has_next) &
        static_cast<int>(weight <= load_shared(best_[label]).weight())) {
      submit(label, {weight, point, rank});
    }

    if (progress.has_find) {
      progress.has_find = labels[finds_[point].target] != label;
      if (progress.has_find) submit(label, {finds_[point].weight, point, Offer::kFind});
    }
    // With slack an edge is lighter for being listed, so its other end must see it too.
    for (std::size_t later = next; candidates_.slack > 1.0 && later < list.size(); ++later) {
      const Id other = labels[list[later].target];
      if (other != label) submit(other, {list[later].weight, point, later});
    }
    return static_cast<int>(has_next) | static_cast<int>(progress.has_find);
  }

  [[nodiscard]] bool may_beat_best(std::size_t point) const {
    const Progress progress = candidates_.progress[point];
    const Offer best = best_[labels_[point]];
    if (progress.floor == best.weight() && progress.may_search && progress.proven > 0) {
      // A tie. Unlisted edges come after the last proven one, which may already be too late.
      return link({0, static_cast<Id>(point), progress.proven - 1U}) < link(best);
    }
    return static_cast<int>(progress.may_search) &
           static_cast<int>(progress.floor <= best.weight());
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

  void merge(std::span<PackedEdge> edges) {
    Id* parents = parents_.data();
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
    Id* roots = roots_.data();
    Id* names = scratch_.data();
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
      best_[component] = {};
    });
    executor_.for_each(labels_.size(), kLightBlock,
                       [&](std::size_t point) { labels_[point] = parents[labels_[point]]; });
    components_ = remaining;
  }

  /// Halves the path as it goes. Threads may race, as every write points to an ancestor.
  static Id find_root(Id* parents, Id node) {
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
  Buffer<std::uint64_t> active_;  ///< A bit for each point that may know an edge out.
  // Reused by every round, since fresh pages cost more than a pass over them.
  Buffer<Id> parents_;
  Buffer<Id> roots_;
  Buffer<Id> scratch_;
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
    // Among one point's edges of equal weight and key, the lowest row wins.
    const bool leads = own.target != kNoId &&
                       forest_.candidates_.weight(own.key, queries_[slot], own.target) == shared;
    if (!leads) return {shared};
    return {shared, forest_.index_.row(own.target), own.key};
  }

  void visit(std::size_t slot, Id point, double key) override {
    const Link found = link(slot, {key, point});
    if (finds_[slot].target != kNoId && link(slot, finds_[slot]) < found) return;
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
      std::atomic_ref(forest_.active_[point / kWordBits])
          .fetch_or(std::uint64_t{1} << point % kWordBits, std::memory_order_relaxed);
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
  Buffer<Id>& points = scratch_;
  std::span<Id> queries = points.slice(
      0, executor_.select(
             labels_.size(), [&](std::size_t point) { return may_beat_best(point); },
             [&](std::size_t point, std::size_t rank) { points[rank] = static_cast<Id>(point); }));
  if (queries.empty()) return;

  // One component may sit out, as the others will come to it.
  const Id idle = busiest(queries);
  best_[idle] = {};
  queries = {queries.begin(), std::remove_if(queries.begin(), queries.end(),
                                             [&](Id point) { return labels_[point] == idle; })};
  if (queries.empty()) return;

  index_.set_labels(labels_, executor_);
  Search visitor(*this, queries);
  index_.scan(queries, visitor, executor_);
  visitor.submit_finds();
}

}  // namespace

void connect(Index& index, Candidates& candidates, std::span<PackedEdge> edges,
             Executor& executor) {
  Forest(index, candidates, executor).grow(edges);
}

}  // namespace lowdist::boruvka
