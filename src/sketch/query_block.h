#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "kernels/probe.h"
#include "sketch/screen.h"

namespace lowdist::sketch {

/// Queries that each take their own way through the cells of a routed Screen. They pick cells, and
/// each cell is then scanned once for all that picked it. A query is named by its slot.
class QueryBlock {
 public:
  /// Each pile takes any key at first, and is full above `full` points.
  QueryBlock(const Screen& screen, std::span<const Id> queries, kernels::ProbeKeys keys,
             std::size_t full);

  /// The most that a query can need.
  static std::size_t bytes_per_query(const Screen& screen, std::size_t full);

  [[nodiscard]] kernels::Prober& prober(Id slot) { return probers_[slot]; }

  /// Picks the nearest cells that the query has not picked yet, until they hold `points` points or
  /// there are no more.
  void pick_nearest(Id slot, std::size_t points);
  /// Picks each remaining cell whose centre's key is within `excess` of the nearest centre's. With
  /// bounds, it passes over those that hold no point within the pile's limit.
  void pick_rivals(Id slot, double excess);

  /// Scans the cells picked since the last call. `relieve` must shrink a query's full pile. Returns
  /// the number of pairs scanned.
  std::size_t scan(const kernels::Relief& relieve, Executor& executor);

 private:
  struct Pick {
    Id cell;
    kernels::Entrant entrant;
  };

  float* cell_keys(Id slot) { return &cell_keys_[slot * router_.width()]; }
  void pick(Id slot, Id cell);

  const Screen& screen_;
  const Router& router_;
  kernels::ProbeKeys keys_;
  std::size_t full_;
  Buffer<float> coordinates_;
  Buffer<float> cell_keys_;  ///< Infinite once a cell is picked.
  Buffer<float> nearest_keys_;
  Buffer<float> pile_keys_;
  Buffer<Id> pile_points_;
  Buffer<kernels::Prober> probers_;
  Buffer<std::int8_t> codes_;
  Buffer<Id> rivals_;
  std::vector<Pick> picks_;
};

}  // namespace lowdist::sketch
