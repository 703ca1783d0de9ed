#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "kernels/sift.h"
#include "neighbors/index.h"
#include "sketch/screen.h"

namespace lowdist::neighbors {

inline constexpr float kFar = std::numeric_limits<float>::infinity();
inline constexpr float kFarthest = std::numeric_limits<float>::max();

/// The index for many dimensions: a scan of the screen, with exact keys for the pairs that survive.
class ScreenIndex final : public Index {
 public:
  /// `memory` caps the workspace of `nearest`.
  ScreenIndex(sketch::Screen screen, std::size_t memory);

  [[nodiscard]] std::unique_ptr<Index> with_guests(const Rows& guests,
                                                   Executor& executor) const override;
  [[nodiscard]] double key(Id first, Id second) const override;
  [[nodiscard]] bool gains_from_slack() const override { return screen_.is_projected(); }
  void cheapest(const WeightedRequest& request, std::span<Offer> lists,
                Executor& executor) const override;
  [[nodiscard]] bool can_probe() const override { return screen_.is_routed(); }
  double probe(const ProbeRequest& request, const ListSink& sink,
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

  void save_back_end(FileWriter& file) const override { screen_.save(file); }

  void scan_routed(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                   Executor& executor) const;

  class PanelScan;

  /// Guests need have neither labels nor cores.
  [[nodiscard]] Id label(Id point) const { return point < labels_.size() ? labels_[point] : point; }
  [[nodiscard]] float scaled_core(Id point) const {
    return point < scaled_cores_.size() ? scaled_cores_[point] : 0.0F;
  }

  std::size_t memory_;
  sketch::Screen screen_;
  SharedArray<Id> own_labels_;
  std::span<const Id> labels_;
  SharedArray<Id> cell_labels_;  ///< kNoId if a cell's members have different labels.
  std::span<const double> cores_;
  SharedArray<float> scaled_cores_;
};

}  // namespace lowdist::neighbors
