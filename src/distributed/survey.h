#pragma once

#include "distributed/block.h"
#include "distributed/step.h"

namespace lowdist::distributed {

/// What one pass tells of an input whose values have all been checked.
struct Survey {
  std::size_t rows = 0;
  std::size_t columns = 0;
  Geometry geometry;
  /// At least one row. For up to kMostSpatialColumns it is a random sample of about one row in 16
  /// at most, each tagged with the number of rows that it stands for.
  Block sample;
  /// The low and the high corner of the rows' box, for up to kMostSpatialColumns.
  std::vector<double> corners;
  /// The ids ascend within each message and no two messages' ranges overlap.
  bool ids_are_distinct = true;

  auto fields() { return std::tie(rows, columns, geometry, sample, corners, ids_are_distinct); }
};

/// Beyond this, cells of space are nearly all boundary.
inline constexpr std::size_t kMostSpatialColumns = 12;

/// One call on a cluster. Creating it surveys the input.
struct Job {
  /// A task is to hold about one row in `wanted_shares`, if that is not zero.
  Job(Cluster& engine, Data rows, Metric metric, std::size_t wanted_shares,
      const RunOptions& options, Executor& driver);

  /// About how many rows fit a task's memory, with all that it builds on them.
  [[nodiscard]] std::size_t capacity() const;
  /// How many parts share out `rows` rows, if each goes to one.
  [[nodiscard]] std::size_t parts_for(std::size_t rows) const;

  Cluster& cluster;
  Data input;
  std::size_t shares;
  const RunOptions& run;
  Executor& executor;
  Survey survey;
};

/// Throws Error if an id is repeated, for an algorithm that has no shuffle to carry the check.
void check_ids(const Job& job);

/// Sends each id to the part where `check_ids` would meet its twin.
void send_ids(Task& task, const Block& block, std::size_t parts);

/// Throws Error if one of the ids that a task was sent is repeated.
void check_ids(const Task& task);

/// Throws Error if two adjacent ids are equal.
void check_ids(std::span<const std::int64_t> ids);

}  // namespace lowdist::distributed
