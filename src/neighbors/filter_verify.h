#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/basics.h"
#include "core/executor.h"
#include "lowdist/knn.h"

namespace lowdist::neighbors {

/// One query against items whose distances are costly, but have cheap lower bounds. A bound must
/// allow for rounding: it may never be above what `distance` returns. One thread uses each object.
class BoundedQuery {
 public:
  virtual ~BoundedQuery() = default;

  /// The cheapest bounds, for the items from `first` on.
  virtual void lower_bounds(std::size_t first, std::span<double> bounds) = 0;
  /// A dearer bound, for an item that is next in turn. If it is higher, the item waits for its new
  /// turn. It may stop rising once it is above `cutoff`.
  virtual double tighter_bound(Id /*item*/, double /*cutoff*/) { return 0.0; }
  /// The exact distance, or any number above `cutoff` if the distance is.
  virtual double distance(Id item, double cutoff) = 0;
};

struct BoundedSearch {
  std::size_t items = 0;
  /// Without queries, each item is one, and is not its own neighbour.
  std::optional<std::size_t> queries;
  std::int64_t k = 1;
  /// What errors call the items, such as "sets".
  std::string_view noun;

  /// Throws Error unless there are at least k items to find, and k is at least 1.
  void check() const;
};

/// It is called from many threads, and perhaps more than once for a query.
using QueryMaker = std::function<std::unique_ptr<BoundedQuery>(std::size_t query)>;

/// The exact k nearest items of each query. Distances are computed in the order of their bounds,
/// until a bound passes the kth best. With fewer queries than threads, the threads share a query.
Neighbors nearest_by_bounds(const BoundedSearch& search, const QueryMaker& make_query,
                            Executor& executor);

}  // namespace lowdist::neighbors
