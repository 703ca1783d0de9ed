#include "search/strings/piece_index.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/random.h"
#include "core/sort_unique.h"

namespace lowdist::search {
namespace {

/// So many postings are read in the time of one exact distance.
constexpr std::size_t kPostingsPerDistance = 16;

/// For each class, whether it occurs an odd number of times. An edit flips at most two of these.
std::uint32_t parities_of(Text text) {
  std::uint32_t parities = 0;
  for (const Symbol symbol : text) parities ^= 1U << symbol % kClasses;
  return parities;
}

}  // namespace

PieceIndex::PieceIndex(const SortedStrings& strings, const SortedStrings::Group& group,
                       std::size_t radius, Executor& executor)
    : length_(group.length),
      radius_(radius),
      buckets_per_piece_(std::bit_ceil(group.size())),
      starts_((radius + 1) * (buckets_per_piece_ + 1)),
      postings_((radius + 1) * group.size()) {
  executor.for_each(radius + 1, 1, [&](std::size_t piece) {
    std::vector<std::size_t> buckets(group.size());
    for (Id index = 0; index < group.size(); ++index) {
      if (index % kLightBlock == 0) executor.poll();
      buckets[index] = bucket_of(strings.text(group, group.begin + index), start_of(piece), piece);
      ++starts_[buckets[index]];
    }
    const std::span own =
        std::span(starts_).subspan(piece * (buckets_per_piece_ + 1), buckets_per_piece_ + 1);
    std::partial_sum(own.begin(), own.end(), own.begin());
    for (auto index = static_cast<Id>(group.size()); index-- > 0;) {
      postings_[piece * group.size() + --starts_[buckets[index]]] = {
          group.begin + index, parities_of(strings.text(group, group.begin + index))};
    }
  });
}

std::size_t PieceIndex::bucket_of(Text text, std::size_t start, std::size_t piece) const {
  std::uint64_t hash = 0;
  for (const Symbol symbol : text.subspan(start, start_of(piece + 1) - start_of(piece))) {
    hash = (hash + symbol) * 0x9E3779B97F4A7C15;
  }
  return piece * (buckets_per_piece_ + 1) + (mix_bits(hash) & (buckets_per_piece_ - 1));
}

bool PieceIndex::candidates(Text query, Id end, std::size_t most, std::vector<Id>& places) const {
  const auto as_signed = [](std::size_t value) { return static_cast<std::ptrdiff_t>(value); };
  const std::ptrdiff_t longer_by = std::ssize(query) - as_signed(length_);
  const std::size_t strings = postings_.size() / (radius_ + 1);
  const std::uint32_t parities = parities_of(query);
  std::size_t read = 0;
  places.clear();
  for (std::size_t piece = 0; piece <= radius_; ++piece) {
    // Some unedited piece has no more edits before it, or after it, than there are pieces there.
    const std::ptrdiff_t before = as_signed(piece);
    const std::ptrdiff_t after = as_signed(radius_ - piece);
    const std::ptrdiff_t own = as_signed(start_of(piece));
    const std::ptrdiff_t first = own + std::max({-before, longer_by - after, -own});
    const std::ptrdiff_t last =
        own +
        std::min({before, longer_by + after, std::ssize(query) - as_signed(start_of(piece + 1))});
    const Posting* postings = &postings_[piece * strings];
    for (std::ptrdiff_t start = first; start <= last; ++start) {
      const std::size_t bucket = bucket_of(query, static_cast<std::size_t>(start), piece);
      const std::span found(postings + starts_[bucket], postings + starts_[bucket + 1]);
      read += found.size();
      if (read / kPostingsPerDistance + places.size() > most) return false;
      for (const auto [place, its_parities] : found) {
        if (place >= end) break;
        if (std::popcount(parities ^ its_parities) <= as_signed(2 * radius_))
          places.push_back(place);
      }
    }
  }
  if (places.size() > most) return false;
  sort_unique(places);
  return true;
}

}  // namespace lowdist::search
