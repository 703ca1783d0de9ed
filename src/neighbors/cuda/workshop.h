#pragma once

#include <cstddef>

#include "kernels/cuda/sort.h"
#include "neighbors/cuda/frames.h"

namespace lowdist::cuda {

/// What all searches of one data set share: the frames, the room for survivors, and the rule for
/// how many rows the GPU holds at once. One thread at a time may use it.
class Workshop {
 public:
  /// `memory` caps the workspace. No search has more than `most_pairs` pairs.
  Workshop(Frames frames, const Rows& shape, std::size_t memory, std::size_t most_pairs);

  [[nodiscard]] const Frames& frames() const { return frames_; }
  [[nodiscard]] std::size_t code_width() const { return code_width_; }
  /// How many survivors fit.
  [[nodiscard]] std::size_t capacity() const { return pairs.size(); }

  /// Whether so many rows fit at once, with their codes.
  [[nodiscard]] bool holds(const RowSource& source, std::size_t rows) const {
    return rows <= room_for_rows_ / bytes_per_row(source);
  }
  /// The most rows in a shard, if the searches have `rows` in all.
  [[nodiscard]] std::size_t shard_size(const RowSource& source, std::size_t rows) const;

  DeviceArray<Pair> pairs;
  DeviceArray<double> keys;
  DeviceArray<unsigned long long> count{1};
  Sorter sorter;

 private:
  [[nodiscard]] std::size_t bytes_per_row(const RowSource& source) const;

  Frames frames_;
  std::size_t code_width_;
  std::size_t room_for_rows_;
};

}  // namespace lowdist::cuda
