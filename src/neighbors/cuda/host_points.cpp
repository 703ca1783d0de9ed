// Points that the caller has put in a GPU's memory.
#include <algorithm>
#include <memory>

#include "core/buffer.h"
#include "neighbors/cuda/row_source.h"
#include "neighbors/gpu.h"

namespace lowdist::neighbors {
namespace {

/// Copies `count` rows, evenly spaced from the first on.
HostPoints copied(PointsView points, std::size_t count, Executor& executor) {
  return points.visit([&]<class T>(const T* values) {
    const auto copy = std::make_shared<Buffer<T>>(count * points.columns());
    const std::size_t stride = points.stride() * (points.rows() / count);
    const std::size_t most = divide_up(cuda::kTransferBytes, points.columns() * sizeof(T));
    for (std::size_t first = 0; first < count; first += most) {
      executor.poll();
      cuda::copy_pieces(copy->data() + first * points.columns(), values + first * stride,
                        points.columns() * sizeof(T), stride * sizeof(T),
                        std::min(most, count - first));
    }
    return HostPoints{.view = {copy->data(), count, points.columns()}, .storage = {copy}};
  });
}

/// Rows that are not fit to search are left to the processor, which knows how to say why.
std::optional<HostPoints> left_in_place(PointsView points, Metric metric, const RunOptions& options,
                                        Executor& executor) {
  constexpr std::size_t kSample = 256;
  Rows rows(points);
  const SpaceOptions whole{.whole = cuda::magnitudes(rows)};
  if (!whole.whole.finite) return std::nullopt;
  const HostPoints first = copied(points, 1, executor);
  const Space space(first.view, std::nullopt, metric, executor, whole);
  const bool is_converted = space.points().data != Rows(first.view).data;
  if (is_converted || !runs_on_gpu(space, options)) return std::nullopt;

  const auto multipliers = std::make_shared<cuda::DeviceArray<double>>();
  if (space.points().multipliers != nullptr) {
    multipliers->reserve(rows.count);
    cuda::inverse_lengths(rows, multipliers->data());
    rows.multipliers = multipliers->data();
    const PointsView column(rows.multipliers, rows.count, 1);
    if (!cuda::magnitudes(Rows(column)).finite) return std::nullopt;
  }
  HostPoints sample = copied(points, std::min(kSample, rows.count), executor);
  sample.resident = rows;
  sample.space_options = whole;
  sample.storage.push_back(multipliers);
  return sample;
}

}  // namespace

void require_gpu() { static_cast<void>(cuda::current_gpu()); }

HostPoints fetch_from_gpu(PointsView points, std::optional<Metric> metric,
                          const RunOptions& options, Executor& executor) {
  const bool is_within_limits = points.rows() > 0 && points.rows() <= kMaxRows &&
                                points.columns() > 0 && points.columns() <= kMaxColumns;
  const auto gpu = is_within_limits ? cuda::gpu_holding(Rows(points).data) : std::nullopt;
  if (!gpu) return {points};
  const cuda::GpuScope scope(*gpu);
  cuda::wait_for_gpu();  // The caller's kernels may still be writing the points.
  if (metric) {
    if (auto sample = left_in_place(points, *metric, options, executor)) return std::move(*sample);
  }
  return copied(points, points.rows(), executor);
}

}  // namespace lowdist::neighbors
