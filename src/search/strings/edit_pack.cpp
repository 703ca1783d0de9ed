#include "search/strings/edit_pack.h"

#include "kernels/targets.h"
#include "search/strings/edit_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/strings/edit_pack.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::search::HWY_NAMESPACE {
namespace {

/// Each step waits for the one before, so two vectors at once keep the processor busy. The
/// compiler's own vectors have the operators that let one source serve single words too.
constexpr std::size_t kPackLanes =
    std::min<std::size_t>(2 * HWY_LANES(std::uint64_t), EditPack::kLanes);
using Words [[gnu::vector_size(8 * kPackLanes)]] = std::uint64_t;

struct PackedStrings {
  [[nodiscard]] std::size_t size() const { return texts.front().size(); }

  [[nodiscard]] bool are_beyond(const Words& distances, std::size_t radius) const {
    for (std::size_t lane = 0; lane < texts.size(); ++lane) {
      if (distances[lane] <= radius) return false;
    }
    return true;
  }

  [[nodiscard]] const Words* mark(std::size_t top, std::size_t bottom) const {
    for (std::size_t row = top; row < bottom; ++row) {
      for (std::size_t lane = 0; lane < texts.size(); ++lane) {
        masks[texts[lane][row] * kPackLanes + lane] |= std::uint64_t{1} << (row - top);
      }
    }
    return reinterpret_cast<const Words*>(masks);
  }

  void unmark(std::size_t top, std::size_t bottom) const {
    for (std::size_t lane = 0; lane < texts.size(); ++lane) {
      for (std::size_t row = top; row < bottom; ++row)
        masks[texts[lane][row] * kPackLanes + lane] = 0;
    }
  }

  std::span<const Text> texts;
  std::uint64_t* masks;
};

EditPack::Distances pack_distances(Text query, std::span<const Text> others, std::size_t cutoff,
                                   EditMetric metric, std::uint64_t* masks, std::uint64_t* room,
                                   Executor& executor) {
  EditPack::Distances all{};
  const std::span slopes(reinterpret_cast<Words*>(room), query.size());
  for (std::size_t first = 0; first < others.size(); first += kPackLanes) {
    const PackedStrings rows{others.subspan(first, std::min(kPackLanes, others.size() - first)),
                             masks};
    Words found;
    if (metric == EditMetric::indel) {
      distance_in_band<IndelColumn<Words>>(rows, query, cutoff, slopes, found, executor);
    } else {
      distance_in_band<LevenshteinColumn<Words>>(rows, query, cutoff, slopes, found, executor);
    }
    for (std::size_t lane = 0; lane < kPackLanes; ++lane) all[first + lane] = found[lane];
  }
  return all;
}

}  // namespace
}  // namespace lowdist::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::search {

HWY_EXPORT(pack_distances);

bool EditPack::serves(std::size_t count, std::size_t query_length, std::size_t length) const {
  constexpr std::size_t kLeastStrings = 4;
  constexpr std::size_t kMostVectors = std::size_t{1} << 16;
  return count >= kLeastStrings && std::min(query_length, length) > kStrip &&
         std::max(query_length, symbols_) <= kMostVectors;
}

EditPack::Distances EditPack::distances(Text query, std::span<const Text> others,
                                        std::size_t cutoff) {
  if (masks_.empty()) masks_.resize(symbols_);
  if (slopes_.size() < query.size()) slopes_.resize(query.size());
  return HWY_DYNAMIC_DISPATCH(pack_distances)(query, others, cutoff, metric_, masks_.data()->data(),
                                              slopes_.data()->data(), executor_);
}

}  // namespace lowdist::search
#endif
