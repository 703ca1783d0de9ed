#include "sketch/nets.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace lowdist::sketch {
namespace {

/// Most of a stretch is covered by what was kept before it, so few of its rows compete.
constexpr std::size_t kFirstStretch = 64;
constexpr std::size_t kStretchGrowth = 4;

/// Rows that are neither kept nor covered yet.
struct Undecided {
  void drop_covered(std::span<const Id> kept, const FirstWithin& first_within) {
    if (kept.empty()) return;
    const std::vector<Id> found = first_within(kept, rows, radii);
    std::size_t count = 0;
    for (std::size_t place = 0; place < found.size(); ++place) {
      if (found[place] != kNoId) continue;
      rows[count] = rows[place];
      radii[count++] = radii[place];
    }
    rows.resize(count);
    radii.resize(count);
  }

  std::vector<Id> rows;
  std::vector<double> radii;
};

/// Splits the clusters of `coarser` wherever the labels differ.
void refine(std::vector<Id>& labels, const std::vector<Id>& coarser) {
  std::vector<std::tuple<Id, Id, Id>> sorted(labels.size());
  for (Id place = 0; place < labels.size(); ++place) {
    sorted[place] = {coarser[place], labels[place], place};
  }
  std::sort(sorted.begin(), sorted.end());
  std::tuple<Id, Id, Id> leader = sorted[0];
  for (const auto& [cluster, label, place] : sorted) {
    if (cluster != std::get<0>(leader) || label != std::get<1>(leader))
      leader = {cluster, label, place};
    labels[place] = std::get<2>(leader);
  }
}

}  // namespace

std::vector<Id> greedy_net(std::span<const Id> rows, std::span<const double> radii,
                           const FirstWithin& first_within) {
  std::vector<Id> kept;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    end = std::min(std::max(kStretchGrowth * begin, kFirstStretch), rows.size());
    Undecided open{{&rows[begin], rows.data() + end}, {&radii[begin], radii.data() + end}};
    open.drop_covered(kept, first_within);
    // A row with no undecided one before it in reach would be kept, so all such can be at once.
    while (!open.rows.empty()) {
      const std::vector<Id> first = first_within(open.rows, open.rows, open.radii);
      const std::size_t old = kept.size();
      for (Id place = 0; place < first.size(); ++place) {
        if (first[place] == place) kept.push_back(open.rows[place]);
      }
      open.drop_covered(std::span(kept).subspan(old), first_within);
    }
  }
  return kept;
}

std::vector<Level> random_hierarchy(std::span<const Id> rows, double least_scale,
                                    const FirstWithin& first_within, Random& random) {
  const double reach = 0.5 + 0.5 * random.uniform();
  const std::uint64_t order_seed = random.bits();
  const auto put_in_order = [](std::vector<Id>& net, std::uint64_t seed) {
    std::ranges::sort(net, {}, [=](Id row) { return mix_bits(seed + row); });
  };
  std::vector<Level> levels;
  std::vector<Id> net(rows.begin(), rows.end());
  for (double scale = least_scale; levels.empty() || net.size() > 1; scale *= 2.0) {
    // The quarters of this and all smaller scales sum to less than the reach, so every row is met.
    put_in_order(net, random.bits());
    net = greedy_net(net, std::vector(net.size(), scale / 4.0), first_within);
    put_in_order(net, order_seed);
    levels.push_back({scale, first_within(net, rows, std::vector(rows.size(), reach * scale))});
  }
  std::ranges::fill(levels.back().clusters, 0);
  for (std::size_t level = levels.size() - 1; level > 0; --level) {
    refine(levels[level - 1].clusters, levels[level].clusters);
  }
  return levels;
}

}  // namespace lowdist::sketch
