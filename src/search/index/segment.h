#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lowdist/index.h"
#include "neighbors/calibration.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"
#include "search/index/stored_points.h"

namespace lowdist::search {

/// A row that a query has found. The score is its distance, or its inner product negated.
struct Match {
  double score;
  Id row;

  friend bool operator<(const Match& first, const Match& second) {
    return first.score < second.score || (first.score == second.score && first.row < second.row);
  }
};

using MatchLists = std::vector<std::vector<Match>>;

/// Counts the matches of one call, from any thread.
class MatchBudget {
 public:
  explicit MatchBudget(std::size_t limit) : limit_(limit) {}
  /// Throws Error past the limit.
  void spend(std::size_t matches);

 private:
  std::size_t limit_;
  std::atomic<std::size_t> spent_ = 0;
};

/// Throws Error, naming the row and column, for values that an index cannot take.
void check_rows(PointsView rows, std::string_view name, const IndexOptions& options,
                Executor& executor);

/// Consecutive rows of an index, which never change. It numbers them from zero. Queries must have
/// its columns and at least one row.
class Segment {
 public:
  /// The parts must have passed `check_rows`.
  Segment(std::span<const PointsView> parts, const IndexOptions& options, Executor& executor);
  Segment(FileReader& file, std::size_t columns, const IndexOptions& options, Executor& executor);
  void save(FileWriter& file) const;

  [[nodiscard]] PointsView points() const { return points_.given(); }
  [[nodiscard]] std::size_t rows() const { return points_.rows(); }

  /// The k least scores of each query, where k is at most `rows()`.
  [[nodiscard]] Neighbors nearest(PointsView queries, std::size_t k, double eps,
                                  const std::optional<neighbors::Effort>& effort,
                                  Executor& executor) const;

  /// Each query's rows with scores up to `most`, in no order.
  [[nodiscard]] MatchLists within(PointsView queries, double most, MatchBudget& budget,
                                  Executor& executor) const;

  /// On the queries if there are any, and else on rows of the segment.
  [[nodiscard]] neighbors::Calibrated calibrate(PointsView queries, std::size_t k, double recall,
                                                Executor& executor) const;

  /// Whether a search with this effort stays within its arrays.
  [[nodiscard]] bool can_use(std::size_t k, neighbors::Effort effort) const;

 private:
  class Visit;

  Segment(StoredPoints points, const IndexOptions& options, Executor& executor);

  IndexOptions options_;
  StoredPoints points_;
  neighbors::Space space_;
  neighbors::DistinctRows distinct_;
  double length_ = 0.0;  ///< For inner products, of the longest lifted row.
  std::unique_ptr<neighbors::Index> index_;
};

}  // namespace lowdist::search
