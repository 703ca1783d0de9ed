#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/executor.h"
#include "lowdist/lsh.h"
#include "neighbors/space.h"
#include "search/sorted_sets.h"
#include "sketch/hashes.h"

namespace lowdist::search {

/// The family that a distance has by default.
lsh::Family family_for(lsh::Distance distance);

/// Checked points or sets, ready to be hashed and compared. For cosine distance the rows are unit
/// vectors. It borrows the items.
class HashedItems {
 public:
  enum class Role { data, queries };

  /// Points must have `columns` columns, unless that is 0.
  HashedItems(const Items& items, lsh::Distance distance, Role role, std::size_t columns,
              Executor& executor);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// 0 for sets.
  [[nodiscard]] std::size_t columns() const { return rows_.dims; }
  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] lsh::Distance kind() const { return kind_; }

  /// Gives `use` each block of rows with its table of hashes, from many threads.
  void hash_blocks(const sketch::Hashes& hashes, std::size_t block, Executor& executor,
                   const std::function<void(std::span<const Id>, const std::int64_t*)>& use) const;

  /// Prepares `distances`, which then no longer needs the borrowed sets.
  void sort_sets(Executor& executor);

  /// The exact distances from one item to some of another collection.
  void distances(std::size_t item, const HashedItems& others, std::span<const Id> ids,
                 double* out) const;

 private:
  lsh::Distance kind_;
  std::size_t size_ = 0;
  std::optional<neighbors::Space> space_;
  Rows rows_;
  SetsView sets_;
  std::optional<SortedSets<std::int64_t>> sorted_;
};

}  // namespace lowdist::search
