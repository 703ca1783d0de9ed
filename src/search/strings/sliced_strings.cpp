#include "search/strings/sliced_strings.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "kernels/targets.h"
#include "search/strings/band.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/strings/sliced_strings.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#ifndef LOWDIST_SLICED_STRINGS_SHARED
#define LOWDIST_SLICED_STRINGS_SHARED
namespace lowdist::search {
namespace {

constexpr std::size_t kWordBits = 64;
constexpr std::size_t kBlockWords = SlicedStrings::kBlock / kWordBits;
/// Smaller groups have no bitmaps.
constexpr std::size_t kLeastGroup = 8;

/// The words in each bitmap of the block that starts at `place`. A group's last may have fewer.
std::size_t words_in_block(const SortedStrings::Group& group, std::size_t place) {
  return std::min(divide_up(group.end - place, kWordBits), kBlockWords);
}

struct SlicedScan {
  const SortedStrings::Group& group;
  const std::uint64_t* words;
  std::size_t classes;
  Text query;
  Band band;
  Id begin;
  Id end;
  std::vector<Id>* least_edits;
};

}  // namespace
}  // namespace lowdist::search
#endif

HWY_BEFORE_NAMESPACE();
namespace lowdist::search::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using WordTag = hn::CappedTag<std::uint64_t, kBlockWords>;
using Bits = hn::Vec<WordTag>;
constexpr WordTag kWords;
constexpr std::size_t kLanes = hn::MaxLanes(kWords);

/// The strings in which a cell is one above its neighbour, and those in which it is one below.
struct Slope {
  // On Arm, GCC compiles an implicit constructor without the target's instructions, and then fails.
  HWY_INLINE Slope() {}
  HWY_INLINE Slope(Bits rising, Bits falling) : up(rising), down(falling) {}

  Bits up;
  Bits down;
};

/// Sets `beyond[e]` to the strings whose last diagonal rises more than e times, up to the spare
/// edits. `Width` cells of the band are kept in registers. A width of 0 stands for any band.
template <std::size_t Width, std::size_t Spare>
HWY_INLINE void count_rises(const SlicedScan& scan, const std::uint64_t* words, std::size_t stride,
                            Bits* beyond) {
  const Band& band = scan.band;
  const std::size_t width = Width > 0 ? Width : static_cast<std::size_t>(band.high - band.low + 1);
  const std::size_t spare = Width > 0 ? Spare : static_cast<std::size_t>(band.spare);
  const auto counted = static_cast<std::size_t>(band.last - band.low);
  const std::size_t position = scan.classes * stride;
  const Bits none = hn::Zero(kWords);
  const Bits all = hn::Not(none);

  // The slope along the row above, into the column of each cell but the last, is in the next
  // element. Left of column 0 the table is continued by a fall, which no match can change.
  Slope above[Width > 0 ? Width : SlicedStrings::kMaxRadius + 1];
  for (std::size_t cell = 1; cell < width; ++cell) {
    const bool falls = band.low + static_cast<std::ptrdiff_t>(cell) <= 0;
    above[cell] = falls ? Slope{none, all} : Slope{all, none};
  }
  for (std::size_t edits = 0; edits <= spare; ++edits) beyond[edits] = none;

  words += band.low * static_cast<std::ptrdiff_t>(position);
  for (std::size_t row = 0; row < scan.query.size(); ++row, words += position) {
    const std::uint64_t* matches = words + scan.query[row] % kClasses * stride;
    Slope left{all, none};
    Bits kept = none;
    for (std::size_t cell = 0; cell < width; ++cell) {
      const Slope top = cell + 1 < width ? above[cell + 1] : Slope{all, none};
      const Bits level = hn::Or3(hn::LoadU(kWords, matches + cell * position), top.down, left.down);
      if (cell == counted) kept = level;
      above[cell] = {hn::Or(left.down, hn::Not(hn::Or(level, left.up))), hn::And(left.up, level)};
      left = {hn::Or(top.down, hn::Not(hn::Or(level, top.up))), hn::And(top.up, level)};
    }
    for (std::size_t edits = spare; edits > 0; --edits) {
      beyond[edits] = hn::Or(beyond[edits], hn::AndNot(kept, beyond[edits - 1]));
    }
    beyond[0] = hn::Or(beyond[0], hn::Not(kept));
    if (row > spare && hn::AllTrue(kWords, hn::Eq(beyond[spare], all))) break;
  }
}

/// The rises of one string, which are at most `spare`.
HWY_INLINE Id rises_of(const Bits* beyond, std::size_t spare, std::size_t lane, std::uint64_t bit) {
  const Bits* first_clear =
      std::partition_point(beyond, beyond + spare, [=](const Bits& strings) HWY_ATTR {
        std::uint64_t word = 0;
        std::memcpy(&word, reinterpret_cast<const char*>(&strings) + lane * sizeof(word),
                    sizeof(word));
        return (word & bit) != 0;
      });
  return static_cast<Id>(first_clear - beyond);
}

