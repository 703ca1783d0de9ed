#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shuffle.h"
#include "graph/frontier.h"
#include "graph/labels.h"

namespace lowdist::graph {
namespace {

/// One hierarchy of random partitions of some vertices. A vertex is *padded* while the stretch of
/// its distances to the other members is measured to be within the bound.
class RamseyTree {
 public:
  RamseyTree(const Adjacency& graph, std::vector<Id> members, double stretch, Executor& executor)
      : graph_(graph),
        stretch_(stretch),
        favourite_(members[0]),
        leaves_(std::move(members)),
        gaps_(leaves_.size()),
        points_(graph.vertices()),
        nearest_(graph.vertices(), kNoId),
        to_member_(graph, executor),
        balls_(graph, executor),
        outside_(graph.vertices(), false, executor) {
    for (const Id member : leaves_) {
      nearest_[member] = member;
      to_member_.offer(member, 0.0);
    }
    const auto adopt = [&](Id from, Id to, double) {
      nearest_[to] = nearest_[from];
      return true;
    };
    to_member_.explore(
        graph, [](Id, double) { return true; }, adopt);
  }

  /// From a stretch of 32, the radii are the paper's: an eighth of the scale above, within a factor
  /// of 2. Below that they shrink more slowly. Either way the first centre is padded.
  void build(Random& random) {
    const double steepest = std::min(stretch_ / 2.0, 16.0);
    const double spread = std::pow(steepest, 0.25);
    for (double widest = kInfinity; widest > 0.0;) {
      draw_balls(widest / (2.0 * steepest) * (1.0 + (spread - 1.0) * random.uniform()), random);
      split_clusters();
      check_padding();
      widest = relabel();
    }
  }

  [[nodiscard]] const std::vector<Id>& leaves() const { return leaves_; }
  [[nodiscard]] const std::vector<double>& gaps() const { return gaps_; }
  [[nodiscard]] bool is_padded(Id leaf) const { return points_[leaf].padded || leaf == favourite_; }

 private:
  struct Point {
    Id cluster = 0;  ///< Ascends along the leaves.
    Id centre = kNoId;
    double to_centre = 0.0;
    double label = kInfinity;  ///< Bounds the diameter of its cluster.
    bool padded = true;
  };

  /// Each vertex joins the first centre within the radius. A search stops where an earlier centre
  /// is as near, since that one has taken everything beyond.
  void draw_balls(double radius, Random& random) {
    for (Point& point : points_) point.centre = kNoId;
    balls_.clear();
    const auto draw = [&](Id centre) {
      const auto visit = [&](Id vertex, double distance) {
        if (Point& point = points_[vertex]; point.centre == kNoId) {
          point.centre = centre;
          point.to_centre = distance;
        }
        return true;
      };
      balls_.offer(centre, 0.0);
      balls_.explore(graph_, visit, [&](Id, Id, double distance) { return distance <= radius; });
    };
    draw(favourite_);
    for (const Id place : random_order(leaves_.size(), random)) draw(leaves_[place]);
  }

  void split_clusters() {
    const auto key = [&](Id leaf) {
      return std::pair(points_[leaf].cluster, points_[leaf].centre);
    };
    std::ranges::stable_sort(leaves_, {}, key);
    auto last = key(leaves_[0]);
    for (Id place = 1, cluster = 0; place < leaves_.size(); ++place) {
      Point& point = points_[leaves_[place]];
      const auto own = key(leaves_[place]);
      if (own != last) {
        ++cluster;
        if (own.first == last.first) gaps_[place - 1] = point.label;
      }
      last = own;
      point.cluster = cluster;
    }
  }

  /// A path to a member of another cluster has an edge at which the nearest member's cluster
  /// changes, so one search from all such edges gives every member's distance to the outside.
  void check_padding() {
    outside_.clear();
    for (Id vertex = 0; vertex < graph_.vertices(); ++vertex) {
      if (nearest_[vertex] == kNoId) continue;
      for (const auto [to, weight] : graph_.arcs(vertex)) {
        if (points_[nearest_[to]].cluster != points_[nearest_[vertex]].cluster) {
          outside_.offer(vertex, weight + to_member_.distance(to));
        }
      }
    }
    outside_.explore(graph_);
    for (const Id leaf : leaves_) {
      if (points_[leaf].label > stretch_ * outside_.distance(leaf)) points_[leaf].padded = false;
    }
  }

  /// Returns the largest label.
  double relabel() {
    std::vector<double> radii(leaves_.size());
    std::vector<Id> sizes(leaves_.size());
    for (const Id leaf : leaves_) {
      const Point& point = points_[leaf];
      radii[point.cluster] = std::max(radii[point.cluster], point.to_centre);
      ++sizes[point.cluster];
    }
    double widest = 0.0;
    for (const Id leaf : leaves_) {
      Point& point = points_[leaf];
      point.label = sizes[point.cluster] > 1 ? std::min(point.label, 2 * radii[point.cluster]) : 0;
      widest = std::max(widest, point.label);
    }
    return widest;
  }

  const Adjacency& graph_;
  double stretch_;
  Id favourite_;  ///< The first centre at every scale, so that each tree has a padded member.
  std::vector<Id> leaves_;
  std::vector<double> gaps_;
  std::vector<Point> points_;
  std::vector<Id> nearest_;  ///< Each vertex's nearest member.
  Frontier to_member_;
  Frontier balls_;
  Frontier outside_;
};

/// A low forecast, as running out of room can take hours: it assumes that every further tree pads
/// twice as many members as the best of the last few.
std::size_t entries_to_come(std::size_t members, std::span<const std::size_t> padded) {
  constexpr std::size_t kRecent = 8;
  if (padded.size() < kRecent) return members;
  return std::max(members, members * members / (4 * std::ranges::max(padded.last(kRecent))));
}

}  // namespace

std::optional<Labels> ramsey_trees(const Adjacency& graph, double stretch, std::size_t most,
                                   std::uint64_t seed, Executor& executor) {
  const std::size_t count = graph.vertices();
  Random random(seed, 0);
  std::vector<Id> members = random_order(count, random), leaves;
  std::vector<double> gaps;
  std::vector<std::size_t> padded;  // By each tree.
  while (!members.empty()) {
    const std::size_t coming = entries_to_come(members.size(), padded);
    if (leaves.size() + coming > std::min<std::size_t>(most, kNoId)) return std::nullopt;
    executor.stage("building trees", 1.0 - static_cast<double>(members.size()) / count);
    RamseyTree tree(graph, members, stretch, executor);
    tree.build(random);
    leaves.insert(leaves.end(), tree.leaves().begin(), tree.leaves().end());
    gaps.insert(gaps.end(), tree.gaps().begin(), tree.gaps().end());
    padded.push_back(std::erase_if(members, [&](Id member) { return tree.is_padded(member); }));
  }

  std::vector<std::uint64_t> offsets(count + 2);
  for (const Id leaf : leaves) ++offsets[leaf + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Buffer<Id> places(leaves.size());
  for (Id place = 0; place < leaves.size(); ++place) {
    poll_at(place, executor);
    places[offsets[leaves[place] + 1]++] = place;
  }
  offsets.pop_back();
  return Labels{SharedArray(std::move(offsets)), SharedArray(std::move(places)),
                SharedArray(std::move(gaps))};
}

}  // namespace lowdist::graph
