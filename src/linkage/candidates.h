#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist::boruvka {

/// The leading bits of a weight. They order most pairs of weights, and never wrongly.
using Coarse = std::uint32_t;

inline Coarse coarse(double weight) {
  return static_cast<Coarse>(std::bit_cast<std::uint64_t>(weight + 0.0) >> 31);
}

/// An edge from some point.
struct Candidate {
  Id target;
  Coarse weight;
};

/// What is known of one point's edges.
struct Progress {
  Coarse floor;         ///< No edge to another component is lighter, save the listed ones.
  std::uint8_t proven;  ///< This many entries come before every edge that is not listed.
  bool may_search;      ///< No proven entry leaves the component.
  Id find = kNoId;      ///< The far end of the least edge that a search has found.
};

/// Each point's lightest edges, in order. A short list is padded with the point itself.
struct Candidates {
  static constexpr std::size_t kMaxLength = 8;
  static constexpr std::size_t kWordBits = 64;

  /// Every point starts active, with its list and core unset.
  Candidates(std::size_t points, std::size_t list_length, bool has_cores);

  /// Its query's core must be set. Any thread may call this.
  void store(const neighbors::NeighborList& found);
  /// Raises the stored lists, and the index's weights, to the cores.
  void apply_cores(neighbors::Index& index, Executor& executor);
  /// For originals only; empty if there are no cores.
  [[nodiscard]] Buffer<double> cores_by_row(const neighbors::Index& index, std::size_t rows,
                                            Executor& executor) const;

  [[nodiscard]] std::span<Candidate> list(std::size_t point) {
    return entries.slice(point * length, length);
  }

  [[nodiscard]] double weight(double key, Id first, Id second) const {
    return neighbors::weight_of(key, cores, first, second);
  }

  void activate(Id point) {
    std::atomic_ref(active[point / kWordBits])
        .fetch_or(std::uint64_t{1} << point % kWordBits, std::memory_order_relaxed);
  }

  std::size_t length = 0;
  /// Edges that are not listed count as this many times their weight.
  double slack = 1.0;
  Buffer<Candidate> entries;
  Buffer<Progress> progress;
  /// A bit for each point that may know an edge out of its component.
  Buffer<std::uint64_t> active;
  Buffer<double> cores;  ///< For each point, as keys; empty if `min_samples` is 1.
};

/// This many neighbours best balance their cost against later searches.
inline constexpr std::size_t kUsualLength = 6;

inline std::size_t list_length(std::size_t min_samples) {
  return std::max(min_samples, kUsualLength);
}

/// Needs `distinct.link_copies()` if `min_samples` is above 1. If it is 1, `given_cores` may hold a
/// core for each row.
Candidates find_candidates(neighbors::Index& index, const neighbors::DistinctRows& distinct,
                           std::size_t min_samples, std::span<const double> given_cores,
                           double slack, Executor& executor);

}  // namespace lowdist::boruvka
