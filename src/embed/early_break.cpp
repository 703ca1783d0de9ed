#include "embed/early_break.h"

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "neighbors/length_table.h"
#include "sketch/cells.h"

namespace lowdist::embed {
namespace {

constexpr std::size_t kFirstSample = 32;
/// Indexing a row takes as long as comparing it with several times this many.
constexpr std::size_t kPairsPerRow = 96;
/// An exact key on its own costs as much as this many in a table.
constexpr std::size_t kLoneKeyPairs = 6;
constexpr std::size_t kMostTabled = std::size_t{1} << 20;

/// Lowers each suspect's key to that of a near point of the sample.
void meet(const neighbors::Space& space, std::span<Gap> suspects, std::span<const Id> sample,
          Executor& executor) {
  const std::size_t lines = divide_up(kMostTabled, sample.size());
  for (std::size_t first = 0; first < suspects.size(); first += lines) {
    const std::span<Gap> some = suspects.subspan(first, std::min(lines, suspects.size() - first));
    std::vector<Id> rows(some.size());
    std::ranges::transform(some, rows.begin(), &Gap::row);
    const neighbors::LengthTable table(space, space.queries(), rows, sample, false, executor);
    executor.for_each(some.size(), block_for(sample.size() + space.columns()), [&](auto line) {
      const double key = kernels::row_key(space.norm(), space.queries(), rows[line], space.points(),
                                          sample[table.least(line)]);
      some[line].key = std::min(some[line].key, key);
    });
  }
}

Gap true_gap(const neighbors::Space& space, Id row, std::span<const Id> all, Executor& executor) {
  Buffer<double> keys(all.size());
  executor.for_blocks(all.size(), block_for(space.columns()), [&](auto begin, auto end) {
    kernels::row_keys(space.norm(), space.queries(), row, space.points(),
                      all.subspan(begin, end - begin), &keys[begin]);
  });
  const double* least = std::ranges::min_element(keys);
  return {*least, row, static_cast<Id>(least - keys.begin())};
}

}  // namespace

bool raise_by_sampling(const neighbors::Space& space, Gap& bar, std::uint64_t seed,
                       Executor& executor) {
  const std::vector<Id> all = sketch::points_of({0, space.points().count});
  std::vector<Gap> suspects(space.queries().count);
  for (Id row = 0; row < suspects.size(); ++row) suspects[row] = {kInfinity, row};
  Random random(seed, all.size());
  std::size_t affordable = kPairsPerRow * (all.size() + suspects.size());
  Id last_partner = 0;
  for (std::size_t size = kFirstSample; !suspects.empty(); size *= 3) {
    std::vector<Id> sample(std::min(size, all.size()));
    const std::size_t work = suspects.size() * sample.size() + kLoneKeyPairs * all.size();
    if (work > affordable) return false;
    affordable -= work;
    for (std::size_t index = 0; index < sample.size(); ++index) {
      sample[index] = static_cast<Id>(random.stratified(index, sample.size(), all.size()));
    }
    if (sample.size() < all.size()) sample.back() = last_partner;  // It settles a row's copies.
    size = sample.size();
    meet(space, suspects, sample, executor);

    Gap& farthest = *std::min_element(suspects.begin(), suspects.end());
    if (!(farthest < bar)) break;
    farthest = true_gap(space, farthest.row, all, executor);
    last_partner = farthest.partner;
    bar = std::min(bar, farthest);
    const std::size_t cleared =
        std::erase_if(suspects, [&](const Gap& suspect) { return !(suspect < bar); });
    if (suspects.size() > 4 * cleared && size > kFirstSample) return false;
  }
  return true;
}

}  // namespace lowdist::embed
