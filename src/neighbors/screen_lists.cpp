// Shortlists from the screen. They rank pairs by their lower bounds alone, so the scan computes no
// exact key, and the last bound in a list is a floor for every pair outside it.
#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/shortlist.h"
#include "neighbors/list_prover.h"
#include "neighbors/panel_lists.h"
#include "neighbors/screen_index.h"
#include "sketch/query_panel.h"

namespace lowdist::neighbors {
namespace {

using kernels::kPanel;
using kernels::PerLane;
using kernels::Survivor;
using sketch::Range;
using sketch::Screen;
using Stop = sketch::QueryPanel::Stop;

/// With slack, a pair ranks by the larger of its refined bound and its first bound times the slack.
/// That is a bound on its key times the slack, and it does not depend on the order of the scan.
class Shortlister {
 public:
  Shortlister(const ScreenIndex& index, std::size_t length, double slack, Executor& executor)
      : index_(index),
        screen_(index.screen()),
        length_(length),
        slack_(screen_.is_projected() ? static_cast<float>(slack) : 1.0F),
        executor_(executor) {}

  /// Caps each list by the best-looking points of the nearest cells.
  void seed(Range own, PanelLists& lists) const {
    const std::vector<Id> queries = sketch::points_of(own);
    sketch::QueryPanel panel(screen_, queries);
    std::vector<const Screen::Cell*> cells;
    std::size_t rows = 0;
    for (const auto& stop : panel.route()) {
      if (rows >= std::max<std::size_t>(384, 8 * length_)) break;
      cells.push_back(&screen_.cells()[stop.cell]);
      rows += cells.back()->panels.size() * kPanel;
    }

    Buffer<float> bounds(rows * kPanel, kFar);
    std::vector<std::size_t> firsts;
    for (const Screen::Cell* cell : cells) {
      panel.approach(*cell);
      panel.enter(*cell);
      for (std::size_t other = cell->panels.begin; other < cell->panels.end; ++other) {
        float* tile = &bounds[firsts.size() * kPanel * kPanel];
        kernels::tile_bounds(panel.tile(other), tile);
        firsts.push_back(screen_.panels()[other].begin);
        for (std::size_t lane = 0; firsts.back() == own.begin && lane < own.size(); ++lane) {
          tile[lane * kPanel + lane] = kFar;
        }
      }
    }
    std::vector<Id> picks(kPanel * length_);
    kernels::pick_least(bounds.data(), rows, length_, picks.data());

    PerLane<float> caps{};
    for (std::size_t index = 0; index < own.size() * length_; ++index) {
      const std::size_t lane = index / length_;
      const Id pick = picks[index];
      const float bound =
          pick == kNoId
              ? kFarthest
              : rank(queries[lane], static_cast<Id>(firsts[pick / kPanel] + pick % kPanel),
                     bounds[pick * kPanel + lane]);
      caps[lane] = std::max(caps[lane], bound);
    }
    lists.start(length_, caps);
  }

  /// Scans a panel against all members, for its own lists alone.
  void scan(Range own, PanelLists& lists) const {
    PanelScan scan(*this, own, lists);
    const PerLane<float> no_reaches{};
    for (const auto& stop : scan.route(0)) {
      if (!scan.approach(stop, 0.0F)) continue;
      const Range others = screen_.cells()[stop.cell].panels;
      for (std::size_t other = others.begin; other < others.end; ++other) {
        scan.sift(other, no_reaches, false);
      }
    }
  }

  /// Scans a panel against itself and the later ones, and offers each pair to both of its ends.
  void scan_both_ways(std::size_t panel, std::span<PanelLists> all) const {
    const Range own = screen_.panels()[panel];
    PanelScan scan(*this, own, all[panel]);
    PerLane<float> point_reaches{};
    for (const auto& stop : scan.route(panel)) {
      if (!scan.approach(stop, cell_reaches_[stop.cell])) continue;
      const Range others = screen_.cells()[stop.cell].panels;
      for (std::size_t other = std::max(others.begin, panel); other < others.end; ++other) {
        load_reaches(all[other], own.begin, point_reaches);
        if (!scan.may_meet(point_reaches)) continue;
        const std::span<Survivor> found = scan.sift(other, point_reaches, true);
        if (found.empty()) continue;
        all[other].offer(found, [&](const Survivor& pair) {
          return std::pair(pair.point, static_cast<Id>(own.begin + pair.lane));
        });
      }
    }
  }

