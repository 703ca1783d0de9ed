#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <variant>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/run.h"
#include "lowdist/sets.h"
#include "lowdist/strings.h"

namespace lowdist {

// Every join here is exact. A pair is within a radius if its float64 distance is at most that, so
// equal rows always are. Each call throws Error for a negative radius or for bad items.

using JoinItems = std::variant<PointsView, SetsView, StringsView>;

struct JoinOptions {
  /// For points. Sets have Jaccard distance.
  Metric metric = Metric::euclidean;
  /// For strings.
  EditMetric edit_metric = EditMetric::levenshtein;
  /// A call that would return more pairs throws Error as soon as it knows.
  std::int64_t max_pairs = 100'000'000;
  RunOptions run = {};
};

/// Two rows, the lower first.
struct RowPair {
  std::int64_t first = 0;
  std::int64_t second = 0;

  friend bool operator==(const RowPair&, const RowPair&) = default;
};

struct Pairs {
  std::vector<RowPair> rows;
  std::vector<double> distances;
};

/// All pairs within `radius`, in the order of their rows.
[[nodiscard]] Pairs similar_pairs(const JoinItems& items, double radius,
                                  const JoinOptions& options = {});

/// The number of pairs within `radius`. It stores none of them, and has no limit.
[[nodiscard]] std::int64_t count_similar_pairs(const JoinItems& items, double radius,
                                               const JoinOptions& options = {});

/// The `count` closest pairs, by distance and then by rows. With a finite `radius` there may be
/// fewer. Without one, it throws Error if the items do not have so many pairs.
[[nodiscard]] Pairs closest_pairs(const JoinItems& items, std::int64_t count,
                                  double radius = std::numeric_limits<double>::infinity(),
                                  const JoinOptions& options = {});

/// What the pairs within a radius say about each row.
struct NearDuplicates {
  /// The lowest earlier row within the radius, or -1. No two rows with -1 are within it.
  std::vector<std::int64_t> duplicate_of;
  /// The lowest row that a chain of pairs leads to, which may be the row itself.
  std::vector<std::int64_t> groups;
  /// The number of other rows within the radius.
  std::vector<std::int64_t> matches;
};

/// Takes memory linear in the rows, however many pairs there are.
[[nodiscard]] NearDuplicates near_duplicates(const JoinItems& items, double radius,
                                             const JoinOptions& options = {});

/// Hands out the pairs within a radius in batches, and searches only as far as each batch needs.
/// Their order depends on the input and the seed, but not on the thread count.
class PairStream {
 public:
  /// Borrows points for as long as it lives. `max_pairs` does not apply.
  PairStream(const JoinItems& items, double radius, const JoinOptions& options = {});
  PairStream(PairStream&&) noexcept;
  PairStream& operator=(PairStream&&) noexcept;
  ~PairStream();

  /// The next `count` pairs. Fewer mean that the stream has ended. A call that was cancelled loses
  /// pairs, so the calls after it throw Error.
  [[nodiscard]] Pairs next(std::size_t count, const RunOptions& run = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lowdist
