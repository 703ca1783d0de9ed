// Neighbour lists from the screen: seeds from the nearest cells, and then a scan within their
// reach.
#include <algorithm>
#include <limits>
#include <thread>

#include "kernels/shortlist.h"
#include "neighbors/nearest_heaps.h"
#include "neighbors/screen_index.h"
#include "sketch/query_panel.h"

namespace lowdist::neighbors {
namespace {

using kernels::kPanel;
using sketch::Range;

constexpr float kFar = std::numeric_limits<float>::infinity();

/// The lists of some queries while they are being found. Slots count from the first query.
class Lists {
 public:
  Lists(const ScreenIndex& index, Range queries, const ListRequest& request)
      : index_(index),
        request_(request),
        first_(static_cast<Id>(queries.begin)),
        seed_length_(request.length <= kMaxShortlist ? request.length : 0),
        seeds_(queries.size() * seed_length_),
        heaps_(index, queries.size(), request.length) {}

  NearestHeaps& heaps() { return heaps_; }

  /// Takes the best-looking points of the nearest cells. The last of them caps the scan.
  void seed(Range panel) {
    const std::vector<Id> queries = sketch::points_of(panel);
    const std::vector<Id> picks = seed_length_ > 0 ? pick_seeds(queries) : std::vector<Id>();
    for (std::size_t lane = 0; lane < queries.size(); ++lane) {
      const std::span<Neighbor> seeds = seeds_of(queries[lane]);
      for (std::size_t rank = 0; rank < seeds.size(); ++rank) {
        const Id point = picks[lane * seed_length_ + rank];
        seeds[rank] = point == kNoId
                          ? Neighbor{kInfinity, kNoId, kNoId}
                          : Neighbor{index_.key(queries[lane], point), point, index_.row(point)};
      }
      std::sort(seeds.begin(), seeds.end());
      Reach cap = seeds.empty() ? Reach{} : Reach{seeds.back().key, seeds.back().row};
      if (request_.slack > 1.0) cap = {cap.weight / request_.slack};
      heaps_.start(queries[lane] - first_, cap);
    }
  }

  /// The key of a pair if it is among a short list of seeds, and else a negative number.
  double seeded_key(Id query, Id point) {
    if (seed_length_ > 16) return -1.0;
    for (const Neighbor& seed : seeds_of(query)) {
      if (seed.point == point) return seed.key;
    }
    return -1.0;
  }

  void deliver(Range queries, const ListSink& sink) {
    std::vector<Neighbor> merged;
    for (auto query = static_cast<Id>(queries.begin); query < queries.end; ++query) {
      const std::span<const Neighbor> found = heaps_.sorted(query - first_);
      const double floor = heaps_.reach(query - first_).weight;
      if (request_.slack == 1.0) {
        sink({query, found, found.size(), floor});
        continue;
      }
      // The scan has covered only part of the seeds' reach, and seeds fill the rest of the list.
      const std::span<const Neighbor> seeds = seeds_of(query);
      merged.clear();
      std::set_union(found.begin(), found.end(), seeds.begin(),
                     std::ranges::find(seeds, kNoId, &Neighbor::point), std::back_inserter(merged));
      merged.resize(std::min(merged.size(), request_.length));
      sink({query, merged, 0, floor});
    }
  }

 private:
  std::span<Neighbor> seeds_of(Id query) {
    return seeds_.slice((query - first_) * seed_length_, seed_length_);
  }

