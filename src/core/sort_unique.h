#pragma once

#include <algorithm>
#include <vector>

namespace lowdist {

template <class T>
void sort_unique(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace lowdist
