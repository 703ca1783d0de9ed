#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "search/hashed_items.h"
#include "search/marks.h"
#include "sketch/cells.h"

namespace lowdist::search {

/// The nearest of the rows that a query has been offered, by exact distance.
class Candidates {
 public:
  Candidates(const HashedItems& data, const HashedItems& queries, std::size_t k, Executor& executor)
      : data_(data), queries_(queries), k_(k), executor_(executor), marks_(data.size()) {}

  void start(std::size_t query);

  /// Queues a row unless the query has met it. `check` measures the queue.
  void offer(Id row) {
    if (marks_.mark(row)) queue_.push_back(row);
  }
  void check();

  /// The k-th distance so far, which is infinite until there are k rows.
  [[nodiscard]] double reach() const { return heap_.size() < k_ ? kInfinity : heap_[0].first; }

  /// Writes the query's row of the result.
  void finish(lsh::Found& found);

 private:
  const HashedItems& data_;
  const HashedItems& queries_;
  std::size_t k_;
  Executor& executor_;
  Marks marks_;
  std::vector<Id> queue_;
  std::vector<std::pair<double, Id>> heap_;
  std::size_t query_ = 0;
  std::size_t checked_ = 0;
};

/// Hash tables in which every prefix of a key can be looked up (Bawa, Condie and Ganesan 2005), so
/// one index serves every distance and every recall.
///
/// Each table is a sorted array of keys above rows. A key holds the low bits of several hashes.
/// Dropping their other bits adds collisions and removes none.
class PrefixTables {
 public:
  PrefixTables(std::size_t rows, std::size_t tables, std::size_t bits_per_hash);

  /// The hashes that an item needs for all the tables.
  [[nodiscard]] std::size_t hashes() const { return tables_ * depth_; }

  /// Puts a row at a place in every table. Threads may fill different places at once.
  void put(std::size_t place, Id row, const std::int64_t* hashes);

  /// Sorts each of the parts, which are ranges of places that are probed separately.
  void sort(std::span<const sketch::Range> parts, Executor& executor);

  /// The least chance that one hash agrees with the query's, for rows within a distance of it.
  using Agreement = std::function<double(double distance)>;

  /// Offers the rows of a part by ever shorter prefixes, until one within the candidates' reach
  /// would have been met with probability `recall` (Aumüller and others 2019).
  ///
  /// The order of the look-ups is fixed, and the reach is never below the true k-th distance. So
  /// the search never stops before the step that this distance calls for, whatever the hashes are.
  void probe(sketch::Range part, const std::int64_t* hashes, double recall,
             const Agreement& agreement, Candidates& candidates) const;

 private:
  [[nodiscard]] std::uint64_t key(const std::int64_t* hashes, std::size_t table) const;

  std::size_t rows_;
  std::size_t tables_;
  std::size_t bits_;
  std::size_t depth_;
  Buffer<std::uint64_t> entries_;
};

}  // namespace lowdist::search
