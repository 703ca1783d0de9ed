// Fisher and Yates's shuffle. Its forms use their random numbers differently, and seeded results
// and stored files depend on which one a caller takes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/random.h"

namespace lowdist {

inline void shuffle(std::span<Id> items, Random& random) {
  for (std::size_t count = items.size(); count > 1; --count) {
    std::swap(items[count - 1], items[random.below(count)]);
  }
}

/// Keeps at most `count` of the items, in random order.
inline void keep_random(std::vector<Id>& items, std::size_t count, Random& random) {
  count = std::min(count, items.size());
  for (std::size_t place = 0; place < count; ++place) {
    std::swap(items[place], items[place + random.below(items.size() - place)]);
  }
  items.resize(count);
}

/// `item(index)` for each index below `count`, in random order.
template <class Item>
std::vector<Id> random_order(std::size_t count, Random& random, const Item& item) {
  std::vector<Id> order(count);
  for (std::size_t index = 0; index < count; ++index) {
    order[index] = item(index);
    std::swap(order[index], order[random.below(index + 1)]);
  }
  return order;
}

inline std::vector<Id> random_order(std::size_t count, Random& random) {
  return random_order(count, random, [](std::size_t index) { return static_cast<Id>(index); });
}

}  // namespace lowdist
