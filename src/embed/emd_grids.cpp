// A cell's coordinate is its mass times the distance from its centre to its parent's. The l1
// distance is then the cost of moving the mass along the tree of centres, which is never shorter
// than moving it straight.
#include <cmath>
#include <numeric>

#include "core/rows.h"
#include "embed/cube.h"
#include "embed/vectors.h"
#include "sketch/shifted_grid.h"

namespace lowdist::embed {
namespace {

/// A name starts with its level, so each level is sorted apart.
constexpr int kLevelBits = 6;

Entries cell_masses(const sketch::ShiftedGrid& grid, const Rows& points,
                    std::span<const double> masses, Executor& executor) {
  std::vector<std::uint64_t> positions(points.count * points.dims);
  std::vector<double> point(points.dims);
  for (std::size_t row = 0; row < points.count; ++row) {
    points.read(row, point.data());
    grid.locate(point.data(), &positions[row * points.dims]);
  }
  const double total = masses.empty() ? static_cast<double>(points.count)
                                      : std::accumulate(masses.begin(), masses.end(), 0.0);
  Entries entries;
  for (std::size_t level = 1; level <= grid.levels(); ++level) {
    executor.poll();
    const std::size_t first = entries.size();
    for (std::size_t row = 0; row < points.count; ++row) {
      const double mass = masses.empty() ? 1.0 : masses[row];
      if (mass == 0.0) continue;
      const std::uint64_t name = grid.cell_name(&positions[row * points.dims], level);
      entries.emplace_back(std::uint64_t{level} << (64 - kLevelBits) | name >> kLevelBits, mass);
    }
    fold(entries, first, std::plus{});
    const double edge = std::sqrt(static_cast<double>(points.dims)) * grid.side(level) / 2.0;
    for (Entry& entry : std::span(entries).subspan(first))
      entry.second = entry.second / total * edge;
  }
  return entries;
}

}  // namespace

Embedding emd(const PointSetsView& sets, const Cube& cube, std::size_t levels,
              const RunOptions& run) {
  Executor executor(run);
  check_sets_in(cube, sets, executor);
  Random random(run.seed, 0);
  const sketch::ShiftedGrid grid(cube.low, cube.width, levels, random);
  check_size(static_cast<double>(sets.points.rows() * levels), "Use fewer levels");
  Embedding embedding = sparse_vectors(
      Metric::manhattan, sets.size(),
      [&](std::size_t set) {
        return cell_masses(grid, Rows(sets[set]), sets.masses_of(set), executor);
      },
      executor);
  // Mass also travels to and from the centres of the last cells, and the sums round.
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const double rounding = 0x1p-43 * static_cast<double>(sets.rows_in(set) + 8) * cube.width;
    embedding.upper_slack[set] =
        std::sqrt(static_cast<double>(grid.dims())) * (grid.side(levels) + rounding);
  }
  return embedding;
}

}  // namespace lowdist::embed
