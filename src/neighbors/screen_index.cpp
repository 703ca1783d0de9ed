#include "neighbors/screen_index.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "kernels/distance.h"
#include "sketch/query_panel.h"

namespace lowdist::neighbors {
namespace {

using kernels::kPanel;

static_assert(kScanBatch <= kPanel);

constexpr double kRounding = sketch::Screen::kRounding;

/// Infinity marks the pairs to skip, and the keys of clamped rows can be past float's range.
float to_finite_float(double value) {
  return static_cast<float>(std::min<double>(value, std::numeric_limits<float>::max()));
}

}  // namespace

ScreenIndex::ScreenIndex(sketch::Screen screen, std::size_t memory)
    : memory_(memory), screen_(std::move(screen)) {
  rows_ = screen_.member_rows();
  guest_rows_ = screen_.guest_rows();
  labels_ = own_labels_ = SharedArray(sketch::points_of({0, members()}));
  cell_labels_ = SharedArray(std::vector(screen_.cells().size(), kNoId));
  scaled_cores_ = SharedArray(Buffer(members(), 0.0F));
}

std::unique_ptr<Index> ScreenIndex::with_guests(const Rows& guests, Executor& executor) const {
  auto copy = std::make_unique<ScreenIndex>(*this);
  copy->screen_.admit(guests, executor);
  copy->guest_rows_ = copy->screen_.guest_rows();
  return copy;
}

double ScreenIndex::key(Id first, Id second) const {
  return kernels::row_key(screen_.shape().norm, screen_.source(first), row(first),
                          screen_.source(second), row(second));
}

void ScreenIndex::keys(Id point, std::span<const Id> member_rows, double* out) const {
  kernels::row_keys(screen_.shape().norm, screen_.source(point), row(point), screen_.source(0),
                    member_rows, out);
}

void ScreenIndex::prefetch_row(Id member) const { screen_.source(0).prefetch(rows_[member]); }

void ScreenIndex::set_labels(std::span<const Id> labels, Executor& /*executor*/) {
  labels_ = labels;
  std::vector<Id> cell_labels;
  for (const sketch::Screen::Cell& cell : screen_.cells()) {
    const auto [least, most] =
        std::ranges::minmax(labels.subspan(cell.points.begin, cell.points.size()));
    cell_labels.push_back(least == most ? least : kNoId);
  }
  cell_labels_ = SharedArray(std::move(cell_labels));
}

void ScreenIndex::set_cores(std::span<const double> cores, Executor& /*executor*/) {
  cores_ = cores;
  Buffer<float> scaled_cores(std::max(cores.size(), members()), 0.0F);
  for (std::size_t point = 0; point < cores.size(); ++point) {
    const double scaled = cores[point] * screen_.key_scale() * (1.0 - kRounding);
    scaled_cores[point] = scaled < 0x1p-120 ? 0.0F : to_finite_float(scaled);
  }
  scaled_cores_ = SharedArray(std::move(scaled_cores));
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
      limits_.label[lane] = index.label(queries[lane]);
    }
  }

  void run(Executor& executor) {
    const auto first_cell = std::ranges::upper_bound(screen_.cells(), visitor_.first_member(), {},
                                                     [](auto& cell) { return cell.points.end; });
    for (const auto& stop :
         panel_.route(static_cast<std::size_t>(first_cell - screen_.cells().begin()))) {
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
  struct Pending {
    Id point;
    float bound;
  };

  void update_reach(std::size_t lane) {
    const Reach reach = visitor_.reach(first_slot_ + lane);
    // With exact bounds the cells are in row order, so late ties can be left out.
    const bool skip_ties =
        screen_.has_exact_bounds() && index_.cores_.empty() && first_row_ > reach.last_row;
    const double scaled =
        reach.weight * screen_.key_scale() * (skip_ties ? 1.0 - kRounding : 1.0 + kRounding);
    limits_.reach[lane] = to_finite_float(scaled);
  }

  /// Whether some query reaches a cell at the given gaps. If none does, they become floors.
  template <class Gap>
  bool wants(std::size_t cell, const Gap& gap) {
    bool wanted = false;
    for (std::size_t lane = 0; lane < queries_.size(); ++lane) {
      limits_.least[lane] = limits_.label[lane] == index_.cell_labels_[cell]
                                ? std::numeric_limits<float>::infinity()
                                : std::max(gap(lane), index_.scaled_core(queries_[lane]));
      wanted |= limits_.least[lane] <= limits_.reach[lane];
    }
    for (std::size_t lane = 0; !wanted && lane < queries_.size(); ++lane) {
      limits_.floor[lane] = std::min(limits_.floor[lane], limits_.least[lane]);
    }
    return wanted;
  }

  void sift(std::size_t panel) {
    if (screen_.panels()[panel].end <= visitor_.first_member()) return;
    const auto first = static_cast<Id>(screen_.panels()[panel].begin);
    const std::span survivors(survivors_.data(),
                              kernels::sift(panel_.tile(panel), limits_, &index_.labels_[first],
                                            &index_.scaled_cores_[first], survivors_.data()));
    std::uint64_t lanes = 0;
    for (const auto [lane, offset, bound] : survivors) {
      lanes |= std::uint64_t{1} << lane;
      by_lane_[lane * kPanel + counts_[lane]++] = {first + offset, bound};
    }
    for (; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      const std::span<Pending> pending =
          by_lane_.slice(lane * kPanel, std::exchange(counts_[lane], 0));
      // The likeliest goes first, so that the reach falls before the rest are tried.
      std::swap(pending[0], *std::ranges::min_element(pending, {}, &Pending::bound));
      check(lane, pending.first(1));
      check(lane, pending.subspan(1));
    }
  }

  /// Where the bounds rule nothing out, this is a blocked scan of exact keys.
  void check(std::size_t lane, std::span<const Pending> pending) {
    const Id query = queries_[lane];
    Id points[kPanel];
    Id rows[kPanel];
    std::size_t count = 0;
    for (auto [point, bound] : pending) {
      if (bound <= limits_.reach[lane] && screen_.is_projected()) {
        bound = std::max(bound, screen_.refined_bound(query, point));
      }
      if (bound > limits_.reach[lane]) {
        limits_.floor[lane] = std::min(limits_.floor[lane], bound);
      } else {
        points[count] = point;
        rows[count++] = index_.row(point);
      }
    }
    if (count == 0) return;
    double keys[kPanel];
    index_.keys(query, {rows, count}, keys);

    Reach reach = visitor_.reach(first_slot_ + lane);
    double floor = floors_[lane];
    for (std::size_t index = 0; index < count; ++index) {
      const double key = keys[index];
      const double weight = weight_of(key, index_.cores_, query, points[index]);
      floor = std::min(floor, weight);
      if (!reach.admits(weight, key, rows[index])) continue;
      visitor_.visit(first_slot_ + lane, points[index], key);
      reach = visitor_.reach(first_slot_ + lane);
    }
    floors_[lane] = floor;
    update_reach(lane);
  }

  kernels::QueryLimits limits_{};
  sketch::QueryPanel panel_;
  std::array<double, kPanel> floors_{};  ///< Of the pairs with exact keys.
  Buffer<kernels::Survivor> survivors_{kPanel * kPanel};
  Buffer<Pending> by_lane_{kPanel * kPanel};
  std::array<std::size_t, kPanel> counts_{};
  const ScreenIndex& index_;
  const sketch::Screen& screen_;
  std::span<const Id> queries_;
  std::size_t first_slot_;
  Visitor& visitor_;
  Id first_row_ = 0;
};

void ScreenIndex::scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                             Executor& executor) const {
  const bool plain = labels_.data() == own_labels_.data() && cores_.empty();
  if (screen_.is_routed() && plain && visitor.first_member() == 0) {
    return scan_routed(queries, first_slot, visitor, executor);
  }
  PanelScan(*this, queries, first_slot, visitor).run(executor);
}

}  // namespace lowdist::neighbors
