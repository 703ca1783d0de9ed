// The proximity layer's second back end. A build without CUDA only refuses to start it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "neighbors/index.h"
#include "neighbors/sweep.h"

namespace lowdist::neighbors {

class Traversal;

/// Throws Error, with the cause, unless there is a GPU to use.
void require_gpu();

/// The options for the Executor of a call that can use a GPU. An Executor refuses all others one.
inline RunOptions host_side(RunOptions options) {
  if (options.device == Device::cuda) require_gpu();
  options.device = Device::cpu;
  return options;
}

/// Up to here, the processor's trees beat a scan of all pairs on a GPU.
inline constexpr std::size_t kMostDimsOffGpu = 8;

inline bool runs_on_gpu(const Space& space, const RunOptions& options) {
  const bool is_wide = space.norm() == Norm::hamming || space.points().dims > kMostDimsOffGpu;
  return options.device == Device::cuda && options.search != Search::tree &&
         (is_wide || options.search == Search::screen);
}

/// What the processor can read of points that a caller may have put in a GPU's memory.
struct HostPoints {
  PointsView view;  ///< All the rows, or a sample if they are `resident`.
  /// Rows that are searched where they are.
  std::optional<Rows> resident = std::nullopt;
  SpaceOptions space_options = {};  ///< They give a sample the keys of the whole.
  std::vector<std::shared_ptr<const void>> storage = {};
};

/// With a metric, rows stay on the GPU if that metric can search them as they are.
HostPoints fetch_from_gpu(PointsView points, std::optional<Metric> metric,
                          const RunOptions& options, Executor& executor);

inline HostPoints on_host(PointsView points, const RunOptions& options, Executor& executor,
                          std::optional<Metric> stay_for = std::nullopt) {
  return options.device == Device::cuda ? fetch_from_gpu(points, stay_for, options, executor)
                                        : HostPoints{points};
}

/// The index borrows `space`.
std::unique_ptr<Index> build_gpu_index(const Space& space, std::span<const Id> member_rows,
                                       const RunOptions& options, Executor& executor);

/// What a Sweep does for Balls, with the same results in the same order.
class GpuSweep {
 public:
  virtual ~GpuSweep() = default;

  /// It borrows this sweep.
  [[nodiscard]] virtual std::unique_ptr<Traversal> start_traversal() = 0;
  virtual void scan(std::span<const Id> sites, Among among, Visitor& visitor) = 0;
  /// Ties go to the lower row.
  virtual void nearest_sites(std::span<const Id> sites, Among among,
                             std::span<Nearest> nearest) = 0;
};

/// Borrows its arguments. If there are `resident` rows, `space` holds a sample of them.
std::unique_ptr<GpuSweep> start_gpu_sweep(const Space& space, const std::optional<Rows>& resident,
                                          const RunOptions& options, Executor& executor);

}  // namespace lowdist::neighbors
