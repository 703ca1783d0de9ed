#include "neighbors/screen_index.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernels/distance.h"
#include "sketch/query_panel.h"

namespace lowdist::neighbors {
namespace {

using kernels::kPanel;

static_assert(kScanBatch <= kPanel);

constexpr double kRounding = sketch::Screen::kRounding;

}  // namespace

ScreenIndex::ScreenIndex(const Space& space, std::span<const Id> member_rows,
                         const sketch::Workload& workload, const RunOptions& options,
                         Executor& executor)
    : Index(space, member_rows),
      space_(space),
      memory_(options.memory),
      screen_({space.norm(), space.points(), space.queries(), space.largest(), rows_, members()},
              workload, options.seed, executor),
      own_labels_(rows_.size()),
      labels_(own_labels_),
      cell_labels_(screen_.cells().size(), kNoId),
      scaled_cores_(rows_.size(), 0.0F) {
  std::iota(own_labels_.begin(), own_labels_.end(), 0);
}

double ScreenIndex::key(Id first, Id second) const {
  const auto rows_of = [&](Id point) -> const Rows& {
    return point < members() ? space_.points() : space_.queries();
  };
  return kernels::row_key(space_.norm(), rows_of(first), row(first), rows_of(second), row(second));
}

void ScreenIndex::prefetch_row(Id member) const { space_.points().prefetch(row(member)); }

void ScreenIndex::set_labels(std::span<const Id> labels, Executor& /*executor*/) {
  labels_ = labels;
  for (std::size_t cell = 0; cell < cell_labels_.size(); ++cell) {
    const sketch::Range points = screen_.cells()[cell].points;
    const auto [least, most] = std::ranges::minmax(labels.subspan(points.begin, points.size()));
    cell_labels_[cell] = least == most ? least : kNoId;
  }
}

void ScreenIndex::set_cores(std::span<const double> cores, Executor& /*executor*/) {
  cores_ = cores;
  for (std::size_t point = 0; point < cores.size(); ++point) {
    const double scaled = cores[point] * screen_.key_scale() * (1.0 - kRounding);
    scaled_cores_[point] = scaled < 0x1p-120 ? 0.0F : static_cast<float>(scaled);
  }
}

/// One panel of queries against every cell.
class ScreenIndex::PanelScan {
 public:
  PanelScan(const ScreenIndex& index, std::span<const Id> queries, std::size_t first_slot,
            Visitor& visitor)
      : panel_(index.screen_, queries),
        index_(index),
        screen_(index.screen_),
        queries_(queries),
        first_slot_(first_slot),
        visitor_(visitor) {
    limits_.reach.fill(-1.0F);
    limits_.floor.fill(std::numeric_limits<float>::infinity());
    floors_.fill(kInfinity);
    for (std::size_t lane = 0; lane < queries.size(); ++lane) {
      limits_.label[lane] = index.labels_[queries[lane]];
    }
  }

  void run(Executor& executor) {
    for (const auto& stop : panel_.route()) {
      const sketch::Screen::Cell& cell = screen_.cells()[stop.cell];
      first_row_ = index_.row(static_cast<Id>(cell.points.begin));
      for (std::size_t lane = 0; lane < queries_.size(); ++lane) update_reach(lane);
      if (!wants(stop.cell, [&](std::size_t) { return stop.gap; })) continue;
      const auto& gaps = panel_.approach(cell);
      if (!wants(stop.cell, [&](std::size_t lane) { return gaps[lane]; })) continue;
      executor.poll();
      panel_.enter(cell);
      for (std::size_t panel = cell.panels.begin; panel < cell.panels.end; ++panel) sift(panel);
    }
    for (std::size_t lane = 0; lane < queries_.size(); ++lane) {
      const double screened = limits_.floor[lane] / screen_.key_scale() * (1.0 - kRounding);
      visitor_.finish(first_slot_ + lane, std::min(floors_[lane], screened));
    }
  }

 private:
  void update_reach(std::size_t lane) {
    const Reach reach = visitor_.reach(first_slot_ + lane);
    // Hamming bounds are exact and its cells are in row order, so late ties can be left out.
    const bool skip_ties = screen_.has_exact_bounds() && first_row_ > reach.last_row;
    const double scaled =
        reach.weight * screen_.key_scale() * (skip_ties ? 1.0 - kRounding : 1.0 + kRounding);
    limits_.reach[lane] =
        static_cast<float>(std::min<double>(scaled, std::numeric_limits<float>::max()));
  }

  /// Whether some query reaches a cell at the given gaps. If none does, they become floors.
  template <class Gap>
  bool wants(std::size_t cell, const Gap& gap) {
    bool wanted = false;
    for (std::size_t lane = 0; lane < queries_.size(); ++lane) {
      limits_.least[lane] = limits_.label[lane] == index_.cell_labels_[cell]
                                ? std::numeric_limits<float>::infinity()
                                : std::max(gap(lane), index_.scaled_cores_[queries_[lane]]);
      wanted |= limits_.least[lane] <= limits_.reach[lane];
    }
    for (std::size_t lane = 0; !wanted && lane < queries_.size(); ++lane) {
      limits_.floor[lane] = std::min(limits_.floor[lane], limits_.least[lane]);
    }
    return wanted;
  }

  void sift(std::size_t panel) {
    const auto first = static_cast<Id>(screen_.panels()[panel].begin);
    const std::span survivors(survivors_.data(),
                              kernels::sift(panel_.tile(panel), limits_, &index_.labels_[first],
                                            &index_.scaled_cores_[first], survivors_.data()));
    // With many survivors, the likeliest go first, so that the reaches fall before the rest.
    if (survivors.size() > 4 * kPanel) try_likeliest_first(survivors);
    for (const auto [lane, offset, bound] : survivors) check(lane, first + offset, bound);
  }

  static void try_likeliest_first(std::span<kernels::Survivor> survivors) {
    std::array<float, kPanel> least{};
    least.fill(std::numeric_limits<float>::infinity());
    for (const auto& pair : survivors) least[pair.lane] = std::min(least[pair.lane], pair.bound);
    std::partition(survivors.begin(), survivors.end(),
                   [&](const auto& pair) { return pair.bound == least[pair.lane]; });
  }

  void check(std::size_t lane, Id point, float bound) {
    const Id query = queries_[lane];
    if (bound <= limits_.reach[lane] && screen_.is_projected()) {
      bound = std::max(bound, screen_.refined_bound(query, point));
    }
    if (bound > limits_.reach[lane]) {
      limits_.floor[lane] = std::min(limits_.floor[lane], bound);
      return;
    }
    const double key = index_.key(query, point);
    const auto& cores = index_.cores_;
    floors_[lane] =
        std::min(floors_[lane], cores.empty() ? key : std::max({key, cores[query], cores[point]}));
    visitor_.visit(first_slot_ + lane, point, key);
    update_reach(lane);
  }

  kernels::QueryLimits limits_{};
  sketch::QueryPanel panel_;
  std::array<double, kPanel> floors_{};  ///< Of the pairs with exact keys.
  Buffer<kernels::Survivor> survivors_{kPanel * kPanel};
  const ScreenIndex& index_;
  const sketch::Screen& screen_;
  std::span<const Id> queries_;
  std::size_t first_slot_;
  Visitor& visitor_;
  Id first_row_ = 0;
};

void ScreenIndex::scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                             Executor& executor) const {
  PanelScan(*this, queries, first_slot, visitor).run(executor);
}

}  // namespace lowdist::neighbors
