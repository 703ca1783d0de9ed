#include "kernels/sift.h"

#include <bit>
#include <limits>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sift.cpp"
#include <hwy/foreach_target.h>

#include "kernels/scores-inl.h"
#include "kernels/shortlist-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::kPanel;
using kernels::QueryLimits;
using kernels::Survivor;
using kernels::Tile;

using Scores = std::int32_t[kPanel][kPanel];

constexpr std::size_t kTileSums = kFloatLanes == 16 ? 16 : 8;
constexpr float kFar = std::numeric_limits<float>::infinity();

/// Scores the words from `first` on, and adds the result to `scores` unless they are the first.
template <class Rule, std::size_t TileVectors>
HWY_NOINLINE void score_in_tiles(const Tile& tile, std::size_t first, std::size_t count,
                                 Scores& scores) {
  constexpr std::size_t kTileRows = kTileSums / TileVectors;
  const auto* queries = reinterpret_cast<const std::int32_t*>(tile.queries.words) + first * kPanel;
  const auto* points = reinterpret_cast<const std::int32_t*>(tile.points.words) + first * kPanel;
  for (std::size_t lane = 0; lane < tile.queries.count; lane += TileVectors * kFloatLanes) {
    for (std::size_t point = 0; point < tile.points.count; point += kTileRows) {
      Ints sums[kTileSums];
#pragma GCC unroll 16
      for (Ints& sum : sums) sum = hn::Zero(kInts);
      // The tile reads its points with a stride that the hardware does not follow. This fetches
      // the next panel of them, a little in each step.
      const std::int32_t* ahead = points + tile.shape.words * kPanel + point * count;
      std::size_t word = 0;
      do {
        __builtin_prefetch(ahead, 0, 2);
        ahead += kTileRows;
        Ints query[TileVectors];
#pragma GCC unroll 16
        for (std::size_t vector = 0; vector < TileVectors; ++vector) {
          query[vector] = hn::Load(kInts, queries + word + lane + vector * kFloatLanes);
        }
#pragma GCC unroll 16
        for (std::size_t index = 0; index < kTileSums; ++index) {
          sums[index] = Rule::step(sums[index], query[index % TileVectors],
                                   hn::Set(kInts, points[word + point + index / TileVectors]));
        }
      } while ((word += kPanel) < count * kPanel);
#pragma GCC unroll 16
      for (std::size_t index = 0; index < kTileSums; ++index) {
        auto* out = &scores[point + index / TileVectors][lane + index % TileVectors * kFloatLanes];
        Ints score = Rule::finish(sums[index]);
        if (std::is_same_v<Rule, MismatchRule> && first > 0) {
          score = hn::Add(score, hn::Load(kInts, out));
        }
        hn::Store(score, kInts, out);
      }
    }
  }
}

/// A few queries get a narrow tile, which scores no empty lanes.
template <class Rule>
void score_words(const Tile& tile, std::size_t first, std::size_t count, Scores& scores) {
  if (tile.queries.count <= kFloatLanes) return score_in_tiles<Rule, 1>(tile, first, count, scores);
  score_in_tiles<Rule, kTileSums / 4>(tile, first, count, scores);
}

template <template <class> class Rule>
void score_products(const Tile& tile, Scores& scores) {
  if (kernels::use_vnni())
    return score_words<Rule<VnniProducts>>(tile, 0, tile.shape.words, scores);
  score_words<Rule<PlainProducts>>(tile, 0, tile.shape.words, scores);
}

void score(const Tile& tile, Scores& scores) {
  const auto [norm, words, planes, floats] = tile.shape;
  if (floats && norm == Norm::l1) return score_words<FloatRule<Norm::l1>>(tile, 0, words, scores);
  if (floats) return score_words<FloatRule<Norm::linf>>(tile, 0, words, scores);
  if (norm == Norm::l2) return score_products<DotRule>(tile, scores);
  if (norm == Norm::l1) return score_products<SumOfMinimaRule>(tile, scores);
  if (norm == Norm::linf) return score_words<LargestGapRule>(tile, 0, words, scores);
  for (std::size_t first = 0; first < words; first += planes) {
    score_words<MismatchRule>(tile, first, planes, scores);
  }
}

/// Turns the scores of one vector of queries into bounds.
class LaneBounds {
 public:
  HWY_INLINE LaneBounds(const Tile& tile, const Scores& scores, std::size_t lane)
      : bias_(hn::Load(kInts, &tile.queries.terms->bias[lane])),
        scale_(hn::Load(kFloats, &tile.queries.terms->scale[lane])),
        offset_(hn::Load(kFloats, &tile.queries.terms->offset[lane])),
        scores_(&scores[0][lane]),
        points_(*tile.points.terms),
        floats_(tile.shape.floats) {}

  HWY_INLINE Floats operator()(std::size_t point) const {
    const Ints score = hn::Add(hn::Load(kInts, scores_ + point * kPanel), bias_);
    return hn::MulAdd(
        hn::Mul(floats_ ? hn::BitCast(kFloats, score) : hn::ConvertTo(kFloats, score), scale_),
        hn::Set(kFloats, points_.scale[point]),
        hn::Add(offset_, hn::Set(kFloats, points_.offset[point])));
  }

 private:
  Ints bias_;
  Floats scale_;
  Floats offset_;
  const std::int32_t* scores_;
  const kernels::Terms& points_;
  bool floats_;
};

