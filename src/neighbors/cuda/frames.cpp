#include "neighbors/cuda/frames.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "sketch/cells.h"

namespace lowdist::cuda {
namespace {

// These give cells of about 4,000 rows, in which part-filled tiles waste little, up to about 500.
constexpr std::size_t kRowsPerSample = 64;
constexpr std::size_t kSamplesPerCell = 96;
constexpr std::size_t kMostSamples = 32768;

/// Its square is a finite double, and a key that underflowed stays negligible.
constexpr int kLargestScaleExponent = 400;

std::vector<Id> sample_of(std::span<const Id> ids, std::size_t wanted, std::uint64_t seed) {
  Random random(seed, 0);
  std::vector<Id> sample(std::min(wanted, ids.size()));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = ids[random.stratified(index, sample.size(), ids.size())];
  }
  return sample;
}

}  // namespace

Frames::Frames(Norm norm, const Rows& rows, std::span<const Id> ids, Rows::Type type, bool in_cells,
               std::uint64_t seed, Executor& executor)
    : view_{norm, {}, nullptr, 1, 1.0} {
  if (norm == Norm::hamming) return;
  const std::size_t wanted = in_cells && norm == Norm::l2 ? ids.size() / kRowsPerSample : 0;
  std::vector<Id> sample = sample_of(ids, std::clamp(wanted, kSamplesPerCell, kMostSamples), seed);
  const auto cells = sketch::split_into_cells(rows, sample, kSamplesPerCell, seed, executor);
  std::vector<double> values = sketch::typical_centres(rows, sample, cells, executor);
  if (type == Rows::Type::float32) {
    for (double& value : values) value = static_cast<float>(value);
  }
  const Rows centres(PointsView(values.data(), cells.size(), rows.dims));
  centres_ =
      RowSource::on_host(centres, type).fetch(sketch::points_of({0, cells.size()}), executor);
  view_.centres = centres_.view();
  view_.cells = static_cast<Id>(cells.size());
  choose_scale(rows, sample, centres);
  plan_routes(centres, executor);
}

void Frames::choose_scale(const Rows& rows, std::span<const Id> sample, const Rows& centres) {
  std::vector<double> keys(sample.size());
  kernels::row_keys(view_.norm, centres, 0, rows, sample, keys.data());
  std::erase(keys, 0.0);
  if (keys.empty()) return;
  const auto median = keys.begin() + std::ssize(keys) / 2;
  std::nth_element(keys.begin(), median, keys.end());
  const int exponent = std::ilogb(*median) / (view_.norm == Norm::l2 ? 2 : 1);
  view_.scale = std::ldexp(1.0, std::min(-exponent, kLargestScaleExponent));
}

void Frames::plan_routes(const Rows& centres, Executor& executor) {
  const std::vector<Id> all = sketch::points_of({0, cells()});
  std::vector<double> keys(cells() * cells());
  routes_.resize(keys.size());
  executor.for_each(cells(), 8, [&](std::size_t cell) {
    double* from = &keys[cell * cells()];
    kernels::row_keys(Norm::l2, centres, cell, centres, all, from);
    const std::span<Id> route = std::span(routes_).subspan(cell * cells(), cells());
    std::ranges::copy(all, route.begin());
    std::ranges::stable_sort(route, {}, [&](Id other) { return from[other]; });
  });
  centre_keys_ = DeviceArray<double>(keys);
  view_.centre_keys = centre_keys_.data();
}

}  // namespace lowdist::cuda
