#include "sketch/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "core/random.h"
#include "kernels/distance.h"
#include "kernels/sort.h"

namespace lowdist::sketch {
namespace {

constexpr std::size_t kSampleSize = 96;
constexpr int kLloydSteps = 3;
/// The smaller side of a split has at least this share of the rows, which bounds the depth.
constexpr std::size_t kLeastShare = 12;

using Centre = std::vector<double>;

double key_to(const Rows& rows, Id row, const Centre& centre) {
  return kernels::row_key(Norm::l2, rows, row, Rows(PointsView(centre.data(), 1, rows.dims)), 0);
}

Centre mean(const Rows& rows, std::span<const Id> ids) {
  Centre sums(rows.dims);
  for (const Id row : ids) kernels::add_row(rows, row, sums.data());
  for (double& sum : sums) sum /= static_cast<double>(ids.size());
  return sums;
}

struct TwoMeans {
  std::array<Centre, 2> centres;

  /// Negative on the first centre's side, and proportional to the distance from their bisector.
  [[nodiscard]] double margin(const Rows& rows, Id row) const {
    return key_to(rows, row, centres[0]) - key_to(rows, row, centres[1]);
  }
};

TwoMeans two_means(const Rows& rows, std::span<const Id> ids, Random random) {
  std::vector<Id> sample(std::min(kSampleSize, ids.size()));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = ids[random.stratified(index, sample.size(), ids.size())];
  }
  // Halves of the sample, unlike single rows, do not start from an outlier.
  auto middle = sample.begin() + std::ssize(sample) / 2;
  TwoMeans split;
  for (int step = 0; middle != sample.begin() && middle != sample.end(); ++step) {
    split.centres = {mean(rows, {sample.begin(), middle}), mean(rows, {middle, sample.end()})};
    if (step == kLloydSteps) break;
    middle = std::partition(sample.begin(), sample.end(),
                            [&](Id row) { return split.margin(rows, row) < 0.0; });
  }
  return split;
}

/// A margin's leading bits, in an order that integers keep, above a row.
std::uint64_t pack(double margin, Id row) {
  const auto bits = std::bit_cast<std::uint64_t>(margin);
  return (margin < 0.0 ? ~bits : bits | std::uint64_t{1} << 63) >> 32 << 32 | row;
}

double margin_of(std::uint64_t packed) {
  return std::bit_cast<double>(packed >> 63 == 0 ? ~packed : packed << 1 >> 1);
}

/// The cut of sorted margins that leaves the least variance within its two sides.
std::size_t best_cut(std::span<const std::uint64_t> sorted) {
  const std::size_t count = sorted.size();
  const std::size_t least = divide_up(count, kLeastShare);
  // Clamping keeps a few outliers from deciding, and the unit keeps squares in range.
  const double low = margin_of(sorted[least / 2]);
  const double high = margin_of(sorted[count - 1 - least / 2]);
  if (sorted[least / 2] >> 32 == sorted[count - 1 - least / 2] >> 32) return count / 2;
  const auto value = [&](std::size_t index) {
    return std::clamp((margin_of(sorted[index]) - low) / (high - low), 0.0, 1.0);
  };
  double average = 0.0;
  for (std::size_t index = 0; index < count; ++index) average += value(index);
  average /= static_cast<double>(count);

  std::size_t best = count / 2;
  double best_gain = 0.0;
  double excess = 0.0;
  for (std::size_t cut = 1; cut <= count - least; ++cut) {
    excess += value(cut - 1) - average;
    const double gain = excess * excess / static_cast<double>(cut * (count - cut));
    if (cut >= least && gain > best_gain) {
      best = cut;
      best_gain = gain;
    }
  }
  return best;
}

}  // namespace

std::vector<Id> points_of(Range range) {
  std::vector<Id> points(range.size());
  std::iota(points.begin(), points.end(), static_cast<Id>(range.begin));
  return points;
}

std::vector<Range> split_into_cells(const Rows& rows, std::span<Id> ids, std::size_t most,
                                    std::uint64_t seed, Executor& executor) {
  std::vector<Range> cells;
  std::vector<Range> open;
  const auto add = [&](Range range) { (range.size() > most ? open : cells).push_back(range); };
  if (!ids.empty()) add({0, ids.size()});
  Buffer<std::uint64_t> margins(ids.size());
  while (!open.empty()) {
    const std::vector<Range> level = std::exchange(open, {});
    std::vector<TwoMeans> splits(level.size());
    executor.for_each(level.size(), 1, [&](std::size_t index) {
      const auto [begin, end] = level[index];
      splits[index] = two_means(rows, ids.subspan(begin, end - begin), {seed, begin << 32 | end});
    });
    executor.for_each(ids.size(), block_for(rows.dims), [&](std::size_t place) {
      const auto range = std::ranges::upper_bound(level, place, {}, &Range::end);
      if (range == level.end() || place < range->begin) return;
      if (place + kRowsAhead < range->end) rows.prefetch(ids[place + kRowsAhead]);
      margins[place] = pack(splits[range - level.begin()].margin(rows, ids[place]), ids[place]);
    });
    std::vector<std::size_t> cuts(level.size());
    executor.for_each(level.size(), 1, [&](std::size_t index) {
      const auto [begin, end] = level[index];
      kernels::sort(margins.slice(begin, end - begin));
      for (std::size_t place = begin; place < end; ++place) {
        ids[place] = static_cast<Id>(margins[place]);
      }
      cuts[index] = begin + best_cut(margins.slice(begin, end - begin));
    });
    for (std::size_t index = 0; index < level.size(); ++index) {
      add({level[index].begin, cuts[index]});
      add({cuts[index], level[index].end});
    }
  }
  std::ranges::sort(cells, {}, &Range::begin);
  return cells;
}

std::vector<double> typical_centre(const Rows& rows, std::span<const Id> ids) {
  // The coordinatewise median of three rows is among the bulk unless two are outliers.
  std::array<Centre, 3> three;
  for (std::size_t index = 0; index < three.size(); ++index) {
    three[index].resize(rows.dims);
    rows.read(ids[(index + 1) * ids.size() / 4], three[index].data());
  }
  Centre& pivot = three[0];
  for (std::size_t dim = 0; dim < rows.dims; ++dim) {
    const auto [low, high] = std::minmax(three[1][dim], three[2][dim]);
    pivot[dim] = std::clamp(pivot[dim], low, high);
  }

  std::vector<std::pair<double, Id>> sample(std::min(2 * kSampleSize, ids.size()));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    const Id row = ids[index * ids.size() / sample.size()];
    sample[index] = {key_to(rows, row, pivot), row};
  }
  const auto median = sample.begin() + std::ssize(sample) / 2;
  std::nth_element(sample.begin(), median, sample.end());
  std::vector<Id> bulk;
  for (const auto& [key, row] : sample) {
    if (key <= 9.0 * median->first) bulk.push_back(row);
  }
  return mean(rows, bulk);
}

std::vector<double> typical_centres(const Rows& rows, std::span<const Id> ids,
                                    std::span<const Range> cells, Executor& executor) {
  std::vector<double> centres(cells.size() * rows.dims);
  executor.for_each(cells.size(), 1, [&](std::size_t cell) {
    std::ranges::copy(typical_centre(rows, ids.subspan(cells[cell].begin, cells[cell].size())),
                      &centres[cell * rows.dims]);
  });
  return centres;
}

}  // namespace lowdist::sketch
