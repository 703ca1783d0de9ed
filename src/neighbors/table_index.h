#pragma once

#include "neighbors/index.h"
#include "neighbors/length_table.h"

namespace lowdist::neighbors {

/// The index for few members with many columns, where coding a row for the screen would take longer
/// than comparing it with all of them. It never lasts, and numbers the points in the given order.
class TableIndex final : public Index {
 public:
  TableIndex(const Space& space, std::span<const Id> member_rows, Executor& executor);

  [[nodiscard]] double key(Id first, Id second) const override;
  [[nodiscard]] bool gains_from_slack() const override { return false; }
  void cheapest(const WeightedRequest& request, std::span<Offer> lists,
                Executor& executor) const override;
  void set_labels(std::span<const Id> labels, Executor& /*executor*/) override { labels_ = labels; }
  void set_cores(std::span<const double> cores, Executor& /*executor*/) override { cores_ = cores; }
  void scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                  Executor& executor) const override;

 private:
  bool shortlist(const ListRequest& request, ListProver& prover, Executor& executor) const override;

  [[nodiscard]] const Rows& source(Id point) const {
    return point < members() ? space_.points() : space_.queries();
  }
  [[nodiscard]] Id label(Id point) const { return point < labels_.size() ? labels_[point] : point; }

  const Space& space_;
  Id first_query_;  ///< The table's lines are the guests, or the members if there are none.
  LengthTable table_;
  std::span<const Id> labels_;
  std::span<const double> cores_;
};

}  // namespace lowdist::neighbors