  [[nodiscard]] std::vector<Id> pick_seeds(std::span<const Id> queries) const {
    const sketch::Screen& screen = index_.screen();
    // With slack, seeds make up most of each list, and they should join the cells together.
    const std::size_t wanted =
        std::max<std::size_t>(request_.slack > 1.0 ? 2048 : 512, 8 * seed_length_);
    sketch::QueryPanel panel(screen, queries);
    std::vector<std::size_t> cells;
    std::size_t panel_count = 0;
    for (const auto& stop : panel.route()) {
      if (panel_count * kPanel >= wanted) break;
      cells.push_back(stop.cell);
      panel_count += screen.cells()[stop.cell].panels.size();
    }

    Buffer<float> bounds(panel_count * kPanel * kPanel, kFar);
    std::vector<std::size_t> firsts;
    for (const std::size_t index : cells) {
      const sketch::Screen::Cell& cell = screen.cells()[index];
      panel.approach(cell);
      panel.enter(cell, kernels::Role::estimate);
      for (std::size_t other = cell.panels.begin; other < cell.panels.end; ++other) {
        float* tile = &bounds[firsts.size() * kPanel * kPanel];
        kernels::tile_bounds(panel.tile(other), tile);
        firsts.push_back(screen.panels()[other].begin);
        for (std::size_t lane = 0; firsts.back() == queries[0] && lane < queries.size(); ++lane) {
          tile[lane * kPanel + lane] = kFar;
        }
      }
    }
    std::vector<Id> picks(kPanel * seed_length_);
    kernels::pick_least(bounds.data(), panel_count * kPanel, seed_length_, picks.data());
    for (Id& pick : picks) {
      if (pick != kNoId) pick = static_cast<Id>(firsts[pick / kPanel] + pick % kPanel);
    }
    return picks;
  }

  const ScreenIndex& index_;
  const ListRequest& request_;
  Id first_;
  std::size_t seed_length_;
  Buffer<Neighbor> seeds_;
  NearestHeaps heaps_;
};

/// Looks at each pair of members once, and offers it to the lists of both.
class PairScan {
 public:
  PairScan(const ScreenIndex& index, Lists& lists)
      : index_(index),
        screen_(index.screen()),
        lists_(lists),
        reaches_(index.members()),
        last_rows_(index.members()),
        locks_(index.members(), false) {
    for (Id point = 0; point < index.members(); ++point) publish_reach(point);
    for (const auto& cell : screen_.cells()) {
      cell_reaches_.push_back(
          std::ranges::max(reaches_.slice(cell.points.begin, cell.points.size())));
    }
  }

  /// Pairs a panel with itself and with every later one.
  void run(std::size_t own_panel, Executor& executor) {
    const Range own = screen_.panels()[own_panel];
    const auto& cells = screen_.cells();
    const auto own_cell =
        std::ranges::find_if(cells, [&](auto& cell) { return cell.panels.end > own_panel; });
    sketch::QueryPanel panel(screen_, sketch::points_of(own));
    kernels::QueryLimits limits{};
    kernels::PerLane<float> point_reaches{};
    Buffer<kernels::Survivor> survivors(kPanel * kPanel);

    for (const auto& stop : panel.route(static_cast<std::size_t>(own_cell - cells.begin()))) {
      const sketch::Screen::Cell& cell = cells[stop.cell];
      const float cell_reach = cell_reaches_[stop.cell];
      if (stop.gap > std::max(cell_reach, cell_reaches_[own_cell - cells.begin()])) continue;
      load_reaches(own, cell.points, limits.reach);
      limits.least = panel.approach(cell);
      bool wanted = false;
      for (std::size_t lane = 0; lane < own.size(); ++lane) {
        wanted |= limits.least[lane] <= std::max(limits.reach[lane], cell_reach);
      }
      if (!wanted) continue;
      executor.poll();
      panel.enter(cell);
      for (auto other = std::max(cell.panels.begin, own_panel); other < cell.panels.end; ++other) {
        const Range points = screen_.panels()[other];
        load_reaches(points, own, point_reaches);
        const std::size_t count = kernels::sift_both_ways(panel.tile(other), limits,
                                                          point_reaches.data(), survivors.data());
        check(survivors.slice(0, count), own, points);
      }
    }
  }

