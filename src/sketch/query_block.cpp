#include "sketch/query_block.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lowdist::sketch {
namespace {

constexpr float kFar = std::numeric_limits<float>::infinity();
constexpr float kFarthest = std::numeric_limits<float>::max();

}  // namespace

QueryBlock::QueryBlock(const Screen& screen, std::span<const Id> queries, kernels::ProbeKeys keys,
                       std::size_t full)
    : screen_(screen),
      router_(screen.router()),
      keys_(keys),
      full_(full),
      coordinates_(queries.size() * router_.stride()),
      cell_keys_(queries.size() * router_.width()),
      nearest_keys_(queries.size()),
      pile_keys_(queries.size() * kernels::pile_room(full)),
      pile_points_(pile_keys_.size()),
      probers_(queries.size()),
      codes_(std::min(queries.size(), kernels::kMostEntrants) * router_.stride()),
      rivals_(router_.width()) {
  for (Id slot = 0; slot < queries.size(); ++slot) {
    const std::size_t pile = slot * kernels::pile_room(full);
    probers_[slot] = screen.prober(queries[slot], &coordinates_[slot * router_.stride()]);
    probers_[slot].pile = {&pile_keys_[pile], &pile_points_[pile], 0, kFarthest};
  }
  router_.keys(coordinates_.data(), queries.size(), cell_keys_.data());
  for (Id slot = 0; slot < queries.size(); ++slot) {
    nearest_keys_[slot] = cell_keys(slot)[kernels::least_key(cell_keys(slot), router_.width())];
  }
}

std::size_t QueryBlock::bytes_per_query(const Screen& screen, std::size_t full) {
  const Router& router = screen.router();
  return sizeof(float) * (router.stride() + router.width() + 2 * kernels::pile_room(full)) +
         (sizeof(Pick) + sizeof(kernels::Entrant)) * router.size();
}

void QueryBlock::pick(Id slot, Id cell) {
  picks_.push_back({cell, {slot, std::exchange(cell_keys(slot)[cell], kFar)}});
}

void QueryBlock::pick_nearest(Id slot, std::size_t points) {
  for (std::size_t picked = 0; picked < points;) {
    const auto cell = static_cast<Id>(kernels::least_key(cell_keys(slot), router_.width()));
    if (!(cell_keys(slot)[cell] < kFar)) return;
    pick(slot, cell);
    picked += screen_.cells()[cell].points.size();
  }
}

void QueryBlock::pick_rivals(Id slot, double excess) {
  const kernels::Prober& query = probers_[slot];
  const float tolerance = kernels::sum_tolerance(router_.stride());
  const float reach = keys_ == kernels::ProbeKeys::bounds
                          ? (std::sqrt(query.pile.limit) + query.drift) * (1.0F + tolerance)
                          : kFar;
  const auto limit = static_cast<float>(std::min<double>(kFarthest, nearest_keys_[slot] + excess));
  const std::size_t count =
      kernels::cells_within(cell_keys(slot), router_.width(), limit,
                            {screen_.radii(), 1.0F - 2.0F * tolerance, reach}, rivals_.data());
  for (const Id cell : rivals_.slice(0, count)) pick(slot, cell);
}

std::size_t QueryBlock::scan(const kernels::Relief& relieve, Executor& executor) {
  std::vector<Id> ends(router_.size() + 1);
  for (const Pick& picked : picks_) ++ends[picked.cell + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<kernels::Entrant> entrants(picks_.size());
  for (const Pick& picked : picks_) entrants[ends[picked.cell]++] = picked.entrant;
  picks_.clear();

  constexpr std::size_t kPairsBetweenPolls = 1 << 16;
  std::size_t scanned = 0;
  std::size_t polled = 0;
  for (std::size_t cell = 0, first = 0; cell < router_.size(); ++cell) {
    while (first < ends[cell]) {
      const std::size_t count = std::min(kernels::kMostEntrants, ends[cell] - first);
      const kernels::ProbedCell probed = screen_.probed_cell(cell);
      kernels::probe_cell(probed, entrants.slice(first, count),
                          {keys_, probers_.data(), full_, relieve, codes_.data()});
      first += count;
      scanned += count * probed.count;
      if (scanned - polled < kPairsBetweenPolls) continue;
      polled = scanned;
      executor.poll();
    }
  }
  return scanned;
}

}  // namespace lowdist::sketch
