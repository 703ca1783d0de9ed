// Rows within distance t agree outside some t columns. So Kruskal's algorithm needs, for t =
// 1, 2..., only the groups of rows that agree outside each such set, and of each group only the
// star around its lowest row (Yaroslavtsev and Vadapalli 2018).
#include "linkage/hamming_groups.h"

#include <bit>
#include <numeric>
#include <vector>

#include "core/random.h"
#include "core/union_find.h"

namespace lowdist::hamming {
namespace {

/// A pass spends on one row about what the screen spends on a quarter of this many pairs.
constexpr std::size_t kPairsPerPassedRow = 256;

/// Two points, the lower above, so that pairs sort by row.
using Pair = std::uint64_t;

class GroupKruskal {
 public:
  GroupKruskal(const Rows& rows, std::span<const Id> ids, Executor& executor)
      : rows_(rows), ids_(ids), executor_(executor), labels_(ids.size()) {
    std::iota(labels_.begin(), labels_.end(), 0);
  }

  /// Joins components by the rows that agree on any of `masks`, and returns the pairs that it took.
  std::vector<Pair> join(std::span<const std::uint32_t> masks) {
    outsiders_.clear();
    for (Id point = 0; point < ids_.size(); ++point) {
      if (labels_[point] != largest_) outsiders_.push_back(point);
    }
    std::vector<Pair> pairs;
    for (std::size_t first = 0; first < masks.size(); first += executor_.threads()) {
      std::vector<std::vector<Pair>> found(std::min(executor_.threads(), masks.size() - first));
      executor_.for_each(found.size(), 1,
                         [&](std::size_t index) { found[index] = stars(masks[first + index]); });
      for (const auto& star_pairs : found) {
        pairs.insert(pairs.end(), star_pairs.begin(), star_pairs.end());
      }
      if (pairs.size() > 3 * ids_.size()) keep_forest(pairs);  // Memory stays linear.
    }
    UnionFind sets = keep_forest(pairs);
    for (Id& label : labels_) label = sets.find(label);
    std::vector<Id> sizes(ids_.size());
    for (const Id label : labels_) ++sizes[label];
    largest_ = static_cast<Id>(std::ranges::max_element(sizes) - sizes.begin());
    return pairs;
  }

 private:
  /// The lowest points of a group, outside and inside the largest component.
  struct Group {
    Id outsider = kNoId;
    Id insider = kNoId;
  };

  [[nodiscard]] const std::uint32_t* planes(Id point) const {
    return rows_.row<std::uint32_t>(ids_[point]);
  }

  Group& group_of(Id point, std::uint32_t mask, std::vector<Group>& table) const {
    const std::uint32_t* own = planes(point);
    std::uint64_t hash = 0;
    for (std::size_t plane = 0; plane < rows_.planes; ++plane) {
      hash = std::rotl(hash * 0x9E3779B97F4A7C15, 23) + (own[plane] & mask);
    }
    for (std::size_t slot = mix_bits(hash);; ++slot) {
      Group& group = table[slot & (table.size() - 1)];
      const auto agree = [&](std::uint32_t x, std::uint32_t y) { return ((x ^ y) & mask) == 0; };
      if (group.outsider == kNoId ||
          std::equal(own, own + rows_.planes, planes(group.outsider), agree)) {
        return group;
      }
    }
  }

  /// Only groups with an outsider are stored, so the table shrinks as the largest component grows.
  [[nodiscard]] std::vector<Pair> stars(std::uint32_t mask) const {
    std::vector<Group> table(std::bit_ceil(3 * outsiders_.size() + kLightBlock));
    std::vector<Group*> groups;
    groups.reserve(outsiders_.size());
    for (const Id point : outsiders_) {
      if (groups.size() % kLightBlock == 0) executor_.poll();
      groups.push_back(&group_of(point, mask, table));
      groups.back()->outsider = std::min(groups.back()->outsider, point);
    }
    for (Id point = 0; point < ids_.size(); ++point) {
      if (point % kLightBlock == 0) executor_.poll();
      if (labels_[point] != largest_) continue;
      Group& group = group_of(point, mask, table);
      if (group.outsider != kNoId) group.insider = std::min(group.insider, point);
    }

    std::vector<Pair> pairs;
    for (std::size_t index = 0; index < outsiders_.size(); ++index) {
      const Id point = outsiders_[index];
      const Id hub = std::min(groups[index]->outsider, groups[index]->insider);
      const Id leaf = hub == point ? groups[index]->insider : point;
      if (leaf != kNoId && labels_[hub] != labels_[leaf]) pairs.push_back(Pair{hub} << 32 | leaf);
    }
    return pairs;
  }

  /// Keeps the pairs that Kruskal's algorithm takes, and returns the sets of labels that they join.
  UnionFind keep_forest(std::vector<Pair>& pairs) const {
    kernels::sort(pairs);
    UnionFind sets(ids_.size());
    std::size_t kept = 0;
    for (const Pair pair : pairs) {
      const Id first = sets.find(labels_[pair >> 32]);
      const Id second = sets.find(labels_[static_cast<Id>(pair)]);
      if (first == second) continue;
      sets.join(first, second);
      pairs[kept++] = pair;
    }
    pairs.resize(kept);
    return sets;
  }

  const Rows& rows_;
  std::span<const Id> ids_;
  Executor& executor_;
  std::vector<Id> labels_;
  Id largest_ = 0;
  std::vector<Id> outsiders_;
};

}  // namespace

bool connect_by_groups(const Rows& rows, std::span<const Id> ids, std::size_t columns,
                       std::span<PackedEdge> edges, Executor& executor) {
  const std::size_t affordable = ids.size() / kPairsPerPassedRow;
  if (columns > 32 || columns > affordable) return false;
  GroupKruskal kruskal(rows, ids, executor);
  std::vector<std::uint32_t> masks = {~0U};
  for (std::size_t distance = 1, written = 0, passes = 0; written < edges.size(); ++distance) {
    executor.stage("joining clusters",
                   static_cast<double>(written) / static_cast<double>(edges.size()));
    // Each mask drops one more column, below those that it has dropped.
    for (const std::uint32_t mask : std::exchange(masks, {})) {
      for (std::size_t column = 0; column < columns && (mask >> column & 1) != 0; ++column) {
        masks.push_back(mask ^ 1U << column);
      }
    }
    if ((passes += masks.size()) > affordable) return false;
    for (const Pair pair : kruskal.join(masks)) {
      edges[written++] =
          pack_edge(static_cast<double>(distance), ids[pair >> 32], ids[static_cast<Id>(pair)]);
    }
  }
  return true;
}

}  // namespace lowdist::hamming
