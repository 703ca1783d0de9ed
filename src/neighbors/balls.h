#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/distance.h"
#include "neighbors/gpu.h"
#include "neighbors/index.h"
#include "neighbors/sweep.h"

namespace lowdist::neighbors {

struct NearRow {
  double key;
  Id row;

  friend bool operator<(const NearRow& first, const NearRow& second) {
    return first.key < second.key || (first.key == second.key && first.row < second.row);
  }
};

struct NearRowsRequest {
  std::size_t count;
  /// Rows with larger keys are left out.
  double ceiling = kInfinity;
  /// A search may stop at any `count` rows with keys up to this.
  double floor = -1.0;
  Among among = std::nullopt;
};

/// Searches between all rows, equal ones too, and a changing choice of them, the *sites*.
/// It sweeps while the sites are few, and uses an Index when they are many.
class Balls {
 public:
  /// What the caller will do.
  enum class Use {
    anything,
    /// Only traverse and find nearest sites. Points on a GPU can then stay there, and `space()`
    /// holds only a sample of them.
    picking,
  };

  /// Checks the input, and borrows all its arguments.
  Balls(PointsView points, Metric metric, const RunOptions& options, Executor& executor,
        Use use = Use::anything);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] Executor& executor() const { return executor_; }
  [[nodiscard]] const Sweep& sweep();
  /// Null unless the call runs on a GPU.
  [[nodiscard]] GpuSweep* gpu() const { return gpu_.get(); }

  [[nodiscard]] double key(Id first, Id second) const {
    return kernels::row_key(space_.norm(), space_.points(), first, space_.points(), second);
  }

  /// Calls `visit(slot, row, key)` for each row with a key up to `reach(slot)` from the site in
  /// that slot, in no fixed order. A reach may shrink, and a negative one ends its search.
  /// Different slots are served by different threads at once.
  template <class ReachOf, class Visit>
  void scan(std::span<const Id> sites, Among among, const ReachOf& reach, const Visit& visit) {
    struct Adapter final : Visitor {
      Adapter(const ReachOf& reach, const Visit& visit) : reach_of(reach), on_row(visit) {}
      [[nodiscard]] Reach reach(std::size_t slot) const override { return {reach_of(slot)}; }
      void visit(std::size_t slot, Id row, double key) override {
        if (key <= reach_of(slot)) on_row(slot, row, key);
      }
      const ReachOf& reach_of;
      const Visit& on_row;
    } adapter(reach, visit);
    scan_with(sites, among, adapter);
  }

  /// Each site's nearest rows, itself included, by key and then by row.
  [[nodiscard]] std::vector<std::vector<NearRow>> nearest_rows(std::span<const Id> sites,
                                                               const NearRowsRequest& request);

  /// Sets the entries of `nearest` for some rows to their nearest sites. Ties go to the lower row.
  void nearest_sites(std::span<const Id> sites, Among among, std::span<Nearest> nearest);

 private:
  void scan_with(std::span<const Id> sites, Among among, Visitor& visitor);
  void nearest_sites_by_index(std::span<const Id> sites, std::span<Nearest> nearest);

  [[nodiscard]] bool is_worth_gpu(std::size_t sites, Among among) const;

  std::size_t rows_;
  HostPoints points_;
  Metric metric_;
  const RunOptions& options_;
  Executor& executor_;
  Space space_;
  std::unique_ptr<GpuSweep> gpu_;
  std::optional<Sweep> sweep_;
  std::size_t swept_sites_ = 0;
  std::unique_ptr<Index> tree_;
  std::vector<Id> tree_points_;  ///< By row.
  std::optional<Space> space_with_guests_;
};

}  // namespace lowdist::neighbors