  /// Notes the largest reach in each cell, once `all` is seeded.
  void note_reaches(std::span<PanelLists> all) {
    PerLane<float> reaches{};
    for (const Screen::Cell& cell : screen_.cells()) {
      cell_reaches_.push_back(0.0F);
      for (PanelLists& lists : all.subspan(cell.panels.begin, cell.panels.size())) {
        load_reaches(lists, 0, reaches);
        cell_reaches_.back() = std::max(cell_reaches_.back(), std::ranges::max(reaches));
      }
    }
  }

  void submit(Range own, PanelLists& lists, ListProver& prover) const {
    std::vector<Neighbor> neighbors;
    std::vector<Id> rows;
    std::vector<double> keys(length_);
    for (std::size_t lane = 0; lane < own.size(); ++lane) {
      const auto query = static_cast<Id>(own.begin + lane);
      neighbors.clear();
      rows.clear();
      for (const PanelLists::Entry entry : lists.finish(lane)) {
        const Id point = PanelLists::point_of(entry);
        neighbors.push_back({0.0, point, index_.row(point)});
        rows.push_back(index_.row(point));
        index_.prefetch_row(point);
      }
      index_.keys(query, rows, keys.data());
      for (std::size_t rank = 0; rank < rows.size(); ++rank) neighbors[rank].key = keys[rank];

      const Id last_point = PanelLists::point_of(lists.last(lane));
      const double floor = PanelLists::bound_of(lists.last(lane)) / screen_.key_scale();
      prover.submit(query, neighbors,
                    screen_.has_exact_bounds()
                        ? Reach{floor, last_point == kNoId ? kNoId : index_.row(last_point)}
                        : floor_under(floor / slack_ * (1.0 - Screen::kRounding)));
    }
  }

 private:
  /// One panel's way through the cells, on which it fills its lists.
  class PanelScan {
   public:
    PanelScan(const Shortlister& lister, Range own, PanelLists& lists)
        : lister_(lister),
          screen_(lister.screen_),
          own_(own),
          lists_(lists),
          panel_(screen_, sketch::points_of(own)) {
      limits_.least.fill(kFar);
      lister_.load_reaches(lists_, 0, limits_.reach);
      first_reach_ = std::ranges::max(limits_.reach);
    }

    /// The cells with a panel from `first_panel` on, the nearest first.
    [[nodiscard]] std::vector<Stop> route(std::size_t first_panel) {
      const auto& cells = screen_.cells();
      const auto first =
          std::ranges::find_if(cells, [&](auto& cell) { return cell.panels.end > first_panel; });
      return panel_.route(static_cast<std::size_t>(first - cells.begin()));
    }

    /// Whether a query may reach into the cell, or a point of it with `cell_reach` may reach back.
    bool approach(const Stop& stop, float cell_reach) {
      if (stop.gap > std::max(first_reach_, cell_reach)) return false;
      cell_ = &screen_.cells()[stop.cell];
      lister_.load_reaches(lists_, cell_->points.begin, limits_.reach);
      const PerLane<float>& gaps = panel_.approach(*cell_);
      float nearest = kFar;
      bool wanted = false;
      for (std::size_t lane = 0; lane < own_.size(); ++lane) {
        limits_.least[lane] = std::max(gaps[lane], stop.gap);
        nearest = std::min(nearest, limits_.least[lane]);
        wanted |= limits_.least[lane] <= limits_.reach[lane];
      }
      nearest_ = nearest;
      wanted_ = wanted;
      entered_ = false;
      return wanted || nearest <= cell_reach;
    }

    /// The same for one of the cell's panels.
    [[nodiscard]] bool may_meet(const PerLane<float>& point_reaches) const {
      return wanted_ || nearest_ <= std::ranges::max(point_reaches);
    }

    /// Offers the pairs with one of the cell's panels to the lists, and returns them.
    std::span<Survivor> sift(std::size_t other, const PerLane<float>& point_reaches,
                             bool both_ends) {
      if (!std::exchange(entered_, true)) {
        lister_.executor_.poll();
        panel_.enter(*cell_);
      }
      const Range points = screen_.panels()[other];
      std::span<Survivor> found =
          survivors_.slice(0, kernels::sift_both_ways(panel_.tile(other), limits_,
                                                      point_reaches.data(), survivors_.data()));
      if (points.begin == own_.begin) found = without_repeats(found, both_ends);
      if (found.empty()) return found;
      if (screen_.is_projected()) lister_.refine(found, own_, points);
      lists_.offer(found, [&](const Survivor& pair) {
        return std::pair(pair.lane, static_cast<Id>(points.begin + pair.point));
      });
      lister_.load_reaches(lists_, cell_->points.begin, limits_.reach);
      return found;
    }

