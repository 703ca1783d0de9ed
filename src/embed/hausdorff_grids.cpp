// At each scale r, a grid point's value is r less its distance to the set, if that is positive. No
// value, and so no maximum of values, differs between two sets by more than their Hausdorff
// distance. At the scale just above that distance, the grid point next to the farthest row shows
// nearly all of it, unless it shares a bucket with a value of the other set.
#include <cmath>

#include "core/arguments.h"
#include "core/fail.h"
#include "embed/cube.h"
#include "embed/vectors.h"

namespace lowdist::embed {
namespace {

constexpr auto kLarger = [](double one, double other) { return std::max(one, other); };

class ScaledGrids {
 public:
  ScaledGrids(const HausdorffGrids& grids, std::uint64_t seed)
      : grids_(grids),
        seed_(seed),
        root_(std::sqrt(static_cast<double>(grids.cube.low.size()))),
        reach_(2.0 * root_ / grids.eps),
        per_point_(std::pow(2.0 * reach_ + 1.0, static_cast<double>(grids.cube.low.size()))) {
    for (scales_ = {grids.resolution}; scales_.back() < diameter();) {
      scales_.push_back(2.0 * scales_.back());
    }
  }

  [[nodiscard]] double diameter() const { return root_ * grids_.cube.width; }
  /// No row adds more values.
  [[nodiscard]] double values_per_row() const {
    return per_point_ * static_cast<double>(scales_.size() * grids_.hashes);
  }

  [[nodiscard]] Entries vector_of(PointsView points, Executor& executor) const {
    const auto buckets = static_cast<std::uint64_t>(4.0 * per_point_) * grids_.largest_set;
    Entries entries;
    std::uint64_t table = 0;
    for (const double scale : scales_) {
      const Entries values = grid_values(points, scale, executor);
      for (std::size_t hash = 0; hash < grids_.hashes; ++hash, ++table) {
        executor.poll();
        const std::size_t first = entries.size();
        const std::uint64_t salt = chain(seed_, table);
        for (const auto& [name, value] : values) {
          entries.emplace_back(table * buckets + chain(salt, name) % buckets, value);
        }
        fold(entries, first, kLarger);
      }
    }
    return entries;
  }

 private:
  [[nodiscard]] Entries grid_values(PointsView points, double scale, Executor& executor) const {
    const double spacing = scale / reach_;
    Entries values;
    std::vector<double> centre(points.columns());
    for (std::size_t row = 0; row < points.rows(); ++row) {
      executor.poll();
      for (std::size_t dim = 0; dim < centre.size(); ++dim) {
        centre[dim] = (points(row, dim) - grids_.cube.low[dim]) / spacing;
      }
      add_ball(centre, 0, 0.0, spacing, values);
    }
    fold(values, 0, kLarger);
    return values;
  }

  /// Adds the grid points within reach, given the name and the squared distance of the columns that
  /// come before `centre`.
  void add_ball(std::span<const double> centre, std::uint64_t name, double square, double spacing,
                Entries& values) const {
    if (centre.empty()) {
      values.emplace_back(name, spacing * (reach_ - std::sqrt(square)));
      return;
    }
    const auto last = static_cast<std::int64_t>(std::floor(centre[0] + reach_));
    for (auto line = static_cast<std::int64_t>(std::ceil(centre[0] - reach_)); line <= last;
         ++line) {
      const double gap = static_cast<double>(line) - centre[0];
      if (square + gap * gap >= reach_ * reach_) continue;
      add_ball(centre.subspan(1), chain(name, static_cast<std::uint64_t>(line)), square + gap * gap,
               spacing, values);
    }
  }

  const HausdorffGrids& grids_;
  std::uint64_t seed_;
  double root_;   ///< Of the number of columns.
  double reach_;  ///< A scale, in spacings of its grid.
  double per_point_;
  std::vector<double> scales_;
};

}  // namespace

Embedding hausdorff(const PointSetsView& sets, const HausdorffGrids& grids, const RunOptions& run) {
  constexpr std::size_t kMostHashes = 64;
  Executor executor(run);
  check_sets_in(grids.cube, sets, executor);
  check_fraction("eps", grids.eps);
  if (!(grids.resolution >= 1e-9 * grids.cube.width && grids.resolution <= grids.cube.width)) {
    fail("resolution must be from a billionth to all of the box's width, {}, but it is {}",
         grids.cube.width, grids.resolution);
  }
  if (grids.hashes < 1 || grids.hashes > kMostHashes) {
    fail("hashes must be from 1 to {}, but it is {}", kMostHashes, grids.hashes);
  }
  if (grids.largest_set < 1) fail("largest_set must be at least 1");
  const ScaledGrids scaled(grids, run.seed);
  check_size(scaled.values_per_row() *
                 static_cast<double>(std::max(sets.points.rows(), grids.largest_set)),
             "Use landmarks, raise eps or the resolution");
  Embedding embedding = sparse_vectors(
      Metric::chebyshev, sets.size(),
      [&](std::size_t set) { return scaled.vector_of(sets[set], executor); }, executor);
  embedding.lower_slack.assign(sets.size(), 0x1p-45 * scaled.diameter());
  return embedding;
}

}  // namespace lowdist::embed
