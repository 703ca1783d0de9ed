#include "lowdist/distortion.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numeric>
#include <tuple>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/sort.h"
#include "reduce/pair_keys.h"
#include "reduce/sample.h"

namespace lowdist {
namespace {

using kernels::kTableRows;
using kernels::Line;
using reduce::PairKeys;
using Pair = std::array<std::int64_t, 2>;

constexpr std::size_t kRandomPairs = 100'000;
constexpr std::size_t kAnchors = 256;
constexpr std::size_t kNeighbors = 10;

/// The extreme ratios of some pairs, and how many leave a band. Ties go to the lowest rows, so the
/// order of the pairs does not matter.
struct Tally {
  void add(double before, double after, Id first, Id second) {
    if (before == 0) {
      ++equal;
      return;
    }
    const double ratio = after / before;
    ++pairs;
    outside += static_cast<int>(ratio < low) + static_cast<int>(ratio > high);
    if (ratio > least && ratio < most) return;
    const Pair pair{std::min(first, second), std::max(first, second)};
    widen(ratio, pair, ratio, pair);
  }

  void widen(double its_least, Pair its_least_pair, double its_most, Pair its_most_pair) {
    if (std::tie(its_least, its_least_pair) < std::tie(least, least_pair)) {
      std::tie(least, least_pair) = std::tie(its_least, its_least_pair);
    }
    if (std::tie(most, its_most_pair) < std::tie(its_most, most_pair)) {
      std::tie(most, most_pair) = std::tie(its_most, its_most_pair);
    }
  }

  void widen(const Tally& other) {
    widen(other.least, other.least_pair, other.most, other.most_pair);
  }

  void merge(const Tally& other) {
    widen(other);
    pairs += other.pairs;
    equal += other.equal;
    outside += other.outside;
  }

  [[nodiscard]] bool has_extremes() const { return least <= most; }

  double low = 0.0;
  double high = kInfinity;
  double least = kInfinity;
  double most = -kInfinity;
  Pair least_pair = {-1, -1};
  Pair most_pair = {-1, -1};
  std::int64_t pairs = 0;
  std::int64_t equal = 0;
  std::int64_t outside = 0;
};

/// A row's nearest others in one space, with their distances in the other.
class Nearest {
 public:
  struct Entry {
    double here;
    double there;
    Id row;
  };

  /// The rows must come in ascending order.
  void offer(const Entry& entry) {
    if (size_ == kNeighbors && entry.here >= entries_.back().here) return;
    size_ = std::min(size_ + 1, kNeighbors);
    std::size_t place = size_ - 1;
    for (; place > 0 && entries_[place - 1].here > entry.here; --place)
      entries_[place] = entries_[place - 1];
    entries_[place] = entry;
  }

  [[nodiscard]] std::span<const Entry> entries() const { return {entries_.data(), size_}; }

 private:
  std::array<Entry, kNeighbors> entries_{};
  std::size_t size_ = 0;
};

/// Distances are in each PairKeys's own unit until the report is written.
class Comparison {
 public:
  Comparison(const PairKeys& before, const PairKeys& after, double eps, Executor& executor)
      : before_(before),
        after_(after),
        executor_(executor),
        shift_(before.exponent() - after.exponent()),
        empty_{std::ldexp(1 - eps, -shift_), std::ldexp(1 + eps, -shift_)} {}

  [[nodiscard]] double true_ratio(double ratio) const {
    return shift_ == 0 ? ratio : std::ldexp(ratio, shift_);
  }

  /// Also lists their ratios.
  Tally some_pairs(std::span<const std::array<Id, 2>> pairs, std::vector<std::uint64_t>& ratios) {
    std::vector<std::array<double, 2>> lengths(pairs.size());
    executor_.for_each(pairs.size(), 64, [&](std::size_t index) {
      const auto [first, second] = pairs[index];
      lengths[index] = {std::sqrt(before_.key(first, second)),
                        std::sqrt(after_.key(first, second))};
    });
    Tally tally = empty_;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      const auto [before, after] = lengths[index];
      tally.add(before, after, pairs[index][0], pairs[index][1]);
      if (before > 0) ratios.push_back(std::bit_cast<std::uint64_t>(after / before));
    }
    return tally;
  }

  /// Lists their ratios too, if asked.
  Tally all_pairs(std::vector<std::uint64_t>* ratios) {
    executor_.stage("checking all pairs");
    Tally total = empty_;
    const auto check_block = [&](std::size_t begin, std::size_t end) {
      std::vector<Id> lanes(end - begin);
      std::iota(lanes.begin(), lanes.end(), begin);
      Tally tally = empty_;
      std::vector<std::uint64_t> own;
      sweep(lanes, begin, [&](std::size_t lane, Id row, double before, double after) {
        if (lanes[lane] >= row) return;
        tally.add(before, after, lanes[lane], row);
        if (ratios != nullptr && before > 0)
          own.push_back(std::bit_cast<std::uint64_t>(after / before));
      });
      const std::lock_guard lock(mutex_);
      if (ratios != nullptr) ratios->insert(ratios->end(), own.begin(), own.end());
      total.merge(tally);
    };
    executor_.for_tracked_blocks(before_.rows(), kTableRows, 1.0, check_block);
    return total;
  }

  struct Surroundings {
    Tally all;
    Tally nearest;
    std::size_t listed = 0;
    std::size_t recalled = 0;
  };

