#include <algorithm>
#include <bit>

#include "embed/parsing.h"
#include "embed/vectors.h"

namespace lowdist::embed {
namespace {

using Names = std::span<const std::uint64_t>;

constexpr std::size_t kLongStretch = 10;
/// These bring 64-bit names down to six labels.
constexpr std::size_t kRelabellings = 4;

/// Names pairs from the left, and a triple at the end if the length, at least 2, is odd.
void cut_plainly(Names names, std::vector<std::uint64_t>& parents) {
  while (!names.empty()) {
    const std::size_t count = names.size() == 3 ? 3 : 2;
    std::uint64_t parent = count;
    for (const std::uint64_t name : names.first(count)) parent = chain(parent, name);
    parents.push_back(parent);
    names = names.subspan(count);
  }
}

/// Labels from 0 to 2 for the names from kRelabellings on. Neighbours differ, as their names do.
std::vector<std::uint64_t> three_labels(Names names) {
  std::vector<std::uint64_t> labels(names.begin(), names.end());
  for (std::size_t pass = 0; pass < kRelabellings; ++pass) {
    for (std::size_t index = labels.size() - 1; index > pass; --index) {
      const int bit = std::countr_zero(labels[index] ^ labels[index - 1]);
      labels[index] = 2 * static_cast<std::uint64_t>(bit) + (labels[index] >> bit & 1);
    }
  }
  for (const std::uint64_t high : {3, 4, 5}) {
    for (std::size_t index = kRelabellings; index < labels.size(); ++index) {
      if (labels[index] != high) continue;
      const std::uint64_t left = index > kRelabellings ? labels[index - 1] : high;
      const std::uint64_t right = index + 1 < labels.size() ? labels[index + 1] : high;
      labels[index] = static_cast<std::uint64_t>(std::countr_one(1U << left | 1U << right));
    }
  }
  return labels;
}

/// Cuts a stretch without repeats before each peak of its labels, and each trough beside no peak.
void cut_stretch(Names names, std::vector<std::uint64_t>& parents) {
  if (names.size() < kLongStretch) return cut_plainly(names, parents);
  const std::vector<std::uint64_t> labels = three_labels(names);
  const auto is_peak = [&](std::size_t index) {
    return index > kRelabellings && index + 1 < labels.size() &&
           labels[index] > std::max(labels[index - 1], labels[index + 1]);
  };
  std::size_t begin = 0;
  for (std::size_t index = kRelabellings + 1; index + 1 < labels.size(); ++index) {
    const bool is_trough = labels[index] < std::min(labels[index - 1], labels[index + 1]);
    if (is_peak(index) || (is_trough && !is_peak(index - 1) && !is_peak(index + 1))) {
      cut_plainly(names.subspan(begin, index - begin), parents);
      begin = index;
    }
  }
  cut_plainly(names.subspan(begin), parents);
}

/// Splits into runs of one name and the stretches between them. A stretch of one name joins the run
/// on its left, or else that on its right.
std::vector<std::uint64_t> parents_of(Names names) {
  const auto stretch_end = [&](std::size_t index) {
    const Names rest = names.subspan(index);
    return index + static_cast<std::size_t>(std::ranges::adjacent_find(rest) - rest.begin());
  };
  std::vector<std::uint64_t> parents;
  for (std::size_t begin = 0, end = 0; begin < names.size(); begin = end) {
    end = stretch_end(begin);
    if (end - begin > 1) {
      cut_stretch(names.subspan(begin, end - begin), parents);
      continue;
    }
    const std::uint64_t repeated = names[end];
    while (end < names.size() && names[end] == repeated) ++end;
    if (stretch_end(end) == end + 1) ++end;
    cut_plainly(names.subspan(begin, end - begin), parents);
  }
  return parents;
}

}  // namespace

std::vector<std::uint64_t> parse_forwards(std::span<const std::uint32_t> string,
                                          Executor& executor) {
  std::vector<std::uint64_t> names(string.size());
  std::ranges::transform(string, names.begin(), [](std::uint32_t leaf) { return chain(0, leaf); });
  for (std::size_t level = 0; names.size() - level > 1;) {
    executor.poll();
    const std::vector<std::uint64_t> parents = parents_of(Names(names).subspan(level));
    level = names.size();
    names.insert(names.end(), parents.begin(), parents.end());
  }
  return names;
}

}  // namespace lowdist::embed
