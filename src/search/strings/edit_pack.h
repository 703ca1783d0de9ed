#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"
#include "search/strings/alphabet.h"

namespace lowdist::search {

/// Exact edit distances from one string to several others of one length, each in a vector's lane.
class EditPack {
 public:
  static constexpr std::size_t kLanes = 16;
  using Distances = std::array<std::uint64_t, kLanes>;

  EditPack(const Alphabet& alphabet, EditMetric metric, Executor& executor)
      : symbols_(alphabet.size()), metric_(metric), executor_(executor) {}

  /// Whether so many strings are quicker here than one by one, within a few megabytes.
  [[nodiscard]] bool serves(std::size_t count, std::size_t query_length, std::size_t length) const;

  /// Each distance, or any number above `cutoff` if it is. The lengths differ by at most that.
  Distances distances(Text query, std::span<const Text> others, std::size_t cutoff);

 private:
  struct alignas(8 * kLanes) Lanes : std::array<std::uint64_t, kLanes> {};

  std::size_t symbols_;
  std::vector<Lanes> masks_;
  std::vector<Lanes> slopes_;
  EditMetric metric_;
  Executor& executor_;
};

}  // namespace lowdist::search
