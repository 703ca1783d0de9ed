// A tree from an approximate neighbour graph, whose top is then replaced by exact merges.
#include "linkage/graph_tree.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "core/sort_unique.h"
#include "core/union_find.h"
#include "linkage/boruvka.h"
#include "neighbors/calibration.h"
#include "neighbors/cores.h"
#include "neighbors/nearest_heaps.h"

namespace lowdist {
namespace {

using boruvka::Candidates;
using neighbors::DistinctRows;
using neighbors::Index;
using neighbors::NeighborList;

/// Each row that a cut parts from its piece may scan all the others, so their number is capped.
constexpr std::size_t kMostParted = 50000;
/// The graph's own components are joined exactly if that takes no more pairs than this.
constexpr std::size_t kAffordablePairs = 20'000'000'000;
/// The rows that look for a bridge in one round, unless there are more components.
constexpr std::size_t kBridgeSeekers = 2048;

struct GraphEdge {
  double weight;
  Id first;
  Id second;
};

std::optional<neighbors::Effort> choose_effort(const Index& index, const neighbors::Space& space,
                                               std::size_t length, std::uint64_t seed,
                                               Executor& executor) {
  // A tree needs few of each row's edges, so even a poor graph is worth having.
  for (const double recall : {0.95, 0.5}) {
    const auto effort =
        neighbors::calibrate_on_members(index, space, {length, recall}, seed, executor).effort;
    if (effort) return effort;
  }
  return std::nullopt;
}

/// A forest of the graph's edges, and its components.
class GraphForest {
 public:
  /// Kruskal's algorithm on the lists, by coarse weights.
  GraphForest(Index& index, const Candidates& candidates, Executor& executor)
      : index_(index), candidates_(candidates), executor_(executor), pieces_(index.members()) {
    executor.stage("joining the graph");
    Buffer<std::uint64_t> order(candidates.entries.size());
    static_assert(kMaxRows * Candidates::kMaxLength <= std::size_t{1} << 32);
    executor.for_each(order.size(), kLightBlock, [&](std::size_t entry) {
      const auto [target, key] = candidates.entries[entry];
      const double cores =
          candidates.weight(0.0, static_cast<Id>(entry / candidates.length), target);
      order[entry] = std::uint64_t{std::max(key, boruvka::coarse(cores))} << 32 | entry;
    });
    kernels::sort(order);
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      if (rank % kLightBlock == 0) executor.poll();
      const auto entry = static_cast<std::uint32_t>(order[rank]);
      add({0.0, static_cast<Id>(entry / candidates.length), candidates.entries[entry].target});
    }
    executor.for_each(edges_.size(), 1024, [&](std::size_t rank) { weigh(edges_[rank]); });
  }

  [[nodiscard]] std::size_t points_outside_largest() {
    std::size_t largest = 0;
    for (Id point = 0; point < index_.members(); ++point)
      largest = std::max<std::size_t>(largest, pieces_.size(pieces_.find(point)));
    return index_.members() - largest;
  }

  /// Joins the components by short edges: from a few of their points to the nearest outside, and
  /// from there back and forth.
  void bridge() {
    executor_.stage("bridging the graph");
    labels_.resize(index_.members());
    while (edges_.size() + 1 < labels_.size()) {
      std::vector<Id> seekers;
      for (Id point = 0; point < labels_.size(); ++point) {
        labels_[point] = pieces_.find(point);
        if (labels_[point] == point || point % divide_up(labels_.size(), kBridgeSeekers) == 0)
          seekers.push_back(point);
      }
      index_.set_labels(labels_, executor_);
      std::vector<GraphEdge> bridges;
      for (int hop = 0; hop < 3 && (hop == 0 || seekers.size() <= 4 * kBridgeSeekers); ++hop) {
        const std::vector<GraphEdge> found = nearest_outside(seekers);
        bridges.insert(bridges.end(), found.begin(), found.end());
        std::ranges::transform(found, seekers.begin(), &GraphEdge::second);
        sort_unique(seekers);
      }
      std::ranges::stable_sort(bridges, {}, &GraphEdge::weight);
      for (const GraphEdge& edge : bridges) add(edge);
    }
    // Later scans must see every other point again.
    std::iota(labels_.begin(), labels_.end(), 0);
    index_.set_labels(labels_, executor_);
  }

  /// The lightest edges, as many as leave at most `budget` points parted from their pieces.
  [[nodiscard]] std::vector<GraphEdge> cut(std::size_t budget) && {
    std::ranges::stable_sort(edges_, {}, &GraphEdge::weight);
    UnionFind pieces(index_.members());
    std::vector<Id> parted;
    for (const GraphEdge& edge : edges_) {
      const Id first = pieces.find(edge.first);
      const Id second = pieces.find(edge.second);
      parted.push_back(std::min(pieces.size(first), pieces.size(second)));
      pieces.join(first, second);
    }
    for (; !parted.empty() && parted.back() <= budget; parted.pop_back()) budget -= parted.back();
    edges_.resize(parted.size());
    return std::move(edges_);
  }

