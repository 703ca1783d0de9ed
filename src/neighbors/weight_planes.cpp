#include "neighbors/weight_planes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kMaxDims = WeightPlanes::kMaxSlopedDims;
constexpr std::size_t kSample = 32;
constexpr std::size_t kNodesPerTask = 256;

/// Least squares of a weight on a constant and on coordinates from -1 to 1.
class Regression {
 public:
  using Terms = std::array<double, kMaxDims + 2>;

  explicit Regression(std::size_t dims) : size_(dims + 1) {
    std::fill_n(sums_.begin(), size_, Terms{});
  }

  /// `terms` is 1, the coordinates and the weight.
  void add(const Terms& terms) {
    for (std::size_t row = 0; row < size_; ++row) {
      for (std::size_t column = row; column <= size_; ++column) {
        sums_[row][column] += terms[row] * terms[column];
      }
    }
  }

  /// A coordinate that the earlier ones determine gets no slope.
  Terms solve() {
    constexpr double kLeastPivot = 1e-6;
    for (std::size_t pivot = 0; pivot < size_; ++pivot) {
      if (sums_[pivot][pivot] < kLeastPivot) continue;
      for (std::size_t row = pivot + 1; row < size_; ++row) {
        const double factor = sums_[pivot][row] / sums_[pivot][pivot];
        for (std::size_t column = row; column <= size_; ++column) {
          sums_[row][column] -= factor * sums_[pivot][column];
        }
      }
    }
    Terms solution{};
    for (std::size_t row = size_; row-- > 0;) {
      if (sums_[row][row] < kLeastPivot) continue;
      double rest = sums_[row][size_];
      for (std::size_t column = row + 1; column < size_; ++column) {
        rest -= sums_[row][column] * solution[column];
      }
      solution[row] = rest / sums_[row][row];
    }
    return solution;
  }

 private:
  std::size_t size_;
  std::array<Terms, kMaxDims + 1> sums_;
};

}  // namespace

WeightPlanes::WeightPlanes(const KdTree& tree, std::span<const double> weights, Executor& executor)
    : tree_(tree),
      weights_(round_up(tree.members(), kLeafSize), kInfinity),
      records_(2 * std::size_t{tree.root().end} * record_size()) {
  for (Id member = 0; member < tree.members(); ++member) {
    weights_[member] = weights[tree.row(member)];
  }
  std::vector<KdNode> nodes(2 * std::size_t{tree.root().end});
  const auto name_children = [&](const auto& self, KdNode node) -> void {
    if (node.is_leaf()) return;
    self(self, nodes[2 * std::size_t{node.split()}] = node.left());
    self(self, nodes[2 * std::size_t{node.split()} + 1] = node.right());
  };
  name_children(name_children, tree.root());
  with_fixed_dims<3>(tree.dims(), [&](auto dims) {
    // No split has entries 0 and 1.
    executor.for_each(nodes.size() - 2, kNodesPerTask,
                      [&](std::size_t index) { fit<dims()>(index + 2, nodes[index + 2]); });
  });
}

template <std::size_t FixedDims>
void WeightPlanes::fit(std::size_t entry, KdNode node) {
  const std::size_t dims = FixedDims == 0 ? tree_.dims() : FixedDims;
  const std::size_t begin = node.begin * kLeafSize;
  const std::size_t end = std::min(node.end * kLeafSize, tree_.members());
  const double* low = tree_.child_boxes(static_cast<Id>(entry / 2)) + entry % 2 * 2 * dims;
  double* record = &records_[entry * record_size()];
  double* half = record + 2;
  double* slope = half + dims;
  for (std::size_t dim = 0; dim < dims; ++dim) half[dim] = (low[dims + dim] - low[dim]) / 2.0;
  std::fill_n(slope, dims, 0.0);
  const auto offset = [&](std::size_t member, std::size_t dim) {
    return tree_.member(member)[dim] - low[dim] - half[dim];
  };

  if (dims <= kMaxDims) {
    std::array<double, kMaxDims> inverse{};
    for (std::size_t dim = 0; dim < dims; ++dim) {
      inverse[dim] = half[dim] > 0.0 ? 1.0 / half[dim] : 0.0;
    }
    Regression regression(dims);
    Regression::Terms terms{1.0};
    const std::size_t step = divide_up(end - begin, kSample);
    for (std::size_t member = begin; member < end; member += step) {
      for (std::size_t dim = 0; dim < dims; ++dim) {
        terms[dim + 1] = offset(member, dim) * inverse[dim];
      }
      terms[dims + 1] = weights_[member] - weights_[begin];
      regression.add(terms);
    }
    const Regression::Terms solution = regression.solve();
    // The bound for l1 needs slopes within 1. Otherwise this only keeps them finite.
    const double steepest = tree_.norm() == Norm::l1 ? 1.0 : 0x1p500;
    for (std::size_t dim = 0; dim < dims; ++dim) {
      slope[dim] = std::clamp(solution[dim + 1] * inverse[dim], -steepest, steepest);
    }
  }

  double least = kInfinity;
  double height = kInfinity;
  for (std::size_t member = begin; member < end; ++member) {
    double rest = weights_[member];
    least = std::min(least, rest);
    for (std::size_t dim = 0; dim < dims; ++dim) rest -= slope[dim] * offset(member, dim);
    height = std::min(height, rest);
  }
  double terms = std::abs(height);
  for (std::size_t dim = 0; dim < dims; ++dim) terms += 2.0 * std::abs(slope[dim]) * half[dim];
  record[0] = least;
  record[1] = height - tolerance(dims) * terms;
}

}  // namespace lowdist::neighbors