template <std::size_t Width, std::size_t Spare>
void scan_blocks(const SlicedScan& scan, std::vector<Id>& places) {
  const SortedStrings::Group& group = scan.group;
  for (std::size_t first = scan.begin; first < scan.end; first += kLanes * kWordBits) {
    const std::size_t block = (first - group.begin) / SlicedStrings::kBlock;
    const std::size_t word = (first - group.begin) / kWordBits % kBlockWords;
    Bits beyond[(Width > 0 ? Spare : SlicedStrings::kMaxRadius) + 1];
    count_rises<Width, Spare>(
        scan, scan.words + block * group.length * scan.classes * kBlockWords + word,
        words_in_block(group, group.begin + block * SlicedStrings::kBlock), beyond);
    const std::size_t spare = Width > 0 ? Spare : static_cast<std::size_t>(scan.band.spare);
    const Bits near = hn::Not(beyond[spare]);
    std::uint8_t lanes[8] = {};
    hn::StoreMaskBits(kWords, hn::Not(hn::Eq(near, hn::Zero(kWords))), lanes);
    HWY_ALIGN std::uint64_t bits[kLanes];
    hn::Store(near, kWords, bits);
    for (unsigned rest = lanes[0]; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(rest));
      for (std::uint64_t set = bits[lane]; set != 0; set &= set - 1) {
        const std::size_t place = first + lane * kWordBits + std::countr_zero(set);
        if (place >= scan.end) break;
        places.push_back(static_cast<Id>(place));
        if (Width == 0 && scan.least_edits != nullptr) {
          scan.least_edits->push_back(static_cast<Id>(std::abs(scan.band.last)) +
                                      rises_of(beyond, spare, lane, set & (0 - set)));
        }
      }
    }
  }
}

void scan_group(const SlicedScan& scan, std::vector<Id>& places) {
  // By spare edits and then by width, for every radius up to 4.
  using Scanner = void (*)(const SlicedScan&, std::vector<Id>&);
  constexpr Scanner kAny = scan_blocks<0, 0>;
  static constexpr Scanner kFixed[5][5] = {
      {scan_blocks<1, 0>, scan_blocks<2, 0>, scan_blocks<3, 0>, scan_blocks<4, 0>,
       scan_blocks<5, 0>},
      {scan_blocks<1, 1>, scan_blocks<2, 1>, scan_blocks<3, 1>, scan_blocks<4, 1>, kAny},
      {kAny, kAny, scan_blocks<3, 2>, scan_blocks<4, 2>, scan_blocks<5, 2>},
      {kAny, kAny, scan_blocks<3, 3>, scan_blocks<4, 3>, kAny},
      {kAny, kAny, kAny, kAny, scan_blocks<5, 4>}};
  const std::ptrdiff_t reach = scan.band.high - scan.band.low;
  (scan.band.spare < 5 && reach < 5 ? kFixed[scan.band.spare][reach] : kAny)(scan, places);
}

}  // namespace
}  // namespace lowdist::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::search {

HWY_EXPORT(scan_group);

SlicedStrings::SlicedStrings(const SortedStrings& strings, Executor& executor)
    : strings_(strings), classes_(std::min(strings.alphabet().size(), kClasses)) {
  const std::size_t longest = strings.groups().back().length;
  const std::size_t room = (std::min(kMaxRadius, 2 * longest) * classes_ + 1) * kBlockWords;
  std::vector<std::pair<std::size_t, std::size_t>> blocks;
  std::size_t total = room;
  for (const SortedStrings::Group& group : strings.groups()) {
    first_words_.push_back(total);
    if (group.size() < kLeastGroup) continue;
    for (std::size_t block = 0; block < divide_up(group.size(), kBlock); ++block) {
      blocks.emplace_back(first_words_.size() - 1, block);
    }
    total += round_up(divide_up(group.size(), kWordBits) * group.length * classes_, kBlockWords);
  }
  words_ = Buffer<std::uint64_t>(total + room, 0);
  executor.for_each(blocks.size(), 8,
                    [&](std::size_t task) { fill_block(blocks[task].first, blocks[task].second); });
}

void SlicedStrings::fill_block(std::size_t group, std::size_t block) {
  const SortedStrings::Group& own = strings_.groups()[group];
  const std::size_t first = own.begin + block * kBlock;
  const std::size_t stride = words_in_block(own, first);
  std::uint64_t* words = &words_[first_words_[group] + block * own.length * classes_ * kBlockWords];
  for (std::size_t bit = 0; bit < std::min(kBlock, own.end - first); ++bit) {
    std::uint64_t* position = words + bit / kWordBits;
    for (const Symbol symbol : strings_.text(own, first + bit)) {
      position[symbol % kClasses * stride] |= std::uint64_t{1} << bit % kWordBits;
      position += classes_ * stride;
    }
  }
}

void SlicedStrings::candidates(Text query, std::size_t group, Id begin, Id end, std::size_t radius,
                               std::vector<Id>& places, std::vector<Id>* least_edits) const {
  const SortedStrings::Group& own = strings_.groups()[group];
  radius = std::min(radius, std::max(own.length, query.size()));  // Every string is within that.
  // A wide band over few strings costs more than their exact distances.
  if (radius > std::min(kMaxRadius, 2 * own.length) || end - begin < kLeastGroup + radius / 4) {
    places.resize(places.size() + (end - begin));
    std::iota(places.end() - (end - begin), places.end(), begin);
    return;
  }
  const SlicedScan scan{own,
                        &words_[first_words_[group]],
                        classes_,
                        query,
                        {query.size(), own.length, radius},
                        begin,
                        end,
                        least_edits};
  HWY_DYNAMIC_DISPATCH(scan_group)(scan, places);
}

}  // namespace lowdist::search
#endif