HWY_INLINE Survivor* emit(Floats bounds, hn::Mask<FloatTag> within, std::size_t first_lane,
                          std::size_t point, Survivor* out) {
  HWY_ALIGN float values[kFloatLanes];
  hn::Store(bounds, kFloats, values);
  for (unsigned lanes = lane_bits(kFloats, within); lanes != 0; lanes &= lanes - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
    *out++ = {static_cast<std::uint16_t>(first_lane + lane), static_cast<std::uint16_t>(point),
              values[lane]};
  }
  return out;
}

void tile_bounds(const Tile& tile, float* bounds) {
  HWY_ALIGN Scores scores;
  score(tile, scores);
  for (std::size_t lane = 0; lane < tile.queries.count; lane += kFloatLanes) {
    const LaneBounds bound_to(tile, scores, lane);
    for (std::size_t point = 0; point < tile.points.count; ++point) {
      hn::StoreU(bound_to(point), kFloats, bounds + point * kPanel + lane);
    }
  }
}

std::size_t sift(const Tile& tile, QueryLimits& limits, const Id* point_labels,
                 const float* point_cores, Survivor* survivors) {
  HWY_ALIGN Scores scores;
  score(tile, scores);
  const hn::RebindToUnsigned<IntTag> ids;
  const std::size_t count = tile.points.count;
  Survivor* out = survivors;
  for (std::size_t lane = 0; lane < tile.queries.count; lane += kFloatLanes) {
    const LaneBounds bound_to(tile, scores, lane);
    const Floats reach = hn::Load(kFloats, &limits.reach[lane]);
    const Floats least = hn::Load(kFloats, &limits.least[lane]);
    const auto label = hn::Load(ids, &limits.label[lane]);
    Floats floor = hn::Load(kFloats, &limits.floor[lane]);
    for (std::size_t point = 0; point < count; ++point) {
      const auto own = hn::RebindMask(kFloats, hn::Eq(label, hn::Set(ids, point_labels[point])));
      const Floats raised =
          hn::Max(bound_to(point), hn::Max(least, hn::Set(kFloats, point_cores[point])));
      Floats bounds = hn::IfThenElse(own, hn::Set(kFloats, kFar), raised);
      const auto within = hn::Le(bounds, reach);
      if (HWY_UNLIKELY(!hn::AllFalse(kFloats, within))) {
        out = emit(bounds, within, lane, point, out);
        bounds = hn::IfThenElse(within, hn::Set(kFloats, kFar), bounds);
      }
      floor = hn::Min(floor, bounds);
    }
    hn::Store(floor, kFloats, &limits.floor[lane]);
  }
  return static_cast<std::size_t>(out - survivors);
}

std::size_t sift_both_ways(const Tile& tile, const QueryLimits& limits, const float* point_reaches,
                           Survivor* survivors) {
  HWY_ALIGN Scores scores;
  score(tile, scores);
  const std::size_t count = tile.points.count;
  Survivor* out = survivors;
  for (std::size_t lane = 0; lane < tile.queries.count; lane += kFloatLanes) {
    const LaneBounds bound_to(tile, scores, lane);
    const Floats reach = hn::Load(kFloats, &limits.reach[lane]);
    const Floats least = hn::Load(kFloats, &limits.least[lane]);
    for (std::size_t point = 0; point < count; ++point) {
      const Floats bounds = hn::Max(bound_to(point), least);
      const auto within = hn::Le(bounds, hn::Max(reach, hn::Set(kFloats, point_reaches[point])));
      if (HWY_UNLIKELY(!hn::AllFalse(kFloats, within)))
        out = emit(bounds, within, lane, point, out);
    }
  }
  return static_cast<std::size_t>(out - survivors);
}

void pick_least(const float* bounds, std::size_t count, std::size_t length, Id* picks) {
  Shortlist list;
  for (std::size_t lane = 0; lane < kPanel; lane += kFloatLanes) {
    list.reset(length);
    for (Id first = 0; first < count; first += Shortlist::kBatch) {
      Floats keys[Shortlist::kBatch];
      for (std::size_t index = 0; index < Shortlist::kBatch; ++index) {
        const Floats bound = hn::LoadU(kFloats, bounds + (first + index) * kPanel + lane);
        keys[index] = hn::Abs(hn::Max(bound, hn::Zero(kFloats)));  // Abs clears the sign of -0.
      }
      if (!hn::AllFalse(kFloats, hn::Lt(least_of_batch(keys), list.last_keys()))) {
        list.offer(first, keys);
      }
    }
    for (std::size_t index = 0; index < kFloatLanes * length; ++index) {
      picks[lane * length + index] = list.point(index % length, index / length);
    }
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(tile_bounds);
HWY_EXPORT(sift);
HWY_EXPORT(sift_both_ways);
HWY_EXPORT(pick_least);

void kernels::tile_bounds(const Tile& tile, float* bounds) {
  HWY_DYNAMIC_DISPATCH(tile_bounds)(tile, bounds);
}

std::size_t kernels::sift(const Tile& tile, QueryLimits& limits, const Id* point_labels,
                          const float* point_cores, Survivor* survivors) {
  return HWY_DYNAMIC_DISPATCH(sift)(tile, limits, point_labels, point_cores, survivors);
}

std::size_t kernels::sift_both_ways(const Tile& tile, const QueryLimits& limits,
                                    const float* point_reaches, Survivor* survivors) {
  return HWY_DYNAMIC_DISPATCH(sift_both_ways)(tile, limits, point_reaches, survivors);
}

void kernels::pick_least(const float* bounds, std::size_t count, std::size_t length, Id* picks) {
  HWY_DYNAMIC_DISPATCH(pick_least)(bounds, count, length, picks);
}

}  // namespace lowdist
#endif
