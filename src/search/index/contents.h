#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "search/index/segment.h"

namespace lowdist::search {

/// What has been measured of one segment on one sample. Any thread may add to it.
class Calibrations {
 public:
  using Table = std::map<std::pair<std::size_t, double>, neighbors::Calibrated>;

  explicit Calibrations(StoredPoints sample = {}, Table known = {})
      : sample_(std::move(sample)), known_(std::move(known)) {}

  /// The user's queries. It has no rows if the segment's own are to be used.
  [[nodiscard]] const StoredPoints& sample() const { return sample_; }
  [[nodiscard]] Table known() const;

  /// Threads that ask at once may each do the work, and get the same answer.
  neighbors::Calibrated get(const Segment& segment, std::size_t k, double recall,
                            Executor& executor);

 private:
  StoredPoints sample_;
  mutable std::mutex mutex_;
  Table known_;
};

/// An index at one moment. Adding rows makes new contents, which share most of the old.
///
/// The first segment holds most rows, and is the only one that is searched approximately. A true
/// neighbour that is in it is also among its own k nearest, so the others can only raise the
/// recall.
struct Contents {
  IndexOptions options;
  std::vector<std::shared_ptr<const Segment>> segments;
  std::shared_ptr<Calibrations> calibrations;  ///< Of the first segment.

  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t columns() const { return segments.front()->points().columns(); }

  /// The points must have passed `check_rows`.
  [[nodiscard]] Contents with_rows(PointsView points, Executor& executor) const;

  /// Scores, as a Segment gives them.
  [[nodiscard]] Neighbors nearest(PointsView queries, std::size_t k, Accuracy accuracy,
                                  Executor& executor) const;
  [[nodiscard]] Matches within(PointsView queries, double most, std::size_t limit,
                               Executor& executor) const;
};

inline constexpr FileKind kIndexFile{"index", 1};

/// The file borrows the contents.
FileWriter write_contents(const Contents& contents);
Contents read_contents(FileReader file, Executor& executor);

}  // namespace lowdist::search
