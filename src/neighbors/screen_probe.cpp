// Approximate lists from the screen. Each query picks its own cells, and each cell is then scanned
// once for all the queries of a block that picked it.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/sort.h"
#include "neighbors/screen_index.h"

namespace lowdist::neighbors {
namespace {

using kernels::Entrant;
using kernels::kPanel;
using kernels::Pile;
using kernels::Prober;

constexpr float kFarthest = std::numeric_limits<float>::max();
constexpr std::size_t kMostQueries = 512;
/// The most workspace that a block can need, in bytes, unless one query needs more.
constexpr std::size_t kBlockBytes = std::size_t{16} << 20;
/// Rounding errors point every way, so about this many times 1 / sqrt(dims) of one changes a
/// length.
constexpr double kLikelyError = 2.0;

class BlockProbe {
 public:
  BlockProbe(const ScreenIndex& index, const ProbeRequest& request, std::span<const Id> queries,
             Executor& executor)
      : index_(index),
        screen_(index.screen()),
        router_(screen_.router()),
        request_(request),
        queries_(queries),
        executor_(executor),
        room_(kernels::pile_room(request.effort.checks)),
        coordinates_(queries.size() * router_.stride()),
        cell_keys_(queries.size() * router_.width()),
        nearest_keys_(queries.size()),
        pile_keys_((queries.size() + 1) * room_),
        pile_points_((queries.size() + 1) * room_),
        probers_(queries.size()),
        codes_(kernels::kMostEntrants * router_.stride()) {
    for (std::size_t slot = 0; slot < queries.size(); ++slot) {
      const Id query = queries[slot];
      float* coordinates = &coordinates_[slot * router_.stride()];
      const Id own = request.left_out.empty() ? query : request.left_out[index.row(query)];
      probers_[slot] = {coordinates, screen_.load_for_router(query, coordinates), own, pile(slot)};
    }
    router_.keys(coordinates_.data(), queries.size(), cell_keys_.data());
  }

  static std::size_t bytes_per_query(const sketch::Router& router, Effort effort) {
    return 4 * (router.stride() + 4 * router.width() + 2 * kernels::pile_room(effort.checks));
  }

  /// Returns how many pairs it scanned.
  std::size_t run(const ListSink& sink) {
    for (Id slot = 0; slot < queries_.size(); ++slot) pick_nearest_cells(slot);
    scan_picked();
    Buffer<Id> cells(router_.width());
    for (Id slot = 0; slot < queries_.size(); ++slot) pick_rival_cells(slot, cells.data());
    scan_picked();

    for (Prober& prober : probers_) kernels::keep_least(prober.pile, request_.effort.checks);
    for (std::size_t slot = 0; slot < queries_.size(); ++slot) {
      executor_.poll();
      if (slot + 1 < queries_.size()) prefetch(probers_[slot + 1].pile);
      sink({queries_[slot], check(queries_[slot], probers_[slot].pile), 0, 0.0});
    }
    return scanned_;
  }

 private:
  struct Pick {
    Id cell;
    Entrant entrant;
  };

  Pile pile(std::size_t slot) {
    return {&pile_keys_[slot * room_], &pile_points_[slot * room_], 0, kFarthest};
  }
  float* cell_keys(std::size_t slot) { return &cell_keys_[slot * router_.width()]; }

  /// Takes enough cells for the last key of a list to mean something.
  void pick_nearest_cells(Id slot) {
    float* keys = cell_keys(slot);
    const std::size_t wanted = std::min(2 * request_.length + 16, index_.members());
    for (std::size_t points = 0; points < wanted;) {
      const auto cell = static_cast<Id>(kernels::least_key(keys, router_.width()));
      if (points == 0) nearest_keys_[slot] = keys[cell];
      picks_.push_back({cell, {slot, keys[cell]}});
      keys[cell] = std::numeric_limits<float>::infinity();
      points += screen_.cells()[cell].points.size();
    }
  }

  void pick_rival_cells(Id slot, Id* cells) {
    Pile& found = probers_[slot].pile;
    kernels::keep_least(found, request_.effort.checks);
    Pile list = pile(queries_.size());
    list.size = found.size;
    std::copy_n(found.keys, found.size, list.keys);
    std::copy_n(found.points, found.size, list.points);
    kernels::keep_least(list, request_.length);

    const double reach = nearest_keys_[slot] + request_.effort.width * list.limit;
    const float* keys = cell_keys(slot);
    const std::size_t count = kernels::keys_within(
        keys, router_.width(), static_cast<float>(std::min<double>(kFarthest, reach)), cells);
    for (const Id cell : std::span(cells, count)) picks_.push_back({cell, {slot, keys[cell]}});
  }

