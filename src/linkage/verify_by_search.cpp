// Verification by range searches.
//
// Contract the claimed tree in rounds, each piece along its lightest tree edge. Two rows merge at
// the heaviest edge that was taken by a piece holding just one of them. So no pair
// merges too late if no piece has another row within its edge's weight over the factor.
#include <algorithm>
#include <numeric>
#include <vector>

#include "core/union_find.h"
#include "linkage/tree_checks.h"
#include "neighbors/cores.h"
#include "neighbors/nearest_heaps.h"

namespace lowdist::verification {
namespace {

using neighbors::DistinctRows;
using neighbors::Index;
using neighbors::Space;

/// An edge between two of the index's points, and the height at which the tree has joined them.
struct Joint {
  Id first;
  Id second;
  double height;
};

class SearchCheck final : neighbors::Visitor {
 public:
  SearchCheck(const SpanningTree& tree, const Space& space, double factor,
              const RunOptions& options, Executor& executor)
      : tree_(tree),
        space_(space),
        factor_(factor),
        executor_(executor),
        distinct_(space.points(), executor),
        index_(build_index(space, distinct_.originals(), tree.min_samples, options, executor)),
        point_of_(tree.rows()),
        floors_(index_->members(), 0.0) {
    for (Id point = 0; point < index_->members(); ++point) point_of_[index_->row(point)] = point;
    for (std::size_t row = 0; row < tree.rows(); ++row) {
      point_of_[row] = point_of_[distinct_.original_of(row)];
    }
  }

  void run() {
    if (tree_.min_samples > 1) check_cores();
    executor_.stage("checking the merges");
    executor_.for_each(tree_.edges.size(), block_for(space_.points().dims), [&](std::size_t rank) {
      const auto [from, to] = tree_.edges[rank];
      check_weight(tree_, rank, space_.distance(index_->key(point_of_[from], point_of_[to])));
    });
    if (distinct_.has_copies()) check_copies();
    check_cuts(joints());
  }

 private:
  /// The weight below which a pair would prove a merge at `height` too late.
  [[nodiscard]] double too_near(double height) const {
    if (height <= tree_.exact_above) return 0.0;
    return (height - Tolerance(tree_.metric).around(height)) / factor_;
  }

  void check_cores() {
    executor_.stage("checking core distances");
    distinct_.link_copies();
    cores_.resize(index_->members());
    const auto min_samples = static_cast<std::size_t>(tree_.min_samples);
    if (tree_.exact_above > 0.0) {
      bound_cores(min_samples);
    } else {
      const std::size_t length = std::clamp<std::size_t>(index_->members() - 1, 1, min_samples - 1);
      index_->nearest(
          {.length = length, .proven = length},
          [&](const neighbors::NeighborList& list) {
            cores_[list.query] = floors_[list.query] =
                core_key(*index_, distinct_, list, min_samples);
          },
          executor_);
    }
    for (std::size_t row = 0; row < tree_.rows(); ++row) {
      check_core(tree_, row, space_.distance(cores_[point_of_[row]]));
    }
    index_->set_cores(cores_, executor_);
  }

  /// Stops each search once it confirms a core that is only claimed as an upper bound.
  void bound_cores(std::size_t min_samples) {
    struct Heaps final : neighbors::NearestHeaps {
      using NearestHeaps::NearestHeaps;
      [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
        const neighbors::Reach own = NearestHeaps::reach(slot);
        return own.last_row != kNoId && own.weight <= enough[slot] ? neighbors::Reach{-1.0} : own;
      }
      double enough[neighbors::kScanBatch] = {};
    };
    executor_.for_tracked_blocks(
        index_->members(), neighbors::kScanBatch, 1.0, [&](std::size_t begin, std::size_t end) {
          Heaps heaps(*index_, end - begin, min_samples - 1);
          std::vector<Id> batch(end - begin);
          std::iota(batch.begin(), batch.end(), static_cast<Id>(begin));
          for (std::size_t slot = 0; slot < batch.size(); ++slot) {
            const double claim = tree_.core_distances[index_->row(batch[slot])];
            heaps.enough[slot] =
                claim > 0.0 && claim <= tree_.exact_above ? space_.largest_key_within(claim) : -1.0;
          }
          index_->scan_batch(batch, 0, heaps, executor_);
          for (std::size_t slot = 0; slot < batch.size(); ++slot) {
            cores_[batch[slot]] = core_key(*index_, distinct_,
                                           {batch[slot], heaps.sorted(slot), 0, 0.0}, min_samples);
          }
        });
  }

