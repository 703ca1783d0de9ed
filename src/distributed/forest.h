// Every method ends with a forest in each part, whose union holds the tree. Vertices that occur in
// several parts are *shared*. An edge is *open* if a cycle through them could have it as its
// longest; all other edges are in the tree, and never leave their part.
#pragma once

#include <bit>

#include "core/random.h"
#include "core/union_find.h"
#include "distributed/survey.h"
#include "lowdist/distributed_tree.h"
#include "neighbors/distinct.h"

namespace lowdist::distributed {

/// A Link between two of a part's vertices.
struct LocalEdge {
  double weight;
  double key;
  Id low;
  Id high;

  friend bool operator<(const LocalEdge& x, const LocalEdge& y) {
    return std::tie(x.weight, x.key, x.low, x.high) < std::tie(y.weight, y.key, y.low, y.high);
  }
};

struct Role {
  bool own = true;  ///< Exactly one part owns each vertex.
  bool shared = false;
};

/// What a part did on the way to its forest.
struct Effort {
  double eps = 0.0;
  std::size_t points = 0;
  std::size_t guests = 0;
};

/// While forests are joined, an edge has its weight as a key, and its plain key to settle ties. In
/// a finished tree it has its length, and its weight as a key.
struct Forest {
  std::vector<std::int64_t> ids;  ///< Ascending.
  std::vector<Role> roles;
  std::vector<LocalEdge> edges;  ///< Ascending.
  Effort effort;

  auto fields() { return std::tie(ids, roles, edges, effort); }

  [[nodiscard]] Link link(const LocalEdge& edge) const {
    return {edge.weight, edge.key, ids[edge.low], ids[edge.high]};
  }

  /// Makes the edges the least spanning forest of `links`. The ids gain their ends.
  void span(std::vector<Link> links);
};

/// The least tree of a block in the order of its ids, whose tags are its cores if it has any.
Forest local_tree(const Block& block, const neighbors::Space& space,
                  const neighbors::DistinctRows& distinct, double eps, Task& task);

/// The same for a block that may be empty.
Forest local_tree(const Block& block, const Geometry& geometry, double eps, Task& task);

/// Calls `found(rank, first, second)` for each open edge, with a shared vertex from each side that
/// lower edges join to its ends. These pairs merge at the same heights as in the whole forest.
void find_open_edges(const Forest& forest, const std::function<void(Id, Id, Id)>& found);

/// Emits a forest, as `join_forests` needs it.
void emit_forest(Task& task, const Forest& forest);

/// The least spanning forest of the union of the parts' forests, with what it keeps on the cluster.
struct Joined {
  Data forests = 0;
  std::size_t edges = 0;
  std::vector<Data> kept;
};

/// The driver takes the open edges once they fit `memory`. Until then, Boruvka's rounds thin them.
Joined join_forests(Cluster& cluster, Data forests, std::size_t parts, const RunOptions& run);

/// Numbers distinct ids from 0, in the order in which they are first seen.
class Numbering {
 public:
  explicit Numbering(std::size_t most) : slots_(std::bit_ceil(most + most / 2 + 1), kNoId) {}

  Id operator()(std::int64_t id) {
    for (std::size_t slot = mix_bits(static_cast<std::uint64_t>(id));; ++slot) {
      Id& number = slots_[slot & (slots_.size() - 1)];
      if (number == kNoId) {
        number = static_cast<Id>(ids_.size());
        ids_.push_back(id);
      }
      if (ids_[number] == id) return number;
    }
  }

 private:
  std::vector<Id> slots_;
  std::vector<std::int64_t> ids_;
};

/// Joins the sets of two items, and returns whether they were different.
inline bool unite(UnionFind& sets, Id first, Id second) {
  first = sets.find(first);
  second = sets.find(second);
  if (first != second) sets.join(first, second);
  return first != second;
}

}  // namespace lowdist::distributed
