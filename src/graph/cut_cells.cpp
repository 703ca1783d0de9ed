#include "graph/cut_cells.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graph/cut_cells.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/basics.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::graph::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint64_t, 8> kWords;
[[maybe_unused]] constexpr std::size_t kLanes = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;

#if HWY_TARGET != HWY_SCALAR
/// These levels take 15 of 16 edges, and are summed in registers.
constexpr int kShallow = 4;

HWY_INLINE auto reaches(Words thrown, int level) {
  const std::uint64_t bits = ((std::uint64_t{1} << level) - 1) << kFirstLevelBit;
  return hn::Eq(hn::And(thrown, hn::Set(kWords, bits)), hn::Zero(kWords));
}

/// SumOfLanes adds signed numbers, which may not wrap.
HWY_INLINE std::uint64_t total(Words words) {
  std::array<std::uint64_t, kLanes> lanes;
  hn::StoreU(words, kWords, lanes.data());
  return std::accumulate(lanes.begin(), lanes.end(), std::uint64_t{0});
}

/// Sums the changes that reach each shallow level, and marks the few that go deeper. A level gets
/// those that reach it, less those that reach the next.
void add_round_in_lanes(const CellChanges::Columns& changes, std::size_t size, std::uint64_t key,
                        std::size_t levels, Cell* row) {
  const hn::Repartition<std::uint32_t, decltype(kWords)> halves;
  std::uint64_t deep[CellChanges::kMost / 64] = {};
  Words edge_sums[kShallow], count_sums[kShallow];
  for (int level = 0; level < kShallow; ++level) {
    edge_sums[level] = count_sums[level] = hn::Zero(kWords);
  }
  for (std::size_t first = 0; first < size; first += kLanes) {
    const Words keyed = hn::Xor(hn::Load(kWords, changes.hashes + first), hn::Set(kWords, key));
    const Words thrown =
        hn::MulEven(hn::BitCast(halves, keyed), hn::BitCast(halves, hn::ShiftRight<32>(keyed)));
    const Words edges = hn::Load(kWords, changes.edges + first);
    const Words counts = hn::Load(kWords, changes.counts + first);
    for (int level = 0; level < kShallow; ++level) {
      const auto reached = reaches(thrown, level);
      edge_sums[level] = hn::IfThenElse(reached, edge_sums[level] + edges, edge_sums[level]);
      count_sums[level] = hn::IfThenElse(reached, count_sums[level] + counts, count_sums[level]);
    }
    // Highway 1.0's Compress would copy a table to the stack at each step.
    std::uint8_t bits[8];
    hn::StoreMaskBits(kWords, reaches(thrown, kShallow), bits);
    if constexpr (kLanes == 8) {
      reinterpret_cast<std::uint8_t*>(deep)[first / 8] = bits[0];
    } else {
      deep[first / 64] |= std::uint64_t{bits[0]} << first % 64;
    }
  }

  Cell deeper;
  for (std::size_t first = 0; first < size; first += 64) {
    for (std::uint64_t bits = deep[first / 64]; bits != 0; bits &= bits - 1) {
      const std::size_t index = first + std::countr_zero(bits);
      const Cell change{changes.edges[index], changes.counts[index]};
      row[level_of(dice(changes.hashes[index], key), levels)] += change;
      deeper += change;
    }
  }
  for (int level = kShallow; level-- > 0;) {
    const Cell reached{total(edge_sums[level]), total(count_sums[level])};
    row[level] += {reached.edges - deeper.edges, reached.counts - deeper.counts};
    deeper = reached;
  }
}
#endif

void add_changes(CellChanges::Columns& changes, std::size_t size,
                 std::span<const std::uint64_t> keys, std::size_t levels, Cell* table) {
#if HWY_TARGET != HWY_SCALAR
  if (kLanes >= 4 && size >= 32) {
    std::fill(changes.edges + size, changes.edges + round_up(size, kLanes), 0);
    std::fill(changes.counts + size, changes.counts + round_up(size, kLanes), 0);
    for (std::size_t round = 0; round < keys.size(); ++round) {
      add_round_in_lanes(changes, size, keys[round], levels, table + round * levels);
    }
    return;
  }
#endif
  for (std::size_t index = 0; index < size; ++index) {
    add_to_rounds(changes.hashes[index], {changes.edges[index], changes.counts[index]}, keys,
                  levels, table);
  }
}

}  // namespace
}  // namespace lowdist::graph::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::graph {

HWY_EXPORT(add_changes);

void CellChanges::flush(Cell* table) {
  HWY_DYNAMIC_DISPATCH(add_changes)(columns_, std::exchange(size_, 0), round_keys_, levels_, table);
}

}  // namespace lowdist::graph
#endif
