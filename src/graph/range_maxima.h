#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "core/shared_array.h"

namespace lowdist::graph {

/// The largest of any run of values that are not negative, in constant time.
class RangeMaxima {
 public:
  RangeMaxima() = default;

  explicit RangeMaxima(SharedArray<double> values) : values_(std::move(values)) {
    std::vector<double> row(values_.size() / kBlock);
    for (std::size_t block = 0; block < row.size(); ++block) {
      row[block] = scan(block * kBlock, (block + 1) * kBlock);
    }
    for (std::size_t width = 1; width <= row.size(); width *= 2) {
      runs_.push_back(row);
      for (std::size_t block = 0; block + width < row.size(); ++block) {
        row[block] = std::max(row[block], row[block + width]);
      }
    }
  }

  /// Zero for no values.
  [[nodiscard]] double largest(std::size_t begin, std::size_t end) const {
    const std::size_t first = divide_up(begin, kBlock), last = end / kBlock;
    if (first >= last) return scan(begin, end);
    const std::size_t level = std::bit_width(last - first) - 1;
    return std::max({scan(begin, first * kBlock), runs_[level][first],
                     runs_[level][last - (std::size_t{1} << level)], scan(last * kBlock, end)});
  }

 private:
  static constexpr std::size_t kBlock = 32;

  [[nodiscard]] double scan(std::size_t begin, std::size_t end) const {
    double most = 0.0;
    for (std::size_t index = begin; index < end; ++index) most = std::max(most, values_[index]);
    return most;
  }

  SharedArray<double> values_;
  std::vector<std::vector<double>> runs_;  ///< Row i has the maxima of 2^i blocks from each block.
};

}  // namespace lowdist::graph