  /// Compares each anchor with every other row.
  Surroundings surroundings(std::span<const Id> anchors) {
    executor_.stage("comparing neighbours");
    Surroundings total;
    const auto compare_block = [&](std::size_t begin, std::size_t end) {
      const std::span<const Id> lanes = anchors.subspan(begin, end - begin);
      std::vector<Nearest> true_lists(lanes.size());
      std::vector<Nearest> found_lists(lanes.size());
      Tally tally;
      sweep(lanes, 0, [&](std::size_t lane, Id row, double before, double after) {
        if (lanes[lane] == row) return;
        tally.add(before, after, lanes[lane], row);
        true_lists[lane].offer({before, after, row});
        found_lists[lane].offer({after, before, row});
      });
      const std::lock_guard lock(mutex_);
      total.all.merge(tally);
      for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        for (const auto& [before, after, row] : true_lists[lane].entries()) {
          total.nearest.add(before, after, lanes[lane], row);
        }
        for (const auto& [after, before, row] : found_lists[lane].entries()) {
          total.nearest.add(before, after, lanes[lane], row);
          total.recalled += before <= true_lists[lane].entries().back().here ? 1 : 0;
          ++total.listed;
        }
      }
    };
    executor_.for_tracked_blocks(anchors.size(), kTableRows, 1.0, compare_block);
    return total;
  }

 private:
  /// Calls `visit(lane, row, distance before, distance after)` for the rows from `first` on.
  template <class Visit>
  void sweep(std::span<const Id> lanes, std::size_t first, const Visit& visit) {
    constexpr std::size_t kLines = 32;
    const std::array tables = {before_.table(lanes), after_.table(lanes)};
    std::array<std::array<Line, kLines>, 2> lines{};
    for (; first < before_.rows(); first += kLines) {
      executor_.poll();
      const std::size_t count = std::min(kLines, before_.rows() - first);
      for (std::size_t side = 0; side < 2; ++side) {
        tables[side](first, std::span(lines[side]).first(count));
        kernels::take_roots(std::span(lines[side]).first(count));
      }
      for (std::size_t line = 0; line < count; ++line) {
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
          visit(lane, static_cast<Id>(first + line), lines[0][line][lane], lines[1][line][lane]);
        }
      }
    }
  }

  const PairKeys& before_;
  const PairKeys& after_;
  Executor& executor_;
  int shift_;
  Tally empty_;
  std::mutex mutex_;
};

bool has_few_pairs(std::size_t rows) { return rows * (rows - 1) / 2 <= kRandomPairs; }

std::vector<std::array<Id, 2>> random_pairs(std::size_t rows, Random random) {
  std::vector<std::array<Id, 2>> pairs;
  while (pairs.size() < kRandomPairs) {
    const std::size_t first = random.below(rows);
    const std::size_t second = (first + 1 + random.below(rows - 1)) % rows;
    pairs.push_back({static_cast<Id>(first), static_cast<Id>(second)});
  }
  return pairs;
}

}  // namespace

Distortion distortion(const DenseOrSparse& points, const DenseOrSparse& images,
                      const DistortionOptions& options) {
  if (!(options.eps >= 0)) fail("eps must be 0 or more, but it is {}", options.eps);
  Executor executor(options.run);
  const auto before = reduce::pair_keys(points, "X", executor);
  const auto after = reduce::pair_keys(images, "Y", executor);
  const std::size_t rows = before->rows();
  if (rows != after->rows()) {
    fail("X has {} rows and Y has {}, but Y needs the image of each row", rows, after->rows());
  }
  if (rows == 0) fail("X has no rows");

  Comparison comparison(*before, *after, options.eps, executor);
  Distortion report;
  report.exact = has_few_pairs(rows) || options.all_pairs.value_or(rows <= kAllPairsRows);
  // Doubles that are not negative sort as their bits do.
  std::vector<std::uint64_t> ratios;
  Tally tally = has_few_pairs(rows)
                    ? comparison.all_pairs(&ratios)
                    : comparison.some_pairs(random_pairs(rows, {options.run.seed, 0}), ratios);
  kernels::sort(ratios);
  report.ratios.resize(ratios.size());
  std::ranges::transform(ratios, report.ratios.begin(), [&](std::uint64_t bits) {
    return comparison.true_ratio(std::bit_cast<double>(bits));
  });
  const auto near =
      comparison.surroundings(reduce::sample_of(rows, kAnchors, {options.run.seed, 1}));
  if (!report.exact) tally.widen(near.all);
  if (report.exact && !has_few_pairs(rows)) tally = comparison.all_pairs(nullptr);

  if (tally.has_extremes()) {
    report.min_ratio = comparison.true_ratio(tally.least);
    report.max_ratio = comparison.true_ratio(tally.most);
  }
  report.min_pair = tally.least_pair;
  report.max_pair = tally.most_pair;
  report.pairs = tally.pairs;
  report.equal_pairs = tally.equal;
  report.outside = tally.outside;
  if (near.listed > 0) {
    report.recall = static_cast<double>(near.recalled) / static_cast<double>(near.listed);
  }
  if (near.nearest.has_extremes()) {
    report.min_neighbor_ratio = comparison.true_ratio(near.nearest.least);
    report.max_neighbor_ratio = comparison.true_ratio(near.nearest.most);
  }
  return report;
}

}  // namespace lowdist
