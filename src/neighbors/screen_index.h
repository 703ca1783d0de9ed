#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/sift.h"
#include "neighbors/index.h"
#include "sketch/screen.h"

namespace lowdist::neighbors {

/// The index for many dimensions: a scan of the screen, with exact keys for the pairs that survive.
class ScreenIndex final : public Index {
 public:
  ScreenIndex(const Space& space, std::span<const Id> member_rows, const sketch::Workload& workload,
              const RunOptions& options, Executor& executor);

  [[nodiscard]] double key(Id first, Id second) const override;
  [[nodiscard]] bool gains_from_slack() const override { return screen_.is_projected(); }
  void cheapest(const WeightedRequest& request, std::span<Offer> lists,
                Executor& executor) const override;
  void set_labels(std::span<const Id> labels, Executor& executor) override;
  void set_cores(std::span<const double> cores, Executor& executor) override;

  [[nodiscard]] const sketch::Screen& screen() const { return screen_; }

  /// The keys from a point to the members that have the given rows.
  void keys(Id point, std::span<const Id> member_rows, double* out) const;

  void prefetch_row(Id member) const;

 private:
  bool shortlist(const ListRequest& request, ListProver& prover, Executor& executor) const override;
  void scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                  Executor& executor) const override;

  class PanelScan;

  [[nodiscard]] const Rows& rows_of(Id point) const {
    return point < members() ? space_.points() : space_.queries();
  }

  const Space& space_;
  std::size_t memory_;
  sketch::Screen screen_;
  Buffer<Id> own_labels_;
  std::span<const Id> labels_;
  std::vector<Id> cell_labels_;  ///< kNoId if a cell's members have different labels.
  std::span<const double> cores_;
  Buffer<float> scaled_cores_;
};

}  // namespace lowdist::neighbors
