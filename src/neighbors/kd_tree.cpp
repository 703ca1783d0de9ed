#include "neighbors/kd_tree.h"

#include <algorithm>
#include <vector>

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kVectorPadding = 16;
constexpr std::size_t kLeavesPerTask = 1024;
constexpr std::size_t kProbes = 32;

}  // namespace

KdTree::KdTree(const Space& space, std::span<const Id> member_rows, Executor& executor)
    : Index(space, member_rows),
      norm_(space.norm()),
      dims_(space.points().dims),
      coordinates_((rows_.size() + kLeafSize) * dims_ + kVectorPadding),
      boxes_(root().end * (4 * dims_) + kVectorPadding) {
  std::fill(&coordinates_[rows_.size() * dims_], coordinates_.end(), 0.0);
  std::fill(boxes_.end() - kVectorPadding, boxes_.end(), 0.0);
  order_as_kd_tree(space.points(), rows_.slice(0, members()), coordinates_.data(), executor);
  order_as_kd_tree(space.queries(), rows_.slice(members(), guests()),
                   &coordinates_[members() * dims_], executor);

  node_rows_ = node_minima<Id>(rows_, executor);
  const auto box = [&](std::size_t entry) { return &boxes_[entry * 2 * dims_]; };
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        for (std::size_t dim = 0; dim < dims_; ++dim) {
          double low = point(begin)[dim];
          double high = low;
          for (std::size_t id = begin + 1; id < end; ++id) {
            low = std::min(low, point(id)[dim]);
            high = std::max(high, point(id)[dim]);
          }
          box(entry)[dim] = low;
          box(entry)[dims_ + dim] = high;
        }
      },
      [&](std::size_t entry, std::size_t left, std::size_t right) {
        for (std::size_t low = 0, high = dims_; low < dims_; ++low, ++high) {
          box(entry)[low] = std::min(box(left)[low], box(right)[low]);
          box(entry)[high] = std::max(box(left)[high], box(right)[high]);
        }
      });
}

/// Fills in every node from the leaves up. The root takes entry 0, which no split uses.
template <class Leaf, class Join>
void KdTree::summarize(Executor& executor, const Leaf& leaf, const Join& join) const {
  struct Subtree {
    KdNode node;
    std::size_t entry;
  };
  const auto children = [](KdNode node) {
    return std::pair<Subtree, Subtree>{{node.left(), 2 * std::size_t{node.split()}},
                                       {node.right(), 2 * std::size_t{node.split()} + 1}};
  };
  const auto fill = [&](const auto& self, Subtree subtree) -> void {
    if (subtree.node.is_leaf()) {
      const std::size_t begin = subtree.node.begin * kLeafSize;
      return leaf(subtree.entry, begin, std::min(begin + kLeafSize, members()));
    }
    const auto [left, right] = children(subtree.node);
    self(self, left);
    self(self, right);
    join(subtree.entry, left.entry, right.entry);
  };

  // In breadth-first order: the nodes that are too large for a task, and then the tasks.
  std::vector<Subtree> top = {{root(), 0}};
  std::size_t inner = 0;
  for (; top[inner].node.end - top[inner].node.begin > kLeavesPerTask; ++inner) {
    const auto [left, right] = children(top[inner].node);
    top.insert(top.end(), {left, right});
  }
  executor.for_each(top.size() - inner, 1,
                    [&](std::size_t task) { fill(fill, top[inner + task]); });
  while (inner-- > 0) join(top[inner].entry, top[2 * inner + 1].entry, top[2 * inner + 2].entry);
}

template <class T>
Buffer<T> KdTree::node_minima(std::span<const T> values, Executor& executor) const {
  Buffer<T> minima(2 * std::size_t{root().end});
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        minima[entry] = std::ranges::min(values.subspan(begin, end - begin));
      },
      [&](std::size_t entry, std::size_t left, std::size_t right) {
        minima[entry] = std::min(minima[left], minima[right]);
      });
  return minima;
}

double KdTree::key(Id first, Id second) const {
  return with_norm(
      norm_, [&](auto fixed) { return plain_key<fixed()>(point(first), point(second), dims_); });
}

void KdTree::set_labels(std::span<const Id> labels, Executor& executor) {
  labels_ = labels;
  if (node_labels_.empty()) node_labels_ = Buffer<Id>(2 * std::size_t{root().end});
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        Id differing = 0;
        for (std::size_t id = begin; id < end; ++id) differing |= labels[id] ^ labels[begin];
        node_labels_[entry] = differing == 0 ? labels[begin] : kNoId;
      },
      [&](std::size_t entry, std::size_t left, std::size_t right) {
        node_labels_[entry] =
            node_labels_[left] == node_labels_[right] ? node_labels_[left] : kNoId;
      });
}

void KdTree::set_cores(std::span<const double> cores, Executor& executor) {
  cores_ = cores;
  node_cores_ = node_minima(cores, executor);
}

double KdTree::points_per_query(std::size_t length, double limit) const {
  const std::size_t first = guests() > 0 ? members() : 0;
  const std::size_t leaves = divide_up(rows_.size() - first, kLeafSize);
  const std::size_t probes = std::min(kProbes, divide_up(leaves, 16));
  double points = 0.0;
  for (std::size_t probe = 0; probe < probes && points <= limit; ++probe) {
    const std::size_t leaf = (2 * probe + 1) * leaves / (2 * probes);
    const std::size_t visits =
        count_leaf_visits(*this, static_cast<Id>(first + leaf * kLeafSize), length);
    points += static_cast<double>(visits * kLeafSize) / static_cast<double>(probes);
  }
  return points;
}

}  // namespace lowdist::neighbors
