#include "embed/packed_sets.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/distance.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "embed/packed_sets.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using embed::PackedSets;

template <Norm N>
HWY_INLINE Doubles block_keys(const double* point, const double* block, std::size_t dims) {
  Doubles least = hn::Set(kDoubles, kInfinity);
  for (std::size_t lane = 0; lane < PackedSets::kBlock; lane += kDoubleLanes) {
    Doubles keys = hn::Zero(kDoubles);
    for (std::size_t dim = 0; dim < dims; ++dim) {
      const Doubles column = hn::Load(kDoubles, block + dim * PackedSets::kBlock + lane);
      keys = accumulate<N>(keys, hn::Sub(hn::Set(kDoubles, point[dim]), column));
    }
    least = hn::Min(least, keys);
  }
  return least;
}

template <Norm N>
double sweep_blocks(const PackedSets::Sweep& sweep, std::span<const double> blocks, double floor,
                    double cutoff) {
  const std::size_t dims = sweep.from.dims;
  const std::size_t stride = dims * PackedSets::kBlock;
  double point[kernels::kSequentialDims];
  // Rows that follow each other are often near, so each starts where the last one broke off.
  std::size_t place = 0;
  for (std::size_t row = sweep.begin; row < sweep.end && floor <= cutoff; row += sweep.step) {
    sweep.from.read(row, point);
    Doubles least = hn::Set(kDoubles, kInfinity);
    std::size_t seen = 0;
    for (; seen < blocks.size(); seen += stride) {
      least = hn::Min(least, block_keys<N>(point, &blocks[place], dims));
      if (!hn::AllFalse(kDoubles, hn::Le(least, hn::Set(kDoubles, floor)))) break;
      place = place + stride == blocks.size() ? 0 : place + stride;
    }
    if (seen == blocks.size()) floor = hn::GetLane(hn::MinOfLanes(kDoubles, least));
  }
  return floor;
}

double sweep_set(Norm norm, const PackedSets::Sweep& sweep, std::span<const double> blocks,
                 double floor, double cutoff) {
  return with_norm(norm, [](auto fixed) { return &sweep_blocks<fixed()>; })(sweep, blocks, floor,
                                                                            cutoff);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(sweep_set);

embed::PackedSets::PackedSets(const PointSetsView& sets, const Rows& rows, Norm norm,
                              Executor& executor)
    : sets_(sets), rows_(rows), norm_(norm) {
  const std::size_t dims = rows.dims;
  if (norm == Norm::hamming || dims > kernels::kSequentialDims || sets.size() == 0) return;
  first_blocks_.push_back(0);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    first_blocks_.push_back(first_blocks_.back() + divide_up(sets.rows_in(set), kBlock));
  }
  blocks_ = Buffer<double>(first_blocks_.back() * kBlock * dims);
  executor.for_each(sets.size(), block_for(blocks_.size() / sets.size()), [&](std::size_t set) {
    std::array<double, kernels::kSequentialDims> point{};
    const std::size_t count = sets.rows_in(set);
    for (std::size_t index = 0; index < round_up(count, kBlock); ++index) {
      if (index < count) rows.read(sets.first_row(set) + index, point.data());
      double* out =
          &blocks_[(first_blocks_[set] + index / kBlock) * kBlock * dims + index % kBlock];
      for (std::size_t dim = 0; dim < dims; ++dim) out[dim * kBlock] = point[dim];
    }
  });
}

double embed::PackedSets::farthest(const Sweep& sweep, double floor, double cutoff) const {
  if (first_blocks_.empty()) return farthest_by_rows(sweep, floor, cutoff);
  const std::size_t stride = kBlock * rows_.dims;
  const std::size_t first = first_blocks_[sweep.set];
  const auto blocks =
      blocks_.slice(first * stride, (first_blocks_[sweep.set + 1] - first) * stride);
  return HWY_DYNAMIC_DISPATCH(sweep_set)(norm_, sweep, blocks, floor, cutoff);
}

double embed::PackedSets::farthest_by_rows(const Sweep& sweep, double floor, double cutoff) const {
  const std::size_t end = sets_.first_row(sweep.set + 1);
  std::array<Id, kBlock> others{};
  std::array<double, kBlock> keys{};
  for (std::size_t row = sweep.begin; row < sweep.end && floor <= cutoff; row += sweep.step) {
    double least = kInfinity;
    for (std::size_t first = sets_.first_row(sweep.set); first < end && least > floor;
         first += kBlock) {
      const std::size_t count = std::min(kBlock, end - first);
      std::iota(others.begin(), others.end(), static_cast<Id>(first));
      kernels::row_keys(norm_, sweep.from, row, rows_, {others.data(), count}, keys.data());
      least = std::min(least, *std::min_element(keys.data(), keys.data() + count));
    }
    floor = std::max(floor, least);
  }
  return floor;
}

}  // namespace lowdist
#endif
