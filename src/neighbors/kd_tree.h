#pragma once

#include <cstddef>
#include <span>

#include "kernels/distance.h"
#include "neighbors/index.h"
#include "neighbors/kd_order.h"

namespace lowdist::neighbors {

static_assert(kMaxTreeDims <= kernels::kSequentialDims);

/// A key in few dimensions. The tree's vector code rounds exactly as this does.
template <Norm N>
double plain_key(const double* first, const double* second, std::size_t dims) {
  return kernels::sum_in_order<N>(0.0, 0, dims,
                                  [=](std::size_t dim) { return first[dim] - second[dim]; });
}

/// The index for few dimensions. Its searches hold one query in each vector lane.
///
/// What is known of a node is stored with its parent, beside the same for its sibling: the children
/// of the node that splits at leaf s are entries 2 s and 2 s + 1.
class KdTree final : public Index {
 public:
  KdTree(const Space& space, std::span<const Id> member_rows, Executor& executor);
  KdTree(FileReader& file, const Space& space, SharedArray<Id> order);

  [[nodiscard]] std::unique_ptr<Index> with_guests(const Rows& guests,
                                                   Executor& executor) const override;
  [[nodiscard]] double key(Id first, Id second) const override;
  [[nodiscard]] bool gains_from_slack() const override { return dims_ > 4; }
  void cheapest(const WeightedRequest& request, std::span<Offer> lists,
                Executor& executor) const override;
  void set_labels(std::span<const Id> labels, Executor& executor) override;
  void set_cores(std::span<const double> cores, Executor& executor) override;

  /// The mean number of members that a query's list search looks at, from a sample. It stops
  /// counting once that is sure to pass `limit`.
  [[nodiscard]] double points_per_query(std::size_t length, double limit) const;

  [[nodiscard]] Norm norm() const { return norm_; }
  [[nodiscard]] std::size_t dims() const { return dims_; }
  [[nodiscard]] KdNode root() const {
    return {0, static_cast<Id>(divide_up(members(), kLeafSize))};
  }
  /// A whole leaf, or two boxes, and a vector beyond may be read from any valid start.
  [[nodiscard]] const double* member(std::size_t id) const { return &coordinates_[id * dims_]; }
  [[nodiscard]] const double* point(std::size_t id) const {
    return id < members() ? member(id) : &guest_coordinates_[(id - members()) * dims_];
  }
  /// The low and high corner of the left child, and then of the right.
  [[nodiscard]] const double* child_boxes(Id split) const { return &boxes_[split * (4 * dims_)]; }

  [[nodiscard]] Id label(Id point) const { return labels_.empty() ? point : labels_[point]; }
  /// kNoId if the node's members have different labels.
  [[nodiscard]] Id node_label(std::size_t entry) const {
    return labels_.empty() ? kNoId : node_labels_[entry];
  }
  [[nodiscard]] Id least_row(std::size_t entry) const { return node_rows_[entry]; }
  [[nodiscard]] bool has_cores() const { return !cores_.empty(); }
  [[nodiscard]] double core(Id point) const { return cores_[point]; }
  [[nodiscard]] double least_core(std::size_t entry) const { return node_cores_[entry]; }

 private:
  bool shortlist(const ListRequest& request, ListProver& prover, Executor& executor) const override;
  void scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                  Executor& executor) const override;

  void save_back_end(FileWriter& file) const override;

  /// Returns the coordinates of the rows in `ids`, which it puts in leaf order.
  [[nodiscard]] SharedArray<double> arrange(const Rows& rows, std::span<Id> ids,
                                            Executor& executor) const;
  [[nodiscard]] SharedArray<double> find_boxes(Executor& executor) const;
  void admit(const Rows& guests, Executor& executor);

  template <class Leaf, class Join>
  void summarize(Executor& executor, const Leaf& leaf, const Join& join) const;

  /// Each node's least value, from one for each member.
  template <class T>
  SharedArray<T> node_minima(std::span<const T> values, Executor& executor) const;

  Norm norm_;
  std::size_t dims_;
  SharedArray<double> coordinates_;
  SharedArray<double> guest_coordinates_;
  SharedArray<double> boxes_;
  SharedArray<Id> node_rows_;
  std::span<const Id> labels_;
  SharedArray<Id> node_labels_;
  std::span<const double> cores_;
  SharedArray<double> node_cores_;
};

/// Calls `function` with the norm and the dimension as compile-time constants. The dimension is 0
/// unless the case is common enough to have code of its own.
template <class Function>
decltype(auto) with_shape(const KdTree& tree, const Function& function) {
  return with_norm(tree.norm(), [&](auto norm) {
    return with_fixed_dims < norm() == Norm::l2
               ? 3
               : 0 > (tree.dims(), [&](auto dims) { return function(norm, dims); });
  });
}

/// The number of leaves that one vector of queries, from `first` on, visits to fill its lists.
std::size_t count_leaf_visits(const KdTree& tree, Id first, std::size_t length);

}  // namespace lowdist::neighbors
