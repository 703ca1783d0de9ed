// The nearest few points of each lane's query, by approximate keys. Included once per target.
#if defined(LOWDIST_KERNELS_SHORTLIST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_SHORTLIST_INL_H
#undef LOWDIST_KERNELS_SHORTLIST_INL_H
#else
#define LOWDIST_KERNELS_SHORTLIST_INL_H
#endif

#include "core/basics.h"
#include "kernels/norms-inl.h"
#include "kernels/shortlist.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

/// An entry is a float key whose low bits are replaced by a tag that names the point. Sorting
/// networks can then keep the lists in order by integer minima and maxima alone, without branches.
///
/// A tag below the list's padded length is a row of `resolved_`. Any other names a batch of eight
/// consecutive points and the place in it. When batches run out, every entry is resolved.
class Shortlist {
 public:
  static constexpr std::size_t kBatch = 8;

  /// `length` is at most kMaxShortlist.
  HWY_INLINE void reset(std::size_t length) {
    length_ = length;
    padded_ = round_up(length, kBatch);
    next_batch_ = padded_ / kBatch;
    for (std::size_t rank = 0; rank < padded_; ++rank) store(hn::Set(kInts, kEmpty), rank);
  }

  /// Each lane's last key, rounded down. No point that was offered and is not listed is nearer.
  [[nodiscard]] HWY_INLINE Floats last_keys() const {
    return hn::BitCast(kFloats, without_tag(load(length_ - 1)));
  }

  /// Offers the points from `first` on, whose keys must not be negative.
  HWY_INLINE void offer(Id first, const Floats* keys) {
    if (HWY_UNLIKELY(next_batch_ == kTags / kBatch)) resolve();
    batches_[next_batch_] = first;
    const Ints first_tag = hn::Set(kInts, static_cast<std::int32_t>(next_batch_++ * kBatch));
    Ints incoming[kBatch];
    for (std::size_t place = 0; place < kBatch; ++place) {
      const Ints tag = hn::Or(first_tag, hn::Set(kInts, static_cast<std::int32_t>(place)));
      incoming[place] = hn::Or(without_tag(hn::BitCast(kInts, keys[place])), tag);
    }
    sort(incoming);
    std::size_t rank = padded_ - kBatch;
    while (rank > 0 && !hn::AllFalse(kInts, hn::Lt(incoming[0], load(rank - 1)))) rank -= kBatch;
    for (; rank + kBatch < padded_; rank += kBatch) merge<true>(rank, incoming);
    merge<false>(rank, incoming);
  }

  /// The point at `rank` in a lane's list, or kNoId if the list is shorter.
  [[nodiscard]] HWY_INLINE Id point(std::size_t rank, std::size_t lane) const {
    const std::int32_t entry = entries_[rank][lane];
    if (entry >= kEmpty) return kNoId;
    const auto tag = static_cast<Id>(entry) % kTags;
    return tag < padded_ ? resolved_[tag][lane] : batches_[tag / kBatch] + tag % Id{kBatch};
  }

 private:
  static constexpr Id kTags = 1024;
  static constexpr std::int32_t kEmpty = 0x7F800000;  // Infinity.

  [[nodiscard]] HWY_INLINE Ints load(std::size_t rank) const {
    return hn::Load(kInts, entries_[rank]);
  }

  HWY_INLINE void store(Ints entries, std::size_t rank) {
    hn::Store(entries, kInts, entries_[rank]);
  }

  static HWY_INLINE Ints without_tag(Ints entries) {
    return hn::AndNot(hn::Set(kInts, kTags - 1), entries);
  }

  template <std::size_t Low, std::size_t High, std::size_t... More>
  static HWY_INLINE void order(Ints* values) {
    const Ints least = hn::Min(values[Low], values[High]);
    values[High] = hn::Max(values[Low], values[High]);
    values[Low] = least;
    if constexpr (sizeof...(More) > 0) order<More...>(values);
  }

  static HWY_INLINE void sort(Ints* values) {
    order<0, 1, 2, 3, 4, 5, 6, 7>(values);
    order<0, 2, 1, 3, 4, 6, 5, 7>(values);
    order<1, 2, 5, 6, 0, 4, 3, 7>(values);
    order<1, 5, 2, 6>(values);
    order<2, 4, 3, 5>(values);
    order<1, 2, 3, 4, 5, 6>(values);
  }

  static HWY_INLINE void sort_bitonic(Ints* values) {
    order<0, 4, 1, 5, 2, 6, 3, 7>(values);
    order<0, 2, 1, 3, 4, 6, 5, 7>(values);
    order<0, 1, 2, 3, 4, 5, 6, 7>(values);
  }

  /// Keeps the least eight of `incoming` and the entries from `rank` on, and passes on the rest.
  template <bool PassOn>
  HWY_INLINE void merge(std::size_t rank, Ints* incoming) {
    Ints kept[kBatch];
    for (std::size_t place = 0; place < kBatch; ++place) {
      const Ints listed = load(rank + place);
      Ints& rival = incoming[kBatch - 1 - place];
      kept[place] = hn::Min(listed, rival);
      if constexpr (PassOn) rival = hn::Max(listed, rival);
    }
    sort_bitonic(kept);
    for (std::size_t place = 0; place < kBatch; ++place) store(kept[place], rank + place);
    if constexpr (PassOn) sort_bitonic(incoming);
  }

  HWY_NOINLINE void resolve() {
    Id points[kMaxShortlist];
    for (std::size_t lane = 0; lane < kFloatLanes; ++lane) {
      for (std::size_t rank = 0; rank < padded_; ++rank) points[rank] = point(rank, lane);
      for (std::size_t rank = 0; rank < padded_; ++rank) resolved_[rank][lane] = points[rank];
    }
    for (std::size_t rank = 0; rank < padded_; ++rank) {
      store(hn::Or(without_tag(load(rank)), hn::Set(kInts, static_cast<std::int32_t>(rank))), rank);
    }
    next_batch_ = padded_ / kBatch;
  }

  HWY_ALIGN std::int32_t entries_[kMaxShortlist][kFloatLanes];
  Id resolved_[kMaxShortlist][kFloatLanes];
  Id batches_[kTags / kBatch];
  std::size_t length_ = 0;
  std::size_t padded_ = 0;
  std::size_t next_batch_ = 0;
};

/// The least of a batch of keys, lane by lane.
HWY_INLINE Floats least_of_batch(const Floats* keys) {
  return hn::Min(hn::Min(hn::Min(keys[0], keys[1]), hn::Min(keys[2], keys[3])),
                 hn::Min(hn::Min(keys[4], keys[5]), hn::Min(keys[6], keys[7])));
}

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
