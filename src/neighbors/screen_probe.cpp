// Approximate lists from the screen: estimates in a few cells, and better keys for the best of
// them.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/sort.h"
#include "neighbors/screen_index.h"
#include "sketch/query_block.h"

namespace lowdist::neighbors {
namespace {

using kernels::Pile;

constexpr std::size_t kMostQueries = 1024;
/// The most workspace that a block can need, in bytes, unless one query needs more.
constexpr std::size_t kBlockBytes = std::size_t{32} << 20;
/// Rounding errors point every way, so only about this / sqrt(dims) of one changes a length.
constexpr double kLikelyError = 2.0;

std::size_t full_pile(Effort effort) { return 2 * effort.checks + 32; }

class BlockProbe {
 public:
  BlockProbe(const ScreenIndex& index, const ProbeRequest& request, std::span<const Id> queries)
      : index_(index),
        screen_(index.screen()),
        request_(request),
        queries_(queries),
        block_(screen_, queries, kernels::ProbeKeys::estimates, full_pile(request.effort)),
        spare_keys_(kernels::pile_room(request.effort.checks)),
        spare_points_(spare_keys_.size()) {
    for (Id slot = 0; !request.left_out.empty() && slot < queries.size(); ++slot) {
      block_.prober(slot).own = request.left_out[index.row(queries[slot])];
    }
  }

  /// Returns how many pairs it scanned.
  std::size_t run(const ListSink& sink, Executor& executor) {
    const kernels::Relief cut = [&](Id slot) {
      kernels::keep_least(pile(slot), request_.effort.checks);
    };
    // First enough points for the last key of a list to mean something.
    for (Id slot = 0; slot < queries_.size(); ++slot) {
      block_.pick_nearest(slot, 2 * request_.length + 16);
    }
    std::size_t scanned = block_.scan(cut, executor);
    for (Id slot = 0; slot < queries_.size(); ++slot) {
      cut(slot);
      block_.pick_rivals(slot, request_.effort.width * last_listed_key(pile(slot)));
    }
    scanned += block_.scan(cut, executor);

    for (Id slot = 0; slot <= queries_.size(); ++slot) {
      if (slot < queries_.size()) {
        cut(slot);
        prefetch(pile(slot));
      }
      if (slot == 0) continue;
      if (slot % 16 == 0) executor.poll();
      sink({queries_[slot - 1], check(queries_[slot - 1], pile(slot - 1)), 0, 0.0});
    }
    return scanned;
  }

 private:
  Pile& pile(Id slot) { return block_.prober(slot).pile; }

  float last_listed_key(const Pile& found) {
    Pile list{spare_keys_.data(), spare_points_.data(), found.size, found.limit};
    std::copy_n(found.keys, found.size, list.keys);
    std::copy_n(found.points, found.size, list.points);
    kernels::keep_least(list, request_.length);
    return list.limit;
  }

  /// Whether a pile is so long that byte codes of whole rows should thin it before the exact keys.
  [[nodiscard]] bool refines() const {
    return screen_.is_projected() && request_.effort.checks > 2 * request_.length;
  }

  void prefetch(const Pile& pile) const {
    if (!refines() && pile.size > 0) return index_.prefetch_row(pile.points[0]);
    for (const Id point : std::span(pile.points, std::min(pile.size, kernels::kPanel))) {
      screen_.prefetch_refined(point);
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
  const ProbeRequest& request_;
  std::span<const Id> queries_;
  sketch::QueryBlock block_;
  Buffer<float> spare_keys_;
  Buffer<Id> spare_points_;
  std::vector<std::uint64_t> ranked_;
  std::vector<Id> rows_;
  std::vector<double> keys_;
  std::vector<Neighbor> list_;
};

}  // namespace

double ScreenIndex::probe(const ProbeRequest& request, const ListSink& sink,
                          Executor& executor) const {
  const std::size_t count = request.queries.size();
  // A query's list does not depend on its block, so the blocks may depend on the threads.
  const std::size_t fitting =
      kBlockBytes / sketch::QueryBlock::bytes_per_query(screen_, full_pile(request.effort));
  const std::size_t shared = std::max<std::size_t>(divide_up(count, 2 * executor.threads()), 16);
  const std::size_t block = std::max<std::size_t>(std::min({kMostQueries, fitting, shared}), 1);
  std::atomic<std::size_t> scanned = 0;
  executor.for_tracked_blocks(count, block, 1.0, [&](std::size_t begin, std::size_t end) {
    scanned +=
        BlockProbe(*this, request, request.queries.subspan(begin, end - begin)).run(sink, executor);
  });
  return static_cast<double>(scanned) /
         static_cast<double>(std::max<std::size_t>(count, 1) * members());
}

}  // namespace lowdist::neighbors