  /// Searches see originals alone, so each copy must have joined its original in time.
  void check_copies() const {
    const auto own_weight = [&](Id row) {
      return cores_.empty() ? 0.0 : tree_.core_distances[row];
    };
    std::vector<Id> copies;
    for (Id row = 0; row < tree_.rows(); ++row) {
      if (distinct_.original_of(row) != row) copies.push_back(row);
    }
    std::ranges::sort(copies, {}, own_weight);
    UnionFind sets(tree_.rows());
    std::size_t made = 0;
    for (const Id copy : copies) {
      for (; made < tree_.edges.size() && too_near(tree_.weights[made]) <= own_weight(copy);
           ++made) {
        sets.join(sets.find(static_cast<Id>(tree_.edges[made].from)),
                  sets.find(static_cast<Id>(tree_.edges[made].to)));
      }
      const Id original = distinct_.original_of(copy);
      if (sets.find(copy) == sets.find(original)) continue;
      reject_pair(original, copy, own_weight(copy), tree_.weights[made]);
    }
  }

  [[nodiscard]] std::vector<Joint> joints() const {
    std::vector<Joint> joints;
    joints.reserve(index_->members());
    for (std::size_t rank = 0; rank < tree_.edges.size(); ++rank) {
      const auto [from, to] = tree_.edges[rank];
      joints.push_back({point_of_[from], point_of_[to], tree_.weights[rank]});
    }
    return joints;
  }

  void check_cuts(std::vector<Joint> joints) {
    const std::size_t points = index_->members();
    UnionFind pieces(points);
    labels_.resize(points);
    for (const Joint& joint : joints) {
      if (joint.height > tree_.exact_above) break;
      const Id first = pieces.find(joint.first);
      const Id second = pieces.find(joint.second);
      if (first != second) pieces.join(first, second);
    }
    heights_.resize(points);
    for (;;) {
      for (Id point = 0; point < points; ++point) labels_[point] = pieces.find(point);
      const Id largest = std::ranges::max(labels_, {}, [&](Id root) { return pieces.size(root); });
      std::erase_if(joints, [&](const Joint& joint) {
        return labels_[joint.first] == labels_[joint.second];
      });
      if (joints.empty()) return;
      executor_.stage("checking the merges",
                      1.0 - std::log(joints.size()) / std::log(points + 1.0));
      // The largest piece takes no edge, which spares it the search.
      std::ranges::fill(heights_, -1.0);
      heights_[largest] = 0.0;
      for (const Joint& joint : joints) {
        for (const Id piece : {labels_[joint.first], labels_[joint.second]}) {
          if (heights_[piece] >= 0.0) continue;
          heights_[piece] = joint.height;
          const Id first = pieces.find(joint.first);
          const Id second = pieces.find(joint.second);
          if (first != second) pieces.join(first, second);
        }
      }
      search_pieces();
    }
  }

  void search_pieces() {
    queries_.clear();
    radii_.clear();
    for (Id point = 0; point < labels_.size(); ++point) {
      const double radius = space_.key(std::max(too_near(heights_[labels_[point]]), 0.0));
      if (floors_[point] >= radius) continue;
      queries_.push_back(point);
      radii_.push_back(radius);
    }
    index_->set_labels(labels_, executor_);
    index_->scan(queries_, *this, executor_);
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override { return {radii_[slot]}; }

  void visit(std::size_t slot, Id point, double key) override {
    const Id query = queries_[slot];
    const double weight = cores_.empty() ? key : std::max({key, cores_[query], cores_[point]});
    if (weight >= radii_[slot]) return;
    reject_pair(index_->row(query), index_->row(point), space_.distance(weight),
                heights_[labels_[query]]);
  }

  void finish(std::size_t slot, double floor) override { floors_[queries_[slot]] = floor; }

  const SpanningTree& tree_;
  const Space& space_;
  double factor_;
  Executor& executor_;
  DistinctRows distinct_;
  std::unique_ptr<Index> index_;
  std::vector<Id> point_of_;
  std::vector<double> cores_;
  std::vector<double> floors_;  ///< No point of another piece is nearer.
  std::vector<Id> labels_;
  std::vector<double> heights_;  ///< Of each piece's lightest tree edge.
  std::vector<Id> queries_;
  std::vector<double> radii_;
};

}  // namespace

void check_by_search(const SpanningTree& tree, const Space& space, double factor,
                     const RunOptions& options, Executor& executor) {
  SearchCheck(tree, space, factor, options, executor).run();
}

}  // namespace lowdist::verification