   private:
    const Shortlister& lister_;
    const Screen& screen_;
    Range own_;
    PanelLists& lists_;
    sketch::QueryPanel panel_;
    kernels::QueryLimits limits_{};
    Buffer<Survivor> survivors_{kPanel * kPanel};
    float first_reach_ = 0.0F;
    const Screen::Cell* cell_ = nullptr;
    float nearest_ = kFar;
    bool wanted_ = false;
    bool entered_ = false;
  };

  [[nodiscard]] float rank(Id query, Id point, float bound) const {
    if (!screen_.is_projected()) return bound;
    return std::min(std::max(bound * slack_, screen_.refined_bound(query, point)), kFarthest);
  }

  /// In terms of the first bound.
  void load_reaches(PanelLists& lists, std::size_t first_point, PerLane<float>& reaches) const {
    lists.load_reaches(static_cast<Id>(first_point), reaches);
    if (slack_ == 1.0F) return;
    for (float& reach : reaches) reach = reach / slack_ * (1.0F + 0x1p-21F);
  }

  /// Drops each point's pair with itself, and if pairs serve both ends, the second of each.
  static std::span<Survivor> without_repeats(std::span<Survivor> pairs, bool both_ends) {
    const auto rest = std::remove_if(pairs.begin(), pairs.end(), [&](const Survivor& pair) {
      return pair.point == pair.lane || (both_ends && pair.point < pair.lane);
    });
    return {pairs.begin(), rest};
  }

  void refine(std::span<Survivor> pairs, Range queries, Range points) const {
    std::uint64_t fetched = 0;
    for (const Survivor& pair : pairs) {
      if ((fetched >> pair.point & 1) == 0)
        screen_.prefetch_refined(static_cast<Id>(points.begin + pair.point));
      fetched |= std::uint64_t{1} << pair.point;
    }
    for (Survivor& pair : pairs) {
      pair.bound = rank(static_cast<Id>(queries.begin + pair.lane),
                        static_cast<Id>(points.begin + pair.point), pair.bound);
    }
  }

  const ScreenIndex& index_;
  const Screen& screen_;
  std::size_t length_;
  float slack_;
  Executor& executor_;
  std::vector<float> cell_reaches_;
};

}  // namespace

bool ScreenIndex::shortlist(const ListRequest& request, ListProver& prover,
                            Executor& executor) const {
  if (request.guests && screen_.is_routed()) return false;  // Its scan is quicker.
  // About twice as many points have bounds below a key as have keys below it.
  const std::size_t length = screen_.has_exact_bounds()
                                 ? request.length
                                 : std::max(request.length, 2 * request.proven + 6);
  if (length > kMaxShortlist) return false;
  Shortlister lister(*this, length, request.slack, executor);
  const SharedArray<Range>& panels = request.guests ? screen_.guest_panels() : screen_.panels();
  const std::size_t count = panels.size();
  const auto for_panels = [&](double share, const auto& function) {
    executor.for_tracked_blocks(count, 1, share,
                                [&](std::size_t panel, std::size_t) { function(panel); });
  };

  // Using each pair for both of its ends halves the work, but keeps every list in memory at once.
  if (request.guests || count * PanelLists::bytes(length) > memory_) {
    for_panels(1.0, [&](std::size_t panel) {
      PanelLists lists;
      lister.seed(panels[panel], lists);
      lister.scan(panels[panel], lists);
      lister.submit(panels[panel], lists, prover);
    });
    return true;
  }
  std::vector<PanelLists> all(count);
  for_panels(0.05, [&](std::size_t panel) { lister.seed(panels[panel], all[panel]); });
  lister.note_reaches(all);
  for_panels(0.9, [&](std::size_t panel) { lister.scan_both_ways(panel, all); });
  for_panels(0.05, [&](std::size_t panel) { lister.submit(panels[panel], all[panel], prover); });
  return true;
}

}  // namespace lowdist::neighbors
