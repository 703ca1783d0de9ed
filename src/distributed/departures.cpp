// Write B for the height at which two rows merge in the cell's tree together with the skeleton's.
// Take rows p and q of groups a and b in different cells. B(p, q) is at most the largest of B(p,
// hub a), B(hub a, hub b) and B(hub b, q), so their edge can matter only if it is no longer than
// one of the three. The first sends p to q's cell, the last sends q to p's, and the middle one
// sends the row of the wider group.
#include "distributed/departures.h"

#include <array>

#include "core/sort_unique.h"
#include "core/union_find.h"
#include "distributed/survey.h"

namespace lowdist::distributed {
namespace {

/// The heights at which vertices merge, from a union-find that keeps its paths.
class MergeHeights {
 public:
  /// The edges ascend, and connect all vertices that will be asked about.
  MergeHeights(std::size_t vertices, std::span<const Bridge> edges) : nodes_(vertices) {
    UnionFind sets(vertices);
    for (const Bridge& edge : edges) {
      const Id first = sets.find(edge.first);
      const Id second = sets.find(edge.second);
      if (first == second) continue;
      const Id root = sets.join(first, second);
      nodes_[root == first ? second : first] = {edge.weight, root};
    }
  }

  double operator()(Id first, Id second) const {
    double height = 0.0;
    while (first != second) {
      if (nodes_[second].height < nodes_[first].height) std::swap(first, second);
      height = nodes_[first].height;
      first = nodes_[first].parent;
    }
    return height;
  }

 private:
  struct Node {
    double height = kInfinity;
    Id parent = kNoId;
  };

  std::vector<Node> nodes_;
};

class Departures {
 public:
  Departures(const Overview& all, std::size_t cell, const CellTree& tree, const Block& block,
             const neighbors::Space& space, double slack)
      : all_(all),
        cell_(cell),
        tree_(tree),
        block_(block),
        space_(space),
        dims_(space.points().dims),
        slack_(slack),
        heights_(merge_heights()),
        rows_(all.cells()) {
    for (std::size_t other = 0; other < all.cells(); ++other) {
      if (other != cell && all.first_groups[other] < all.first_groups[other + 1]) {
        hosts_.push_back(summarize(other));
      }
    }
  }

  std::vector<std::vector<Id>> plan() && {
    for (std::size_t group = 0; group < tree_.groups.size(); ++group) plan_group(group);
    // With slack, the skeleton's edges stand in for shorter ones, so some cell must see each.
    for (const Bridge& edge : all_.tree) {
      const std::size_t host = all_.cell_of(edge.second);
      if (slack_ > 1.0 && all_.cell_of(edge.first) == cell_ && host != cell_) {
        rows_[host].push_back(vertex(edge.first));
      }
    }
    for (std::vector<Id>& rows : rows_) {
      sort_unique(rows);
    }
    return std::move(rows_);
  }

 private:
  struct Host {
    std::size_t cell;
    std::vector<double> box;
    double spread;  ///< All its hubs have merged at this height.
  };

  struct Member {
    double reach;  ///< Where it merges with its group's hub.
    Id row;
  };

  /// The cell's rows come first, and then the skeleton's points.
  [[nodiscard]] Id vertex(Id point) const {
    const Id own = point - all_.first_points[cell_];
    return own < tree_.skeleton.size() ? tree_.skeleton[own]
                                       : static_cast<Id>(block_.size()) + point;
  }
  [[nodiscard]] Id hub(std::size_t group) const { return vertex(all_.hubs[group]); }
  [[nodiscard]] const double* box(std::size_t group) const {
    return &all_.boxes[group * 2 * dims_];
  }

  /// With slack, so that it can be compared with a height.
  [[nodiscard]] double gap(const double* low, const double* high, const double* other) const {
    return slack_ * key_between(space_.norm(), dims_, low, high, other, other + dims_);
  }

  [[nodiscard]] MergeHeights merge_heights() const {
    std::vector<Bridge> edges = tree_.edges;
    for (const Bridge& edge : all_.tree)
      edges.push_back({edge.weight, vertex(edge.first), vertex(edge.second)});
    std::ranges::inplace_merge(edges, edges.begin() + tree_.edges.size(), {}, &Bridge::weight);
    return {block_.size() + all_.first_points.back(), edges};
  }

  [[nodiscard]] Host summarize(std::size_t cell) const {
    const std::size_t first = all_.first_groups[cell];
    Host host{cell, {box(first), box(first) + 2 * dims_}, 0.0};
    for (std::size_t group = first; group < all_.first_groups[cell + 1]; ++group) {
      host.spread = std::max(host.spread, heights_(hub(first), hub(group)));
      for (std::size_t axis = 0; axis < dims_; ++axis) {
        host.box[axis] = std::min(host.box[axis], box(group)[axis]);
        host.box[dims_ + axis] = std::max(host.box[dims_ + axis], box(group)[dims_ + axis]);
      }
    }
    return host;
  }

  void plan_group(std::size_t local_group) {
    const std::size_t own = all_.first_groups[cell_] + local_group;
    const double* low = box(own);
    std::vector<Member> members;
    for (const Id row : tree_.groups.members(local_group))
      members.push_back({heights_(row, hub(own)), row});
    const double reach = std::ranges::max(members, {}, &Member::reach).reach;

    for (const Host& host : hosts_) {
      const std::size_t first = all_.first_groups[host.cell];
      const double farthest = std::max({reach, host.spread, heights_(hub(own), hub(first))});
      if (gap(low, low + dims_, host.box.data()) > farthest) continue;
      for (std::size_t other = first; other < all_.first_groups[host.cell + 1]; ++other) {
        const double least = gap(low, low + dims_, box(other));
        if (least > farthest) continue;
        // The wider group pays, so noise travels to a dense cluster and the cluster stays.
        const bool is_wider =
            std::pair(width_of(low, dims_), own) > std::pair(width_of(box(other), dims_), other);
        const double between = is_wider ? heights_(hub(own), hub(other)) : 0.0;
        if (least <= std::max(reach, between)) send_near(members, other, least, between, host.cell);
      }
    }
  }

  void send_near(std::span<const Member> members, std::size_t group, double least, double between,
                 std::size_t host) {
    std::array<double, kMostSpatialColumns> point{};
    for (const Member& member : members) {
      const double reach = std::max(member.reach, between);
      if (reach < least || (!block_.tags.empty() && reach < slack_ * block_.tags[member.row]))
        continue;
      space_.points().read(member.row, point.data());
      if (gap(point.data(), point.data(), box(group)) <= reach) rows_[host].push_back(member.row);
    }
  }

  const Overview& all_;
  std::size_t cell_;
  const CellTree& tree_;
  const Block& block_;
  const neighbors::Space& space_;
  std::size_t dims_;
  double slack_;
  MergeHeights heights_;
  std::vector<Host> hosts_;
  std::vector<std::vector<Id>> rows_;
};

}  // namespace

std::vector<std::vector<Id>> plan_departures(const Overview& all, std::size_t cell,
                                             const CellTree& tree, const Block& block,
                                             const neighbors::Space& space, double slack) {
  return Departures(all, cell, tree, block, space, slack).plan();
}

}  // namespace lowdist::distributed
