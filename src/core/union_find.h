#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/basics.h"
#include "core/buffer.h"

namespace lowdist {

/// Disjoint sets, with union by size and path halving.
class UnionFind {
 public:
  explicit UnionFind(std::size_t count) : links_(count, -1) {}

  Id find(Id item) {
    while (links_[item] >= 0) {
      const std::int32_t grandparent = links_[static_cast<Id>(links_[item])];
      if (grandparent >= 0) links_[item] = grandparent;
      item = static_cast<Id>(links_[item]);
    }
    return item;
  }

  /// Joins two different roots and returns the one that remains.
  Id join(Id first, Id second) {
    if (size(first) < size(second)) std::swap(first, second);
    links_[first] += links_[second];
    links_[second] = static_cast<std::int32_t>(first);
    return first;
  }

  [[nodiscard]] Id size(Id root) const { return static_cast<Id>(-links_[root]); }

  void prefetch(Id item) const { __builtin_prefetch(&links_[item]); }

  /// Worth calling some steps after `prefetch(item)`.
  void prefetch_parent(Id item) const {
    prefetch(links_[item] >= 0 ? static_cast<Id>(links_[item]) : item);
  }

 private:
  Buffer<std::int32_t> links_;  ///< The parent, or minus the size at a root.
};

}  // namespace lowdist
