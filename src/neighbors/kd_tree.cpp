#include "neighbors/kd_tree.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "sketch/bounded_arrays.h"

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kVectorPadding = 16;
constexpr std::size_t kLeavesPerTask = 1024;
constexpr std::size_t kProbes = 32;

std::size_t coordinate_count(std::size_t points, std::size_t dims) {
  return (points + kLeafSize) * dims + kVectorPadding;
}

std::size_t box_count(KdNode root, std::size_t dims) {
  return root.end * (4 * dims) + kVectorPadding;
}

}  // namespace

KdTree::KdTree(const Space& space, std::span<const Id> member_rows, Executor& executor)
    : norm_(space.norm()), dims_(space.points().dims) {
  Buffer<Id> order(member_rows.size());
  std::ranges::copy(member_rows, order.begin());
  coordinates_ = arrange(space.points(), order, executor);
  rows_ = SharedArray(std::move(order));
  node_rows_ = node_minima<Id>(rows_, executor);
  boxes_ = find_boxes(executor);
  admit(space.queries(), executor);
}

KdTree::KdTree(FileReader& file, const Space& space, SharedArray<Id> order)
    : norm_(space.norm()), dims_(space.points().dims) {
  using sketch::kLargestValue;
  rows_ = std::move(order);
  coordinates_ = sketch::read_bounded<double>(file, coordinate_count(members(), dims_),
                                              kLargestValue, "coordinate");
  boxes_ = sketch::read_bounded<double>(file, box_count(root(), dims_), kLargestValue, "box");
  node_rows_ = file.array<Id>(2 * std::size_t{root().end}, "tree");
}

void KdTree::save_back_end(FileWriter& file) const {
  file.put_array(coordinates_);
  file.put_array(boxes_);
  file.put_array(node_rows_);
}

std::unique_ptr<Index> KdTree::with_guests(const Rows& guests, Executor& executor) const {
  auto copy = std::make_unique<KdTree>(*this);
  copy->admit(guests, executor);
  return copy;
}

void KdTree::admit(const Rows& guests, Executor& executor) {
  Buffer<Id> order(guests.count);
  std::iota(order.begin(), order.end(), 0);
  guest_coordinates_ = arrange(guests, order, executor);
  guest_rows_ = SharedArray(std::move(order));
}

SharedArray<double> KdTree::arrange(const Rows& rows, std::span<Id> ids, Executor& executor) const {
  Buffer<double> coordinates(coordinate_count(ids.size(), dims_));
  std::fill(&coordinates[ids.size() * dims_], coordinates.end(), 0.0);
  order_as_kd_tree(rows, ids, coordinates.data(), executor);
  return SharedArray(std::move(coordinates));
}

SharedArray<double> KdTree::find_boxes(Executor& executor) const {
  Buffer<double> boxes(box_count(root(), dims_));
  std::fill_n(boxes.begin(), 4 * dims_, 0.0);  // The root has no sibling.
  std::fill(boxes.end() - kVectorPadding, boxes.end(), 0.0);
  const auto box = [&](std::size_t entry) { return &boxes[entry * 2 * dims_]; };
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        for (std::size_t dim = 0; dim < dims_; ++dim) {
          double low = member(begin)[dim];
          double high = low;
          for (std::size_t id = begin + 1; id < end; ++id) {
            low = std::min(low, member(id)[dim]);
            high = std::max(high, member(id)[dim]);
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
  return SharedArray(std::move(boxes));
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
SharedArray<T> KdTree::node_minima(std::span<const T> values, Executor& executor) const {
  Buffer<T> minima(2 * std::size_t{root().end});
  minima[1] = {};
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        minima[entry] = std::ranges::min(values.subspan(begin, end - begin));
      },
      [&](std::size_t entry, std::size_t left, std::size_t right) {
        minima[entry] = std::min(minima[left], minima[right]);
      });
  return SharedArray(std::move(minima));
}

double KdTree::key(Id first, Id second) const {
  return with_norm(
      norm_, [&](auto fixed) { return plain_key<fixed()>(point(first), point(second), dims_); });
}

void KdTree::set_labels(std::span<const Id> labels, Executor& executor) {
  labels_ = labels;
  Buffer<Id> nodes(2 * std::size_t{root().end});
  summarize(
      executor,
      [&](std::size_t entry, std::size_t begin, std::size_t end) {
        Id differing = 0;
        for (std::size_t id = begin; id < end; ++id) differing |= labels[id] ^ labels[begin];
        nodes[entry] = differing == 0 ? labels[begin] : kNoId;
      },
      [&](std::size_t entry, std::size_t left, std::size_t right) {
        nodes[entry] = nodes[left] == nodes[right] ? nodes[left] : kNoId;
      });
  node_labels_ = SharedArray(std::move(nodes));
}

void KdTree::set_cores(std::span<const double> cores, Executor& executor) {
  cores_ = cores;
  node_cores_ = node_minima(cores, executor);
}

double KdTree::points_per_query(std::size_t length, double limit) const {
  const std::size_t first = guests() > 0 ? members() : 0;
  const std::size_t leaves = divide_up(members() + guests() - first, kLeafSize);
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
