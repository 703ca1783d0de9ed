#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/union_find.h"

namespace lowdist {

/// Gives each item its set's number, in the order of the sets' first items. Returns their count.
template <class Label>
Label number_sets(UnionFind& sets, std::span<Label> labels) {
  constexpr auto kUnnumbered = static_cast<Label>(-1);
  std::ranges::fill(labels, kUnnumbered);
  Label count = 0;
  for (Id item = 0; item < labels.size(); ++item) {
    Label& label = labels[sets.find(item)];
    if (label == kUnnumbered) label = count++;
    labels[item] = label;
  }
  return count;
}

inline std::vector<std::int64_t> number_sets(UnionFind& sets, std::size_t items) {
  std::vector<std::int64_t> labels(items);
  number_sets(sets, std::span(labels));
  return labels;
}

}  // namespace lowdist
