#pragma once

#include <cstddef>
#include <span>

#include "lowdist/knn.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist::neighbors {

/// Turns lists of distinct members into the k nearest rows, copies included, of each guest, or of
/// each row if the index has no guests. Copies must be linked.
class NeighborTable {
 public:
  NeighborTable(const Space& space, const Index& index, const DistinctRows& distinct,
                std::size_t k);

  [[nodiscard]] ListSink sink() {
    return [this](const NeighborList& list) { write_list(list); };
  }
  [[nodiscard]] Neighbors take() { return std::move(table_); }

 private:
  void write_list(const NeighborList& list);
  void write(Id row, std::span<const Neighbor> list);

  const Space& space_;
  const Index& index_;
  const DistinctRows& distinct_;
  bool guests_;
  Neighbors table_;
};

/// Throws Error. Only an index file with a forged checksum can make a search come up short.
[[noreturn]] void refuse_short_list();

}  // namespace lowdist::neighbors
