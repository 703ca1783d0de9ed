#include "distributed/groups.h"

#include <algorithm>
#include <numeric>

#include "core/buffer.h"
#include "neighbors/kd_order.h"

namespace lowdist::distributed {
namespace {

/// More groups send fewer guests, but give the driver a larger skeleton.
constexpr std::size_t kRowsPerGroup = 256;
constexpr std::size_t kMostGroups = 512;

struct Box {
  std::span<Id> points;
  std::vector<double> corners;
  std::vector<Id> extremes;
  double width = 0.0;
};

class Grouper {
 public:
  Grouper(std::span<const double> coordinates, std::size_t dims)
      : coordinates_(coordinates), dims_(dims), order_(coordinates.size() / dims) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  /// The points are in the order of a kd-tree, so its nodes are the splits at medians.
  void add_nodes(neighbors::KdNode node, std::size_t count) {
    if (count > 1 && !node.is_leaf()) {
      add_nodes(node.left(), count / 2);
      return add_nodes(node.right(), count / 2);
    }
    const std::size_t first = node.begin * neighbors::kLeafSize;
    const std::size_t end = std::min(node.end * neighbors::kLeafSize, order_.size());
    boxes.push_back(box_of(std::span(order_).subspan(first, end - first)));
  }

  void halve_widest() {
    Box& box = *std::ranges::max_element(boxes, {}, &Box::width);
    std::size_t axis = 0;
    while (box.corners[dims_ + axis] - box.corners[axis] < box.width) ++axis;
    const double low = box.corners[axis];
    const double middle = std::midpoint(low, box.corners[dims_ + axis]);
    const std::span<Id> points = box.points;
    const auto high = std::partition(points.begin(), points.end(), [&](Id point) {
      return at(point, axis) < middle || at(point, axis) == low;
    });
    box = box_of({points.begin(), high});
    boxes.push_back(box_of({high, points.end()}));
  }

  std::vector<Box> boxes;

 private:
  [[nodiscard]] double at(Id point, std::size_t axis) const {
    return coordinates_[point * dims_ + axis];
  }

  [[nodiscard]] Box box_of(std::span<Id> points) const {
    Box box{points, std::vector<double>(2 * dims_), std::vector<Id>(2 * dims_)};
    for (std::size_t axis = 0; axis < dims_; ++axis) {
      const auto [low, high] =
          std::ranges::minmax(points, {}, [&](Id point) { return at(point, axis); });
      box.corners[axis] = at(box.extremes[axis] = low, axis);
      box.corners[dims_ + axis] = at(box.extremes[dims_ + axis] = high, axis);
    }
    box.width = width_of(box.corners.data(), dims_);
    return box;
  }

  std::span<const double> coordinates_;
  std::size_t dims_;
  std::vector<Id> order_;
};

}  // namespace

double width_of(const double* box, std::size_t dims) {
  double width = 0.0;
  for (std::size_t axis = 0; axis < dims; ++axis)
    width = std::max(width, box[dims + axis] - box[axis]);
  return width;
}

Groups make_groups(const Rows& points, std::span<const Id> rows, Executor& executor) {
  std::vector<Id> ordered(rows.begin(), rows.end());
  Buffer<double> coordinates(rows.size() * points.dims);
  neighbors::order_as_kd_tree(points, ordered, coordinates.data(), executor);

  const std::size_t count = std::min(divide_up(rows.size(), kRowsPerGroup), kMostGroups);
  Grouper grouper(coordinates, points.dims);
  grouper.add_nodes({0, static_cast<Id>(divide_up(rows.size(), neighbors::kLeafSize))}, count / 2);
  while (grouper.boxes.size() < count) grouper.halve_widest();

  Groups groups{{}, {0}, {}, {}};
  for (const Box& box : grouper.boxes) {
    for (const Id point : box.points) groups.rows.push_back(ordered[point]);
    for (const Id point : box.extremes) groups.extremes.push_back(ordered[point]);
    groups.starts.push_back(static_cast<Id>(groups.rows.size()));
    groups.boxes.insert(groups.boxes.end(), box.corners.begin(), box.corners.end());
  }
  return groups;
}

}  // namespace lowdist::distributed
