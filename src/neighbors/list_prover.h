#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "neighbors/index.h"

namespace lowdist::neighbors {

/// Back ends find neighbours by approximate keys. This passes on each list that proves enough, and
/// keeps the other queries for an exact scan.
class ListProver {
 public:
  struct Doubt {
    Id query;
    Reach cap;
  };

  ListProver(const ListRequest& request, const ListSink& sink)
      : length_(request.length),
        needed_(request.slack > 1.0 && !request.bounded ? 0 : request.proven),
        slack_(request.slack),
        sink_(sink) {}

  /// `list` has exact keys, in any order. Every other member comes after `floor`, by key and then
  /// by row. Any thread may call this.
  void submit(Id query, std::span<Neighbor> list, Reach floor) {
    for (std::size_t count = 1; count < list.size(); ++count) {  // It is nearly sorted.
      if (!(list[count] < list[count - 1])) continue;
      const Neighbor neighbor = list[count];
      std::size_t place = count;
      for (; place > 0 && neighbor < list[place - 1]; --place) list[place] = list[place - 1];
      list[place] = neighbor;
    }
    std::size_t proven = list.size();
    const auto within_floor = [&](const Neighbor& it) {
      return floor.admits(it.key, it.key, it.row);
    };
    while (proven > 0 && !within_floor(list[proven - 1])) --proven;
    // A true neighbour that the list lacks is at least the floor away.
    const bool near_enough = slack_ > 1.0 && needed_ > 0 && needed_ <= list.size() &&
                             list[needed_ - 1].key <= floor.weight * slack_;
    if (proven >= needed_ || near_enough)
      return sink_({query, list, proven, std::max(floor.weight, 0.0)});

    const std::scoped_lock lock(mutex_);
    doubts_.push_back({query, {}});
    if (list.size() >= length_) doubts_.back().cap = {list[length_ - 1].key, list[length_ - 1].row};
  }

  [[nodiscard]] std::vector<Doubt>& doubts() { return doubts_; }

 private:
  std::size_t length_;
  std::size_t needed_;
  double slack_;
  const ListSink& sink_;
  std::mutex mutex_;
  std::vector<Doubt> doubts_;
};

/// A floor for keys that are known to be at least `key`, with nothing known of their rows.
inline Reach floor_under(double key) { return {key * (1.0 - 0x1p-50) - 0x1p-1020, 0}; }

}  // namespace lowdist::neighbors