  void scan_picked() {
    std::vector<Id> ends(router_.size() + 1);
    for (const Pick& pick : picks_) ++ends[pick.cell + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    Buffer<Entrant> entrants(picks_.size());
    for (const Pick& pick : picks_) entrants[ends[pick.cell]++] = pick.entrant;
    picks_.clear();

    for (std::size_t cell = 0, first = 0; cell < router_.size(); ++cell) {
      while (first < ends[cell]) {
        executor_.poll();
        const std::size_t count = std::min(kernels::kMostEntrants, ends[cell] - first);
        const kernels::ProbedCell probed = screen_.probed_cell(cell);
        kernels::probe_cell(probed, entrants.slice(first, count), probers_.data(),
                            request_.effort.checks, codes_.data());
        scanned_ += count * probed.count;
        first += count;
      }
    }
  }

  /// Whether a pile is so long that byte codes of whole rows should thin it before the exact keys.
  [[nodiscard]] bool refines() const {
    return screen_.is_projected() && 4 * request_.effort.checks > 5 * request_.length;
  }

  void prefetch(const Pile& pile) const {
    for (const Id point : std::span(pile.points, std::min(pile.size, kPanel))) {
      refines() ? screen_.prefetch_refined(point) : index_.prefetch_row(point);
    }
  }

  /// The best of a pile by exact keys, in order.
  std::span<const Neighbor> check(Id query, const Pile& pile) {
    list_.clear();
    if (!refines()) {
      add_exact_keys(query, {pile.points, pile.size});
      return list_;
    }
    const double share = kLikelyError / std::sqrt(static_cast<double>(screen_.source(0).dims));
    ranked_.clear();
    for (const Id point : std::span(pile.points, pile.size)) {
      const float bound = screen_.refined_bound(query, point, share);
      ranked_.push_back(std::uint64_t{std::bit_cast<Id>(bound)} << 32 | point);
    }
    kernels::sort(ranked_);
    const std::size_t sure = std::min(request_.length, pile.size);
    for (std::size_t rank = 0; rank < pile.size; ++rank) {
      pile.points[rank] = static_cast<Id>(ranked_[rank]);
      if (rank < sure) index_.prefetch_row(pile.points[rank]);
    }
    add_exact_keys(query, {pile.points, sure});
    std::size_t end = sure;
    while (end < pile.size && std::bit_cast<float>(static_cast<Id>(ranked_[end] >> 32)) <=
                                  list_.back().key * screen_.key_scale()) {
      ++end;
    }
    if (end > sure) add_exact_keys(query, {pile.points + sure, end - sure});
    return list_;
  }

  void add_exact_keys(Id query, std::span<const Id> points) {
    rows_.clear();
    for (const Id point : points) rows_.push_back(index_.row(point));
    keys_.resize(points.size());
    index_.keys(query, rows_, keys_.data());
    for (std::size_t place = 0; place < points.size(); ++place) {
      list_.push_back({keys_[place], points[place], rows_[place]});
    }
    std::sort(list_.begin(), list_.end());
    list_.resize(std::min(list_.size(), request_.length));
  }

  const ScreenIndex& index_;
  const sketch::Screen& screen_;
  const sketch::Router& router_;
  const ProbeRequest& request_;
  std::span<const Id> queries_;
  Executor& executor_;
  std::size_t room_;
  Buffer<float> coordinates_;
  Buffer<float> cell_keys_;  ///< Infinite once a cell is scanned.
  Buffer<float> nearest_keys_;
  Buffer<float> pile_keys_;  ///< The last pile is a spare.
  Buffer<Id> pile_points_;
  Buffer<Prober> probers_;
  Buffer<std::int8_t> codes_;
  std::vector<Pick> picks_;
  std::vector<std::uint64_t> ranked_;
  std::vector<Id> rows_;
  std::vector<double> keys_;
  std::vector<Neighbor> list_;
  std::size_t scanned_ = 0;
};

}  // namespace

double ScreenIndex::probe(const ProbeRequest& request, const ListSink& sink,
                          Executor& executor) const {
  const std::size_t count = request.queries.size();
  // A query's list does not depend on its block, so the blocks may depend on the threads.
  const std::size_t fitting =
      kBlockBytes / BlockProbe::bytes_per_query(screen_.router(), request.effort);
  const std::size_t shared = std::max<std::size_t>(divide_up(count, 2 * executor.threads()), 16);
  const std::size_t block = std::max<std::size_t>(std::min({kMostQueries, fitting, shared}), 1);
  std::atomic<std::size_t> scanned = 0;
  executor.for_tracked_blocks(count, block, 1.0, [&](std::size_t begin, std::size_t end) {
    scanned +=
        BlockProbe(*this, request, request.queries.subspan(begin, end - begin), executor).run(sink);
  });
  return static_cast<double>(scanned) /
         static_cast<double>(std::max<std::size_t>(count, 1) * members());
}

}  // namespace lowdist::neighbors