 private:
  void weigh(GraphEdge& edge) const {
    edge.weight = candidates_.weight(index_.key(edge.first, edge.second), edge.first, edge.second);
  }

  void add(const GraphEdge& edge) {
    const Id first = pieces_.find(edge.first);
    const Id second = pieces_.find(edge.second);
    if (first == second) return;
    pieces_.join(first, second);
    edges_.push_back(edge);
  }

  [[nodiscard]] std::vector<GraphEdge> nearest_outside(std::span<const Id> points) const {
    neighbors::NearestHeaps heaps(index_, points.size(), 1);
    index_.scan(points, heaps, executor_);
    std::vector<GraphEdge> edges;
    for (std::size_t slot = 0; slot < points.size(); ++slot) {
      weigh(edges.emplace_back(GraphEdge{0.0, points[slot], heaps.sorted(slot)[0].point}));
    }
    return edges;
  }

  Index& index_;
  const Candidates& candidates_;
  Executor& executor_;
  UnionFind pieces_;
  std::vector<GraphEdge> edges_;
  std::vector<Id> labels_;  ///< The index borrows them.
};

/// A core above the height belongs to a lone point, and decides an exact merge.
void make_cores_exact(const Index& index, const DistinctRows& distinct, std::size_t min_samples,
                      double above, Candidates& candidates, Executor& executor) {
  std::vector<Id> points;
  for (Id point = 0; point < candidates.cores.size(); ++point) {
    if (candidates.cores[point] > above) points.push_back(point);
  }
  executor.stage("proving core distances");
  executor.for_tracked_blocks(
      points.size(), neighbors::kScanBatch, 1.0, [&](std::size_t begin, std::size_t end) {
        const auto batch = std::span(points).subspan(begin, end - begin);
        neighbors::NearestHeaps heaps(index, batch.size(), min_samples - 1);
        for (std::size_t slot = 0; slot < batch.size(); ++slot)
          heaps.start(slot, {candidates.cores[batch[slot]]});
        index.scan_batch(batch, 0, heaps, executor);
        for (std::size_t slot = 0; slot < batch.size(); ++slot) {
          candidates.cores[batch[slot]] =
              core_key(index, distinct, {batch[slot], heaps.sorted(slot), 0, 0.0}, min_samples);
        }
      });
}

}  // namespace

std::optional<RawTree> graph_tree(const neighbors::Space& space, const DistinctRows& distinct,
                                  const SpanningTreeOptions& options, Executor& executor) {
  const std::size_t points = distinct.originals().size();
  const auto min_samples = static_cast<std::size_t>(options.min_samples);
  const std::size_t length = std::max(Candidates::kMaxLength, min_samples - 1);
  if (points <= 2 * length || space.norm() != Norm::l2 || options.exact_above == 0.0)
    return std::nullopt;
  const auto index =
      neighbors::build_lasting_index(space, distinct.originals(), length, options.run, executor);
  const auto effort = choose_effort(*index, space, length, options.run.seed, executor);
  if (!effort) return std::nullopt;

  Candidates candidates(points, Candidates::kMaxLength, min_samples > 1);
  executor.stage("finding neighbours");
  neighbors::list_neighbors(
      *index, length, effort,
      [&](const NeighborList& found) {
        if (min_samples > 1) {
          const bool is_full = found.neighbors.size() >= min_samples - 1;
          candidates.cores[found.query] =
              is_full ? core_key(*index, distinct, found, min_samples) : kInfinity;
        }
        candidates.store({found.query, found.neighbors, 0, 0.0});
        candidates.progress[found.query].floor = 0;  // The core may yet fall.
      },
      executor);

  // Lists that came back too short gave no core.
  make_cores_exact(*index, distinct, min_samples, std::numeric_limits<double>::max(), candidates,
                   executor);

  GraphForest forest(*index, candidates, executor);
  if (!options.exact_above &&
      forest.points_outside_largest() > std::max(kMostParted, kAffordablePairs / points)) {
    forest.bridge();
  }
  const double ceiling =
      options.exact_above ? space.largest_key_within(*options.exact_above) : kInfinity;
  RawTree tree{Buffer<PackedEdge>(space.points().count - 1), {}, 0.0};
  UnionFind pieces(points);
  std::size_t kept = 0;
  for (const auto& [weight, first, second] :
       std::move(forest).cut(options.exact_above ? 0 : std::min(kMostParted, points / 20))) {
    if (weight > ceiling) break;
    tree.edges[kept++] = pack_edge(weight, index->row(first), index->row(second));
    tree.exact_above = weight;
    pieces.join(pieces.find(first), pieces.find(second));
  }

  if (min_samples > 1) {
    make_cores_exact(*index, distinct, min_samples, tree.exact_above, candidates, executor);
    candidates.apply_cores(*index, executor);
  }
  boruvka::connect_pieces(*index, candidates, pieces, tree.edges.slice(0, points - 1), executor);
  tree.cores = candidates.cores_by_row(*index, space.points().count, executor);
  return tree;
}

}  // namespace lowdist