 private:
  /// The reaches of `points` towards the rows of `others`.
  void load_reaches(Range points, Range others, kernels::PerLane<float>& out) const {
    if (screen_.shape().norm != Norm::hamming) {
      const float* reaches = &reaches_[points.begin];
      for (std::size_t lane = 0; lane < points.size(); ++lane)
        out[lane] = load_shared(reaches[lane]);
      return;
    }
    const Id first_row = index_.row(static_cast<Id>(others.begin));
    for (std::size_t point = points.begin; point < points.end; ++point) {
      // Reading the reach first pairs it with a last row that is as new or newer. A newer one comes
      // with a reach that is no larger, which stays within this one even if ties are left out.
      const float reach =
          std::atomic_ref(const_cast<float&>(reaches_[point])).load(std::memory_order_acquire);
      out[point - points.begin] =
          index_.without_late_ties(reach, load_shared(last_rows_[point]), first_row);
    }
  }

  void publish_reach(Id point) {
    const Reach reach = lists_.heaps().reach(point);
    store_shared(last_rows_[point], reach.last_row);
    std::atomic_ref(reaches_[point])
        .store(index_.scaled_reach(reach.weight), std::memory_order_release);
  }

  void check(std::span<const kernels::Survivor> survivors, Range queries, Range points) {
    if (screen_.is_projected()) {
      std::size_t last = kPanel;
      for (const auto& pair : survivors) {
        if (std::exchange(last, pair.point) == pair.point) continue;
        screen_.prefetch_refined(static_cast<Id>(points.begin + pair.point));
      }
    }
    for (const auto [lane, offset, bound] : survivors) {
      const auto query = static_cast<Id>(queries.begin + lane);
      const auto point = static_cast<Id>(points.begin + offset);
      const float reach = std::max(load_shared(reaches_[query]), load_shared(reaches_[point]));
      if (point <= query || bound > reach) continue;
      if (screen_.is_projected() && screen_.refined_bound(query, point) > reach) continue;
      double key = std::max(lists_.seeded_key(query, point), lists_.seeded_key(point, query));
      if (key < 0.0) key = index_.key(query, point);
      offer(query, point, key);
      offer(point, query, key);
    }
  }

  void offer(Id owner, Id point, double key) {
    if (key * screen_.key_scale() > load_shared(reaches_[owner]) + 0x1p-140) return;
    const std::atomic_ref lock(locks_[owner]);
    while (lock.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    lists_.heaps().visit(owner, point, key);
    publish_reach(owner);
    lock.store(false, std::memory_order_release);
  }

  const ScreenIndex& index_;
  const sketch::Screen& screen_;
  Lists& lists_;
  Buffer<float> reaches_;
  Buffer<Id> last_rows_;
  Buffer<bool> locks_;
  std::vector<float> cell_reaches_;  ///< The largest at the start.
};

}  // namespace

void ScreenIndex::nearest(const ListRequest& request, const ListSink& sink, Executor& executor) {
  const std::span all(screen_.panels());
  const std::span panels =
      request.guests ? all.subspan(screen_.member_panels()) : all.first(screen_.member_panels());
  const auto for_panels = [&](double share, const auto& function) {
    executor.for_tracked_blocks(panels.size(), 1, share,
                                [&](std::size_t panel, std::size_t) { function(panel); });
  };

  // Using each pair for both of its ends halves the work, but keeps every list in memory at once.
  if (!request.guests && request.length <= kMaxShortlist &&
      2 * members() * request.length * sizeof(Neighbor) <= memory_) {
    Lists lists(*this, {0, members()}, request);
    for_panels(0.05, [&](std::size_t panel) { lists.seed(panels[panel]); });
    PairScan pairs(*this, lists);
    for_panels(0.95, [&](std::size_t panel) { pairs.run(panel, executor); });
    for_panels(0.0, [&](std::size_t panel) { lists.deliver(panels[panel], sink); });
    return;
  }
  for_panels(1.0, [&](std::size_t panel) {
    Lists lists(*this, panels[panel], request);
    lists.seed(panels[panel]);
    scan_panel(sketch::points_of(panels[panel]), 0, lists.heaps(), executor);
    lists.deliver(panels[panel], sink);
  });
}

}  // namespace lowdist::neighbors
