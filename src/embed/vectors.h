#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/executor.h"
#include "core/random.h"
#include "lowdist/embed.h"

namespace lowdist::embed {

/// A coordinate's name and its value.
using Entry = std::pair<std::uint64_t, double>;
using Entries = std::vector<Entry>;

/// Extends the hash of a sequence by one element.
constexpr std::uint64_t chain(std::uint64_t hash, std::uint64_t next) {
  return mix_bits(mix_bits(hash + 0x9E3779B97F4A7C15) ^ next);
}

/// Sorts the entries from `first` on, and combines the values of those with one name.
template <class Combine>
void fold(Entries& entries, std::size_t first, const Combine& combine) {
  std::sort(entries.begin() + static_cast<std::ptrdiff_t>(first), entries.end());
  std::size_t end = first;
  for (std::size_t index = first; index < entries.size(); ++index) {
    if (end > first && entries[end - 1].first == entries[index].first) {
      entries[end - 1].second = combine(entries[end - 1].second, entries[index].second);
    } else {
      entries[end++] = entries[index];
    }
  }
  entries.resize(end);
}

/// Throws Error, with the advice, if an embedding could have too many values.
void check_size(double values, std::string_view advice);

/// Vectors of zeros, of which neither side is certain.
Embedding dense_vectors(Metric metric, std::size_t items, std::size_t columns);

/// Calls `vector_of` for each item in parallel. Neither side is certain.
Embedding sparse_vectors(Metric metric, std::size_t items,
                         const std::function<Entries(std::size_t item)>& vector_of,
                         Executor& executor);

}  // namespace lowdist::embed
