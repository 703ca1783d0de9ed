#pragma once

#include <cstddef>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "lowdist/points.h"

namespace lowdist::search {

/// Queries for inner products with lifted rows: each is scaled to the rows' length, with a zero in
/// the added column. A larger product is then a shorter distance, up to rounding.
class LiftedQueries {
 public:
  /// No lifted row is longer than `length`. It borrows the queries and the rows as they were given.
  LiftedQueries(PointsView queries, PointsView points, double length, Executor& executor);

  [[nodiscard]] PointsView view() const {
    return {values_.data(), queries_.count, queries_.dims + 1};
  }

  [[nodiscard]] double product(std::size_t query, std::size_t row) const;

  /// A distance within which lies every row whose product with the query is at least `product`.
  [[nodiscard]] double radius_for(std::size_t query, double product) const;

 private:
  Rows queries_;
  Rows points_;
  double length_;
  Buffer<double> values_;
  Buffer<double> query_lengths_;
};

}  // namespace lowdist::search
