#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <mutex>
#include <span>

#include "core/buffer.h"
#include "kernels/sift.h"
#include "kernels/sort.h"

namespace lowdist::neighbors {

/// For each point of a panel, the points with the least bounds. Any thread may offer more.
///
/// A short list is kept in order. A long one is a pile of offers that is sorted and cut when full.
class PanelLists {
 public:
  /// A bound that is not negative, above a point, so that entries sort as integers.
  using Entry = std::uint64_t;

  static Id point_of(Entry entry) { return static_cast<Id>(entry); }
  static float bound_of(Entry entry) { return std::bit_cast<float>(static_cast<Id>(entry >> 32)); }
  static std::size_t bytes(std::size_t length) {
    return kernels::kPanel * room(length) * sizeof(Entry);
  }

  /// A list takes no bound above its cap.
  void start(std::size_t length, const kernels::PerLane<float>& caps) {
    length_ = length;
    entries_ = Buffer<Entry>(kernels::kPanel * room(length));
    for (std::size_t lane = 0; lane < kernels::kPanel; ++lane) {
      last_[lane] = entry_of(caps[lane], kNoId);
      if (length <= kShort) std::fill_n(list(lane), length, last_[lane]);
    }
  }

  /// The largest bound that each list would take from the points from `first` on.
  void load_reaches(Id first, kernels::PerLane<float>& reaches) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t lane = 0; lane < kernels::kPanel; ++lane) {
      // A tie with a later point is lost, and the borrow makes that the float just below.
      reaches[lane] = bound_of(std::max<Entry>(last_[lane], first) - first);
    }
  }

  /// `seen` turns a survivor into a lane of this panel and the point on offer.
  template <class Seen>
  void offer(std::span<const kernels::Survivor> survivors, const Seen& seen) {
    const std::scoped_lock lock(mutex_);
    for (const kernels::Survivor& pair : survivors) {
      const auto [lane, point] = seen(pair);
      const Entry entry = entry_of(pair.bound, point);
      if (length_ > kShort) {
        list(lane)[sizes_[lane]] = entry;
        sizes_[lane] += entry < last_[lane] ? 1 : 0;
        if (sizes_[lane] == room(length_)) cut(lane);
      } else if (entry < last_[lane]) {
        insert(lane, entry);
      }
    }
  }

  /// Returns a list in order, once the offers are over.
  std::span<const Entry> finish(std::size_t lane) {
    if (length_ > kShort) cut(lane);
    return {list(lane), sizes_[lane]};
  }

  /// Every offer that a finished list lacks comes after this. It is the cap if the list is not
  /// full.
  [[nodiscard]] Entry last(std::size_t lane) const { return last_[lane]; }

 private:
  static constexpr std::size_t kShort = 16;

  static Entry entry_of(float bound, Id point) {
    return Entry{std::bit_cast<std::uint32_t>(bound) & 0x7FFFFFFFU} << 32 | point;
  }

  static std::size_t room(std::size_t length) {
    return length <= kShort ? length : length + length / 2;
  }

  Entry* list(std::size_t lane) { return &entries_[lane * room(length_)]; }

  /// Has no branch to mispredict.
  void insert(std::size_t lane, Entry entry) {
    Entry* entries = list(lane);
    for (std::size_t rank = length_; --rank > 0;) {
      entries[rank] = std::min(entries[rank], std::max(entries[rank - 1], entry));
    }
    entries[0] = std::min(entries[0], entry);
    last_[lane] = entries[length_ - 1];
    sizes_[lane] += sizes_[lane] < length_ ? 1 : 0;
  }

  void cut(std::size_t lane) {
    kernels::sort({list(lane), sizes_[lane]});
    if (sizes_[lane] < length_) return;
    sizes_[lane] = static_cast<std::uint16_t>(length_);
    last_[lane] = list(lane)[length_ - 1];
  }

  kernels::PerLane<Entry> last_{};
  kernels::PerLane<std::uint16_t> sizes_{};
  std::mutex mutex_;
  Buffer<Entry> entries_;
  std::size_t length_ = 0;
};

}  // namespace lowdist::neighbors
