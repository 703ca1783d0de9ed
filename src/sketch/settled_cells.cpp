// Starts from two-means splits, and then lets rows move among adjacent cells. Such a step costs the
// same for each row however many cells there are. One step offers every cell, to free the rows that
// a split has stranded far from their cluster.
#include "sketch/settled_cells.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sketch/router.h"

namespace lowdist::sketch {
namespace {

constexpr int kSteps = 6;
constexpr int kWideStep = 3;
constexpr std::size_t kAdjacentCells = 128;
constexpr std::size_t kRowsAtOnce = 32;
/// Heavy tails can pile most rows into one cell, so one this many times too large is split again.
constexpr std::size_t kMostExcess = 4;

class Settler {
 public:
  Settler(const Rows& rows, std::span<Id> ids, std::vector<Range> ranges, kernels::Scaling scaling,
          Executor& executor)
      : rows_(rows), ids_(ids), scaling_(scaling), executor_(executor), homes_(ids.size()) {
    cells_.ranges = std::move(ranges);
  }

  void step(bool wide) {
    move_centres();
    const std::vector<Id> all = points_of({0, cells_.ranges.size()});
    const std::vector<double> origin = typical_centre(centres(), all);
    const Router among_centres(centres(), all, origin.data(), scaling_);
    executor_.for_tracked_blocks(all.size(), 1, 1.0 / kSteps, [&](std::size_t cell, std::size_t) {
      if (wide) return find_homes(cell, among_centres, all, cell);
      const std::vector<Id> adjacent = adjacent_cells(among_centres, cell);
      find_homes(cell, Router(centres(), adjacent, centre_of(cell), scaling_), adjacent, 0);
    });
    regroup();
  }

  /// Drops the empty cells, and splits those of over `most` rows.
  SettledCells finish(std::size_t most, std::uint64_t seed) {
    SettledCells kept;
    for (std::size_t cell = 0; cell < cells_.ranges.size(); ++cell) {
      const Range whole = cells_.ranges[cell];
      const std::span<Id> ids = ids_.subspan(whole.begin, whole.size());
      for (const Range part : split_into_cells(rows_, ids, most, seed, executor_)) {
        const std::vector<double> centre =
            part.size() == whole.size()
                ? std::vector(centre_of(cell), centre_of(cell) + rows_.dims)
                : typical_centre(rows_, ids.subspan(part.begin, part.size()));
        kept.ranges.push_back({whole.begin + part.begin, whole.begin + part.end});
        kept.centres.insert(kept.centres.end(), centre.begin(), centre.end());
      }
    }
    return kept;
  }

 private:
  [[nodiscard]] Rows centres() const {
    return Rows(PointsView(cells_.centres.data(), cells_.ranges.size(), rows_.dims));
  }
  double* centre_of(std::size_t cell) { return &cells_.centres[cell * rows_.dims]; }

  void move_centres() {
    std::erase_if(cells_.ranges, [](Range range) { return range.size() == 0; });
    cells_.centres.assign(cells_.ranges.size() * rows_.dims, 0.0);
    executor_.for_each(cells_.ranges.size(), 1, [&](std::size_t cell) {
      const auto [begin, end] = cells_.ranges[cell];
      double* centre = centre_of(cell);
      double count = 0.0;
      for (std::size_t place = begin; place < end; ++place) {
        if (place + kRowsAhead < end) rows_.prefetch(ids_[place + kRowsAhead]);
        if (is_held_out(ids_[place]) && (count > 0.0 || place + 1 < end)) continue;
        kernels::add_row(rows_, ids_[place], centre);
        ++count;
      }
      for (std::size_t dim = 0; dim < rows_.dims; ++dim) centre[dim] /= count;
    });
  }

  /// The cell itself comes first.
  static std::vector<Id> adjacent_cells(const Router& among_centres, std::size_t cell) {
    std::vector<float> keys(among_centres.width() + kernels::kPanel);
    std::vector<Id> cells = points_of({0, keys.size()});
    among_centres.keys(among_centres.centre(cell), 1, keys.data());
    kernels::Pile pile{keys.data(), cells.data(), among_centres.size(), 0.0F};
    kernels::keep_least(pile, kAdjacentCells);
    cells.resize(pile.size);
    if (std::erase(cells, cell) == 0) cells.pop_back();
    cells.insert(cells.begin(), static_cast<Id>(cell));
    return cells;
  }

  /// The router has the centres of the `offered` cells. The cell's own place among them wins ties.
  void find_homes(std::size_t cell, const Router& router, std::span<const Id> offered,
                  std::size_t own_place) {
    Buffer<float> loaded(kRowsAtOnce * router.stride());
    Buffer<float> keys(kRowsAtOnce * router.width());
    const auto [begin, end] = cells_.ranges[cell];
    for (std::size_t first = begin; first < end; first += kRowsAtOnce) {
      executor_.poll();
      const std::size_t count = std::min(kRowsAtOnce, end - first);
      for (std::size_t index = 0; index < count; ++index) {
        if (first + index + kRowsAhead < end) rows_.prefetch(ids_[first + index + kRowsAhead]);
        router.load(rows_, ids_[first + index], &loaded[index * router.stride()]);
      }
      router.keys(loaded.data(), count, keys.data());
      for (std::size_t index = 0; index < count; ++index) {
        const float* to = &keys[index * router.width()];
        const std::size_t best = kernels::least_key(to, router.width());
        homes_[first + index] = offered[to[best] < to[own_place] ? best : own_place];
      }
    }
  }

  void regroup() {
    std::vector<std::size_t> starts(cells_.ranges.size() + 1);
    for (const Id home : homes_) ++starts[home + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t cell = 0; cell < cells_.ranges.size(); ++cell) {
      cells_.ranges[cell] = {starts[cell], starts[cell + 1]};
    }
    const std::vector<Id> before(ids_.begin(), ids_.end());
    for (std::size_t place = 0; place < before.size(); ++place) {
      ids_[starts[homes_[place]]++] = before[place];
    }
  }

  const Rows& rows_;
  std::span<Id> ids_;
  kernels::Scaling scaling_;
  Executor& executor_;
  Buffer<Id> homes_;
  SettledCells cells_;
};

}  // namespace

SettledCells settle_into_cells(const Rows& rows, std::span<Id> ids, std::size_t size,
                               kernels::Scaling scaling, std::uint64_t seed, Executor& executor) {
  // Splits leave cells of about two thirds of their limit.
  Settler settler(rows, ids, split_into_cells(rows, ids, size * 3 / 2, seed, executor), scaling,
                  executor);
  executor.stage("settling the cells");
  for (int step = 0; step < kSteps; ++step) settler.step(step == kWideStep);
  return settler.finish(kMostExcess * size, seed);
}

}  // namespace lowdist::sketch
