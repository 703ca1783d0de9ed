#include "neighbors/cuda/workshop.h"

#include <algorithm>

#include "kernels/cuda/sift.h"

namespace lowdist::cuda {
namespace {

/// Its pair and key, and its share of the sort's space, or of the links and heaps.
constexpr std::size_t kBytesPerSurvivor = 32;
constexpr std::size_t kLeastCapacity = std::size_t{kTileQueries} * kTileMembers;
/// More gain nothing, and make a step too long to cancel.
constexpr std::size_t kMostCapacity = std::size_t{1} << 25;
/// A row's step, norm, numbers and label, and what it needs as a query or in a sort.
constexpr std::size_t kBookkeepingBytes = 112;

}  // namespace

Workshop::Workshop(Frames frames, const Rows& shape, std::size_t memory, std::size_t most_pairs)
    : frames_(std::move(frames)), code_width_(cuda::code_width(frames_.norm(), shape)) {
  const std::size_t budget = memory_budget();
  const std::size_t workspace = std::min(memory, budget / 4);
  const std::size_t capacity = std::clamp(std::min(workspace / kBytesPerSurvivor, most_pairs),
                                          kLeastCapacity, kMostCapacity);
  pairs = DeviceArray<Pair>(capacity);
  keys = DeviceArray<double>(capacity);
  room_for_rows_ = budget - workspace;
}

std::size_t Workshop::bytes_per_row(const RowSource& source) const {
  return source.bytes_per_row() + code_width_ + sizeof(float) * frames_.cells() + kBookkeepingBytes;
}

std::size_t Workshop::shard_size(const RowSource& source, std::size_t rows) const {
  if (holds(source, rows)) return rows;
  // Room for queries, for members, and for a shard that another list keeps at hand.
  return std::max<std::size_t>(room_for_rows_ / 3 / bytes_per_row(source), 1);
}

}  // namespace lowdist::cuda
