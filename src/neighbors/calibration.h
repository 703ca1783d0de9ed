// Chooses the effort of approximate searches, so that a stated share of the true neighbours is
// found.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "neighbors/distinct.h"
#include "neighbors/index.h"
#include "neighbors/recall.h"

namespace lowdist::neighbors {

struct RecallGoal {
  std::size_t k;
  double recall;  ///< Above 0 and below 1.
  /// If set, with its copies linked, the k neighbours are rows and not distinct members.
  const DistinctRows* copies = nullptr;
};

struct Calibrated {
  std::optional<Effort> effort;  ///< None if only the exact search is shown to meet the goal.
  RecallSummary recall;
  std::size_t queries = 0;  ///< That tested the effort.
  double scanned = 1.0;     ///< The mean share of the members that one of them scanned.
};

/// Throws Error unless `recall` is above 0 and at most 1.
void check_recall(double recall);

/// Random members that did not shape the cells, as many as a test of `recall` needs.
std::vector<Id> held_out_members(const Index& index, double recall, std::uint64_t seed);

/// The members' rows in `rows`, one after another.
Buffer<double> values_of(const Index& index, const Rows& rows, std::span<const Id> members,
                         Executor& executor);

/// Finds a small effort whose mean recall, for queries drawn like the index's guests, meets the
/// goal with confidence 1 - kRisk. `left_out` is as in ProbeRequest.
Calibrated calibrate(const Index& index, std::span<const Id> left_out, const RecallGoal& goal,
                     Executor& executor);

/// The same for a lasting index without guests, on a sample of its own members.
Calibrated calibrate_on_members(const Index& index, const Space& space, const RecallGoal& goal,
                                std::uint64_t seed, Executor& executor);

/// Lists `length` neighbours of each guest, or else of each member: by a probe if there is an
/// effort, and otherwise exactly.
void list_neighbors(const Index& index, std::size_t length, const std::optional<Effort>& effort,
                    const ListSink& sink, Executor& executor);

}  // namespace lowdist::neighbors
