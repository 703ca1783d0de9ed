#include "linkage/forest.h"

namespace lowdist::boruvka {
namespace {

constexpr std::size_t kWordBits = Candidates::kWordBits;

/// Halves the path as it goes. Threads may race, as every write points to an ancestor.
Id find_root(Id* parents, Id node) {
  for (;;) {
    const Id parent = load_shared(parents[node]);
    const Id grandparent = load_shared(parents[parent]);
    if (parent == grandparent) return parent;
    store_shared(parents[node], grandparent);
    node = grandparent;
  }
}

}  // namespace

Forest::Forest(const neighbors::Index& index, Candidates& candidates, Id first, Buffer<Id> labels,
               std::size_t components, Executor& executor)
    : index_(index),
      candidates_(candidates),
      executor_(executor),
      first_(first),
      size_(static_cast<Id>(labels.size() - 1)),
      components_(components),
      labels_(std::move(labels)),
      best_(components, Offer()),
      parents_(components),
      roots_(components),
      names_(components) {}

Link Forest::link(Offer offer) const {
  const Id other = target(offer);
  return link(offer.point(), other, index_.key(offer.point(), other),
              offer.rank() == Offer::kFind ? candidates_.slack : 1.0);
}

void Forest::submit(Id component, Offer offer) {
  Offer rival = load_shared(best_[component]);
  while (offer.weight() < rival.weight() ||
         (offer.weight() == rival.weight() && link(offer) < link(rival))) {
    if (replace_shared(best_[component], rival, offer)) return;
  }
}

void Forest::offer_find(Id point) {
  submit(label(point), {coarse(link({0, point, Offer::kFind}).price), point, Offer::kFind});
}

/// Returns whether the point knows of an edge out of its component.
template <std::size_t FixedLength>
bool Forest::propose(Id point) {
  Progress& progress = candidates_.progress[point];
  const Id own = labels_[point - first_];
  const std::span<const Candidate> list(candidates_.list(point).data(),
                                        FixedLength == 0 ? candidates_.length : FixedLength);
  // Testing the whole list costs less than one mispredicted branch.
  unsigned foreign = 1;
  for (std::size_t rank = list.size(); rank-- > 0;) {
    foreign = 2 * foreign + (label(list[rank].target) != own ? 1 : 0);
  }
  const auto next = static_cast<std::size_t>(std::countr_zero(foreign));
  const bool has_next = next < list.size();
  progress.may_search = next >= progress.proven;
  const std::size_t rank = has_next ? next : 0;
  const Coarse weight = list[rank].weight;
  if (static_cast<int>(has_next) & static_cast<int>(weight <= load_shared(best_[own]).weight())) {
    submit(own, {weight, point, rank});
  }

  // With slack an edge is lighter for being listed, so its other end must see it too.
  for (std::size_t later = next; candidates_.slack > 1.0 && later < list.size(); ++later) {
    const Id other = label(list[later].target);
    if (other != own) submit(other, {list[later].weight, point, later});
  }
  if (progress.find == kNoId) return has_next;
  if (label(progress.find) == own) {
    progress.find = kNoId;
    return has_next;
  }
  offer_find(point);
  return true;
}

template <std::size_t FixedLength>
void Forest::propose_block(std::size_t begin, std::size_t end) {
  // The active points are listed first, so that their lists can be fetched ahead.
  constexpr std::size_t kAhead = 16;
  std::uint64_t* active = candidates_.active.data();
  Buffer<Id> points(end - begin);
  std::size_t count = 0;
  for (std::size_t word = begin / kWordBits; word * kWordBits < end; ++word) {
    for (std::uint64_t bits = active[word]; bits != 0; bits &= bits - 1) {
      points[count++] = static_cast<Id>(word * kWordBits + std::countr_zero(bits));
    }
  }
  for (std::size_t index = 0; index < count; ++index) {
    const Id later = points[std::min(index + kAhead, count - 1)];
    __builtin_prefetch(&candidates_.list(later).front());
    __builtin_prefetch(&candidates_.list(later).back());
    __builtin_prefetch(&candidates_.progress[later]);
    __builtin_prefetch(&labels_[later - first_]);
    const Id point = points[index];
    active[point / kWordBits] ^= std::uint64_t{!propose<FixedLength>(point)} << point % kWordBits;
  }
}

void Forest::propose() {
  if (components_ == size_ && candidates_.slack == 1.0) {  // Lone points have no rivals.
    return executor_.for_each(size_, kLightBlock, [&](std::size_t offset) {
      const auto point = static_cast<Id>(first_ + offset);
      const Candidate nearest = candidates_.list(point)[0];
      if (nearest.target != point) best_[labels_[offset]] = {nearest.weight, point, 0};
      candidates_.progress[point].may_search = candidates_.progress[point].proven == 0;
    });
  }
  const auto propose_block =
      with_fixed_dims<Candidates::kMaxLength>(candidates_.length, [](auto length) {
        return &Forest::propose_block<(length() >= kUsualLength ? length() : 0)>;
      });
  executor_.for_blocks(size_, kLightBlock, [&](std::size_t begin, std::size_t end) {
    (this->*propose_block)(first_ + begin, first_ + end);
  });
}

void Forest::merge(std::span<PackedEdge> edges) {
  Id* parents = parents_.data();
  executor_.for_each(components_, kLightBlock, [&](std::size_t component) {
    const Offer offer = best_[component];
    parents[component] = static_cast<Id>(component);
    if (!offer.exists()) return;
    const Id near = label(offer.point());
    const Id far = near == component ? label(target(offer)) : near;
    parents[component] = far == kNoId ? near : far;
  });
  // The only cycles are pairs that chose the same edge. The lower of the two becomes the root.
  const auto is_root = [&](std::size_t component) {
    const Id parent = parents[component];
    return static_cast<int>(parents[parent] == component) & static_cast<int>(component <= parent);
  };
  Id* roots = roots_.data();
  Id* names = names_.data();
  PackedEdge* added = edges.data() + (size_ - components_);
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
        added[rank] = pack_edge(candidates_.weight(index_.key(point, other), point, other),
                                index_.row(point), index_.row(other));
      });
  executor_.for_each(components_, kLightBlock, [&](std::size_t component) {
    parents[component] = names[find_root(roots, static_cast<Id>(component))];
    best_[component] = {};
  });
  executor_.for_each(size_, kLightBlock,
                     [&](std::size_t offset) { labels_[offset] = parents[labels_[offset]]; });
  components_ = remaining;
}

}  // namespace lowdist::boruvka
