// Distances estimated from bit sketches, and the scan for the nearest sketches.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "core/arguments.h"
#include "core/fail.h"
#include "kernels/bits.h"
#include "kernels/sort.h"
#include "search/sketcher.h"

namespace lowdist::lsh {
namespace {

using kernels::kBitPanel;

/// The least value from 0 to `most` that passes a test which all larger ones pass, or else `most`.
template <class Test>
double least_passing(double most, const Test& passes) {
  // Doubles that are not negative are in the order of their bits.
  std::uint64_t low = 0;
  for (auto high = std::bit_cast<std::uint64_t>(most); low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (passes(std::bit_cast<double>(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return std::bit_cast<double>(low);
}

/// The divergence of a coin with the given share of heads from one with the given chance.
double divergence(double share, double chance) {
  const auto term = [](double p, double q) { return p == 0.0 ? 0.0 : p * std::log(p / q); };
  return term(share, chance) + term(1.0 - share, 1.0 - chance);
}

/// One query's nearest sketches, as numbers of differing bits above rows.
class NearestStrings {
 public:
  explicit NearestStrings(std::size_t k) : k_(k) {}

  /// Rows come in order, so one that ties with the k-th is not wanted.
  [[nodiscard]] std::uint64_t limit() const { return limit_; }

  void add(std::span<const std::uint64_t> found, std::size_t rows) {
    for (const std::uint64_t entry : found) {
      if (static_cast<Id>(entry) < rows) pile_.push_back(entry);
    }
    if (pile_.size() >= 2 * k_) limit_ = sorted().back() >> 32;
  }

  std::span<const std::uint64_t> sorted() {
    kernels::sort(pile_);
    pile_.resize(k_);
    return pile_;
  }

 private:
  std::size_t k_;
  std::uint64_t limit_ = kNoId;
  std::vector<std::uint64_t> pile_;
};

Buffer<std::uint64_t> as_panels(Sketches sketches, std::size_t words, Executor& executor) {
  const std::size_t rows = sketches.size() / words;
  Buffer<std::uint64_t> panels(round_up(rows, kBitPanel) * words);
  executor.for_each(panels.size() / words, round_up(block_for(words), kBitPanel), [&](auto row) {
    std::uint64_t* lane = &panels[row / kBitPanel * kBitPanel * words + row % kBitPanel];
    for (std::size_t word = 0; word < words; ++word) {
      lane[word * kBitPanel] = row < rows ? sketches[row * words + word] : 0;
    }
  });
  return panels;
}

}  // namespace

class BitSketch::Impl : public search::Sketcher {
 public:
  using Sketcher::Sketcher;

  /// Throws Error unless these could be sketches of this length.
  [[nodiscard]] std::size_t count(Sketches sketches, std::string_view name) const {
    bool fits = sketches.size() % words() == 0;
    for (std::size_t last = words() - 1; bits() % 64 != 0 && last < sketches.size();
         last += words()) {
      fits &= sketches[last] >> bits() % 64 == 0;
    }
    if (!fits) fail("{} does not hold sketches of {} bits", name, bits());
    if (sketches.size() / words() > kMaxRows) fail("{} has more than {} rows", name, kMaxRows);
    return sketches.size() / words();
  }

  /// The distance at which bits differ with this chance.
  [[nodiscard]] double distance_for(double chance) const {
    const Distance kind = options().distance;
    const bool unbounded = kind == Distance::euclidean || kind == Distance::manhattan;
    const double farthest = unbounded ? kInfinity : (kind == Distance::cosine ? 2.0 : 1.0);
    if (chance >= search::flip_probability(options(), farthest)) return farthest;
    return least_passing(farthest, [&](double distance) {
      return search::flip_probability(options(), distance) >= chance;
    });
  }

  [[nodiscard]] double share(std::size_t differing) const {
    return static_cast<double>(differing) / static_cast<double>(bits());
  }

  /// The estimate and its interval, from Chernoff's bound on each tail.
  [[nodiscard]] std::array<double, 3> explain(std::size_t differing, double confidence) const {
    const double seen = share(differing);
    const double allowed = std::log(2.0 / (1.0 - confidence)) / static_cast<double>(bits());
    const double low =
        least_passing(seen, [&](double chance) { return divergence(seen, chance) <= allowed; });
    const double high = least_passing(
        1.0, [&](double chance) { return chance > seen && divergence(seen, chance) > allowed; });
    return {distance_for(seen), distance_for(low), distance_for(high)};
  }
};

BitSketch::BitSketch(const SketchOptions& options) : impl_(std::make_shared<Impl>(options)) {}

std::size_t BitSketch::words() const { return impl_->words(); }

std::vector<std::uint64_t> BitSketch::sketch(const Items& items, const RunOptions& run) const {
  Executor executor(run);
  const SketchOptions& options = impl_->options();
  const search::HashedItems input(items, options.distance, search::HashedItems::Role::data,
                                  static_cast<std::size_t>(options.columns), executor);
  return impl_->sketch(input, executor);
}

double BitSketch::flip_probability(double distance) const {
  if (!(distance >= 0.0)) fail("distance must be 0 or more, but it is {}", distance);
  return search::flip_probability(impl_->options(), distance);
}

Estimates BitSketch::estimate(Sketches first, Sketches second, double confidence) const {
  check_fraction("confidence", confidence);
  const std::size_t firsts = impl_->count(first, "first");
  const std::size_t seconds = impl_->count(second, "second");
  if (firsts != seconds && firsts != 1 && seconds != 1) {
    fail("first has {} sketches and second has {}, but these must be equal or 1", firsts, seconds);
  }
  Estimates estimates;
  std::map<std::size_t, std::array<double, 3>> known;
  for (std::size_t pair = 0; pair < (firsts == 1 ? seconds : firsts); ++pair) {
    const std::uint64_t* one = &first[firsts == 1 ? 0 : pair * words()];
    const std::uint64_t* other = &second[seconds == 1 ? 0 : pair * words()];
    std::size_t differing = 0;
    for (std::size_t word = 0; word < words(); ++word) {
      differing += static_cast<std::size_t>(std::popcount(one[word] ^ other[word]));
    }
    const auto [entry, is_new] = known.try_emplace(differing);
    if (is_new) entry->second = impl_->explain(differing, confidence);
    const auto [distance, low, high] = entry->second;
    estimates.distances.push_back(distance);
    estimates.low.push_back(low);
    estimates.high.push_back(high);
  }
  return estimates;
}

Neighbors BitSketch::nearest(Sketches base, Sketches queries, std::int64_t k,
                             const RunOptions& run) const {
  const std::size_t rows = impl_->count(base, "base");
  const std::size_t count = impl_->count(queries, "queries");
  if (k < 1 || static_cast<std::size_t>(k) > rows) {
    fail("k must be from 1 to {0}, since base has {0} rows, but it is {1}", rows, k);
  }
  const auto length = static_cast<std::size_t>(k);
  const std::size_t size = words();
  Neighbors result{length, result_vector<double>(count * length),
                   result_vector<std::int64_t>(count * length)};
  Executor executor(run);
  const Buffer<std::uint64_t> panels = as_panels(base, size, executor);
  // A stretch of rows stays in the first-level cache for a block of queries.
  const std::size_t stretch = round_up(divide_up(2048, size), kBitPanel);
  Buffer<double> distances(impl_->bits() + 1, -1.0);  // Each is found when it is first needed.
  executor.stage("scanning sketches");
  executor.for_tracked_blocks(count, 32, 1.0, [&](std::size_t begin, std::size_t end) {
    std::vector<NearestStrings> lists(end - begin, NearestStrings(length));
    Buffer<std::uint64_t> found(stretch + kBitPanel);
    for (std::size_t first = 0; first < rows; first += stretch) {
      executor.poll();
      const std::size_t used = divide_up(std::min(stretch, rows - first), kBitPanel);
      for (std::size_t query = begin; NearestStrings & list : lists) {
        const std::size_t nearer = kernels::nearer_strings(&panels[first * size], used,
                                                           queries.subspan(query++ * size, size),
                                                           list.limit(), first, found.data());
        list.add(found.slice(0, nearer), rows);
      }
    }
    for (std::size_t cell = begin * length; NearestStrings & list : lists) {
      for (const std::uint64_t entry : list.sorted()) {
        double& known = distances[entry >> 32];
        if (load_shared(known) < 0.0)
          store_shared(known, impl_->distance_for(impl_->share(entry >> 32)));
        result.distances[cell] = load_shared(known);
        result.rows[cell++] = static_cast<Id>(entry);
      }
    }
  });
  return result;
}

}  // namespace lowdist::lsh
