#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "lowdist/knn.h"
#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist {

struct IndexOptions {
  Metric metric = Metric::euclidean;
  /// Ranks rows by their inner product with the query, largest first, in place of `metric`. Results
  /// then hold products where they would hold distances.
  bool inner_product = false;
  /// The index keeps the seed, the kind of search and the memory cap for all later calls.
  RunOptions run = {};
};

/// What a search for the k nearest may give up for speed. Set at most one of the two.
struct Accuracy {
  /// The share of the true neighbours to find, on average. See Calibration.
  double recall = 1.0;
  /// Each distance is at most 1 + eps times the true one of its rank, for every query.
  double eps = 0.0;
};

/// The rows found for query i are from `offsets[i]` to `offsets[i + 1]`, nearest first.
struct Matches {
  std::vector<std::int64_t> offsets;
  std::vector<double> distances;
  std::vector<std::int64_t> rows;
};

/// Recalls on a sample of queries. A row counts as found if it is no farther than the true k-th.
struct RecallReport {
  std::size_t queries = 0;
  double mean = 1.0;
  /// With `confidence`, queries drawn like the sample have at least this mean recall.
  double lower_bound = 1.0;
  double confidence = 1.0;
  double fifth_percentile = 1.0;
  double least = 1.0;
};

/// How searches at one k and recall will run.
struct Calibration {
  /// Its lower bound is at least the recall asked for.
  RecallReport recall;
  /// No quicker search could be shown to reach that recall, so the exact one is used.
  bool exact = true;
  /// The sample was the user's queries, and not rows of the index.
  bool on_queries = false;
};

inline constexpr std::size_t kDefaultMatchLimit = 200'000'000;

/// A copy of some rows, arranged for queries. Any number of threads may use one at once, `add`
/// included: a call sees the rows that were there when it began. Ties go to the lower row.
class Index {
 public:
  /// Throws Error if there are no rows, or for a value that the metric cannot take.
  explicit Index(PointsView points, const IndexOptions& options = {});
  ~Index();
  Index(Index&&) noexcept;
  Index& operator=(Index&&) noexcept;

  /// Maps a file that `save` wrote, which must not be changed in place while the index is in use.
  /// Throws Error if it is damaged, and std::filesystem::filesystem_error if it cannot be read.
  [[nodiscard]] static Index load(const std::filesystem::path& path, const RunOptions& run = {});
  [[nodiscard]] static Index from_bytes(std::span<const std::byte> bytes,
                                        const RunOptions& run = {});

  /// Writes the rows, their arrangement and the calibrations so far, whole or not at all.
  void save(const std::filesystem::path& path, const RunOptions& run = {}) const;
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t columns() const;
  [[nodiscard]] IndexOptions options() const;

  /// Appends rows, and returns the number of the first. If it throws, the index is unchanged.
  std::size_t add(PointsView points, const RunOptions& run = {});

  /// The k nearest rows of each query. The first search at a new k and recall calibrates it.
  [[nodiscard]] Neighbors search(PointsView queries, std::int64_t k, Accuracy accuracy = {},
                                 const RunOptions& run = {}) const;

  /// Every row within `radius` of each query, or with at least that inner product. Throws Error
  /// once there are more than `limit` in all.
  [[nodiscard]] Matches within(PointsView queries, double radius,
                               std::size_t limit = kDefaultMatchLimit,
                               const RunOptions& run = {}) const;

  /// Calibrates now, if that is not done yet, and says what is promised.
  Calibration calibrate(std::int64_t k, double recall, const RunOptions& run = {}) const;

  /// Keeps a copy of these queries as the sample for this and every later calibration.
  Calibration calibrate(PointsView queries, std::int64_t k, double recall,
                        const RunOptions& run = {});

  /// Compares the search at `accuracy` with the exact one on these queries.
  [[nodiscard]] RecallReport audit(PointsView queries, std::int64_t k, Accuracy accuracy,
                                   const RunOptions& run = {}) const;

 private:
  class Versions;

  explicit Index(std::unique_ptr<Versions> versions);

  std::unique_ptr<Versions> versions_;
};

}  // namespace lowdist
