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
  [[nodiscard]] bool gains_from_slack() const override { return true; }
  [[nodiscard]] std::size_t economical_length() const override { return 8; }
  void nearest(const ListRequest& request, const ListSink& sink, Executor& executor) override;
  void set_labels(std::span<const Id> labels, Executor& executor) override;
  void set_cores(std::span<const double> cores, Executor& executor) override;
  void scan(std::span<const Id> queries, Visitor& visitor, Executor& executor) const override;

  /// Scans for up to 64 queries on the calling thread. The first has slot `first_slot`.
  void scan_panel(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                  Executor& executor) const;

  [[nodiscard]] const sketch::Screen& screen() const { return screen_; }

  /// A weight in the screen's scale, rounded up but finite.
  [[nodiscard]] float scaled_reach(double weight) const;

  /// Hamming bounds are exact whole numbers, so a reach can leave out its ties among the rows from
  /// `first_row` on, if none of them matters.
  [[nodiscard]] float without_late_ties(float reach, Id last_row, Id first_row) const {
    const bool late = space_.norm() == Norm::hamming && first_row > last_row;
    return late ? reach * (1.0F - 0x1p-21F) : reach;
  }

 private:
  class PanelScan;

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
