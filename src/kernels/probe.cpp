#include "kernels/probe.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/probe.cpp"
#include <hwy/foreach_target.h>

#include "kernels/l2_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::Entrant;
using kernels::kPanel;
using kernels::kProbeRowUnit;
using kernels::Pile;
using kernels::ProbedCell;
using kernels::Prober;

constexpr std::size_t kRows = 4;
constexpr std::size_t kVectors = kFloatLanes == 16 ? 4 : 2;
constexpr float kFar = std::numeric_limits<float>::infinity();
/// What a projection leaves out of two near points is neither parallel nor quite orthogonal.
constexpr float kResidualCosine = 0.25F;
constexpr hn::RebindToUnsigned<IntTag> kIds;

#if HWY_TARGET == HWY_AVX2
/// For each mask, its lanes in order.
constexpr auto kTakenLanes = [] {
  std::array<std::array<std::uint8_t, kFloatLanes>, 1 << kFloatLanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t left = mask, place = 0; left != 0; left &= left - 1) {
      table[mask][place++] = static_cast<std::uint8_t>(std::countr_zero(left));
    }
  }
  return table;
}();
#endif

/// Writes a whole vector, with the lanes that are `taken` first.
template <class D>
HWY_INLINE void store_taken(hn::Vec<D> values, hn::Mask<FloatTag> taken, D tag,
                            hn::TFromD<D>* out) {
#if HWY_TARGET == HWY_AVX2  // Here Highway 1.0's Compress copies a table to the stack on each call.
  const auto lanes =
      hn::LoadU(hn::Rebind<std::uint8_t, D>(), kTakenLanes[lane_bits(kFloats, taken)].data());
  hn::StoreU(hn::TableLookupLanes(values, hn::IndicesFromVec(tag, hn::PromoteTo(kInts, lanes))),
             tag, out);
#else
  hn::StoreU(hn::Compress(values, hn::RebindMask(tag, taken)), tag, out);
#endif
}

HWY_INLINE std::size_t append(Floats keys, hn::Vec<decltype(kIds)> points, hn::Mask<FloatTag> taken,
                              float* keys_out, Id* points_out) {
  store_taken(keys, taken, kFloats, keys_out);
  store_taken(points, taken, kIds, points_out);
  return hn::CountTrue(kFloats, taken);
}

template <std::size_t Rows>
void rows_to_panel(const float* rows, std::size_t dims, const float* panel, float* keys,
                   std::size_t key_stride) {
  const std::size_t stride = round_up(dims, kProbeRowUnit);
  for (std::size_t lane = 0; lane < kPanel; lane += kVectors * kFloatLanes) {
    Floats sums[Rows * kVectors];
#pragma GCC unroll 16
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    std::size_t dim = 0;
    do {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < Rows * kVectors; ++index) {
        const float* points = panel + dim * kPanel + lane + index % kVectors * kFloatLanes;
        const Floats value = hn::Set(kFloats, rows[index / kVectors * stride + dim]);
        sums[index] =
            accumulate_fused<Norm::l2>(sums[index], hn::Sub(hn::Load(kFloats, points), value));
      }
    } while (++dim < dims);
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Rows * kVectors; ++index) {
      hn::StoreU(sums[index], kFloats,
                 keys + index / kVectors * key_stride + lane + index % kVectors * kFloatLanes);
    }
  }
}

void panel_keys(const float* rows, std::size_t count, std::size_t dims, const float* panels,
                std::size_t panel_count, float* keys) {
  const std::size_t key_stride = panel_count * kPanel;
  for (std::size_t panel = 0; panel < panel_count; ++panel) {
    for (std::size_t row = 0; row < count;) {
      const bool whole = row + kRows <= count;
      (whole ? rows_to_panel<kRows> : rows_to_panel<1>)(rows + row * round_up(dims, kProbeRowUnit),
                                                        dims, panels + panel * dims * kPanel,
                                                        keys + row * key_stride + panel * kPanel,
                                                        key_stride);
      row += whole ? kRows : 1;
    }
  }
}

std::size_t least_key(const float* keys, std::size_t count) {
  Floats least = hn::Set(kFloats, kFar);
  for (std::size_t place = 0; place < count; place += kFloatLanes) {
    least = hn::Min(least, hn::LoadU(kFloats, keys + place));
  }
  least = hn::MinOfLanes(kFloats, least);
  for (std::size_t place = 0; place < count; place += kFloatLanes) {
    const unsigned lanes = lane_bits(kFloats, hn::Eq(least, hn::LoadU(kFloats, keys + place)));
    if (lanes != 0) return place + static_cast<std::size_t>(std::countr_zero(lanes));
  }
  return 0;
}

std::size_t pick_cells(const float* keys, std::size_t count, float limit,
                       const kernels::Balls& balls, Id* cells) {
  std::size_t found = 0;
  for (Id cell = 0; cell < count; cell += kFloatLanes) {
    const Floats key = hn::LoadU(kFloats, keys + cell);
    const Floats gap = hn::MulSub(hn::Sqrt(key), hn::Set(kFloats, balls.shrink),
                                  hn::LoadU(kFloats, balls.radii + cell));
    const auto within =
        hn::And(hn::Le(key, hn::Set(kFloats, limit)), hn::Le(gap, hn::Set(kFloats, balls.reach)));
    store_taken(hn::Iota(kIds, cell), within, kIds, cells + found);
    found += hn::CountTrue(kFloats, within);
  }
  return found;
}

void fill_pile(std::span<const float> keys, Pile& pile) {
  Pile own = pile;
  Id first = 0;
  for (auto points = hn::Iota(kIds, 0); first + kFloatLanes <= keys.size(); first += kFloatLanes) {
    const Floats values = hn::LoadU(kFloats, &keys[first]);
    own.size += append(values, points, hn::Le(values, hn::Set(kFloats, own.limit)),
                       own.keys + own.size, own.points + own.size);
    points = hn::Add(points, hn::Set(kIds, Id{kFloatLanes}));
  }
  for (; first < keys.size(); ++first) {
    own.keys[own.size] = keys[first];
    own.points[own.size] = first;
    own.size += keys[first] <= own.limit ? 1 : 0;
  }
  pile = own;
}

/// Fewer than `count` keys are below `tie`, and more are at most that.
void cut_among_ties(Pile& pile, std::size_t count, float tie) {
  std::vector<Id> tied(pile.size + kFloatLanes);
  std::size_t ties = 0;
  std::size_t kept = 0;
  for (std::size_t place = 0; place < pile.size; place += kFloatLanes) {
    const Floats values = hn::LoadU(kFloats, pile.keys + place);
    const auto points = hn::LoadU(kIds, pile.points + place);
    const auto equal =
        hn::And(hn::Eq(values, hn::Set(kFloats, tie)), hn::FirstN(kFloats, pile.size - place));
    store_taken(points, equal, kIds, &tied[ties]);
    ties += hn::CountTrue(kFloats, equal);
    kept += append(values, points, hn::Lt(values, hn::Set(kFloats, tie)), pile.keys + kept,
                   pile.points + kept);
  }
  const std::span<Id> all(tied.data(), ties);
  if (!std::ranges::is_sorted(all)) std::ranges::nth_element(all, all.begin() + (count - kept));
  std::copy_n(all.begin(), count - kept, pile.points + kept);
  std::fill(pile.keys + kept, pile.keys + count, tie);
  pile.size = count;
  pile.limit = tie;
}

/// Bisects the keys' bits for a limit that leaves `count`. Each step counts without a branch.
void cut_pile(Pile& pile, std::size_t count) {
  const std::size_t size = pile.size;
  if (size < count) return;
  float* keys = pile.keys;
  hn::StoreU(hn::Set(kFloats, keys[0]), kFloats, keys + size);
  Floats least = hn::Set(kFloats, keys[0]);
  Floats most = least;
  for (std::size_t place = 0; place < size; place += kFloatLanes) {
    least = hn::Min(least, hn::LoadU(kFloats, keys + place));
    most = hn::Max(most, hn::LoadU(kFloats, keys + place));
  }
  hn::StoreU(hn::Set(kFloats, kFar), kFloats, keys + size);

  auto low = std::bit_cast<Id>(hn::GetLane(hn::Abs(hn::MinOfLanes(kFloats, least))));
  auto end = std::bit_cast<Id>(hn::GetLane(hn::Abs(hn::MaxOfLanes(kFloats, most)))) + 1;
  Floats limit = most;
  for (std::size_t within = 0; within != count;) {
    if (low >= end) return cut_among_ties(pile, count, std::bit_cast<float>(low));
    const Id middle = low + (end - low) / 2;
    limit = hn::Set(kFloats, std::bit_cast<float>(middle));
    within = 0;
    for (std::size_t place = 0; place < size; place += kFloatLanes) {
      within += hn::CountTrue(kFloats, hn::Le(hn::LoadU(kFloats, keys + place), limit));
    }
    const Id too_few = within < count ? kNoId : 0;
    low += (middle + 1 - low) & too_few;
    end -= (end - middle) & ~too_few;
  }

  most = hn::Zero(kFloats);
  for (std::size_t place = 0, kept = 0; kept < count; place += kFloatLanes) {
    const Floats values = hn::LoadU(kFloats, keys + place);
    const auto within = hn::Le(values, limit);
    most = hn::Max(most, hn::IfThenElseZero(within, values));
    kept += append(values, hn::LoadU(kIds, pile.points + place), within, keys + kept,
                   pile.points + kept);
  }
  pile.size = count;
  pile.limit = hn::GetLane(hn::MaxOfLanes(kFloats, most));
}

/// A pair's key is (score + bias) * scale * the point's scale + offset + the point's offset.
struct QueryTerms {
  float scale;
  float offset;
  std::int32_t bias;
};

/// Rounds a query to signed bytes in the cell's frame.
template <bool Bounds>
HWY_INLINE QueryTerms enter(const Prober& prober, float key, const ProbedCell& cell,
                            std::size_t dims, float levels, std::int8_t* HWY_RESTRICT code) {
  const auto centred = [query = prober.coordinates,
                        centre = cell.centre](std::size_t dim) HWY_ATTR {
    return hn::Sub(hn::Load(kFloats, query + dim), hn::Load(kFloats, centre + dim));
  };
  const Floats length = hn::Set(kFloats, std::sqrt(key));
  const Floats drift = drift_after_shift(hn::Set(kFloats, prober.drift), length);
  Floats largest = hn::Zero(kFloats);
  for (std::size_t dim = 0; dim < dims; dim += kFloatLanes) {
    largest = accumulate<Norm::linf>(largest, centred(dim));
  }
  const Floats step =
      hn::Max(hn::Mul(hn::MaxOfLanes(kFloats, largest), hn::Set(kFloats, 1.0F / levels)), drift);
  const Floats inverse = hn::Div(hn::Set(kFloats, 1.0F), step);
  // Adding this rounds a small value, and leaves the integer in the sum's low bits.
  const Floats rounder = hn::Set(kFloats, 0x1.8p23F);
  const hn::Rebind<std::uint8_t, IntTag> bytes;
  Ints sum = hn::Zero(kInts);
  Floats error = hn::Zero(kFloats);
  for (std::size_t dim = 0; dim < dims; dim += kFloatLanes) {
    const Floats scaled = hn::Mul(centred(dim), inverse);
    const Floats lifted = hn::Add(scaled, rounder);
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(kIds, lifted)), bytes,
               reinterpret_cast<std::uint8_t*>(code + dim));
    sum = hn::Add(sum, hn::Sub(hn::BitCast(kInts, lifted), hn::BitCast(kInts, rounder)));
    if (Bounds) error = accumulate<Norm::l2>(error, hn::Sub(scaled, hn::Sub(lifted, rounder)));
  }
  const float scale = -2.0F * hn::GetLane(step);
  const Ints bias = hn::Mul(hn::SumOfLanes(kInts, sum), hn::Set(kInts, -128));
  if (!Bounds) return {scale, key + prober.residual * prober.residual, hn::GetLane(bias)};
  const Floats rounding = hn::Mul(hn::Sqrt(hn::SumOfLanes(kFloats, error)),
                                  hn::Set(kFloats, 1.0F + kernels::sum_tolerance(dims)));
  const RoundedPoints query(length, drift, inverse, rounding, dims);
  return {scale, hn::GetLane(query.offset), hn::GetLane(hn::Add(bias, query.slack(cell.frame)))};
}

/// Each of this many passes over a panel fetches its part of the next.
constexpr std::size_t kAheadParts = 4;

using Scores = std::int32_t[kRows][kPanel];

template <class Products, std::size_t Rows, std::size_t Vectors>
HWY_NOINLINE void score_lanes(const std::int8_t* queries, std::size_t stride,
                              const std::uint32_t* points, std::size_t words,
                              const std::uint32_t* ahead, std::int32_t* scores) {
  Ints sums[Rows * Vectors];
#pragma GCC unroll 16
  for (Ints& sum : sums) sum = hn::Zero(kInts);
  do {
    __builtin_prefetch(ahead, 0, 2);
    ahead += kPanel / kAheadParts;
    Ints point[Vectors];
#pragma GCC unroll 16
    for (std::size_t vector = 0; vector < Vectors; ++vector) {
      point[vector] = hn::BitCast(kInts, hn::Load(kIds, points + vector * kFloatLanes));
    }
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Rows * Vectors; ++index) {
      std::int32_t query = 0;
      std::memcpy(&query, queries + index / Vectors * stride, sizeof(query));
      sums[index] = Products::add(sums[index], point[index % Vectors], hn::Set(kInts, query));
    }
    points += kPanel;
    queries += kernels::kWordBytes;
  } while (--words > 0);
#pragma GCC unroll 16
  for (std::size_t index = 0; index < Rows * Vectors; ++index) {
    hn::Store(sums[index], kInts,
              scores + index / Vectors * kPanel + index % Vectors * kFloatLanes);
  }
}

/// Scores one to kRows queries against the first `lanes` points of a panel.
template <class Products>
void score(const std::int8_t* queries, std::size_t rows, std::size_t stride,
           const std::uint32_t* points, std::size_t lanes, std::size_t words,
           const std::uint32_t* ahead, Scores& scores) {
  for (std::size_t lane = 0; lane < lanes; lane += kVectors * kFloatLanes) {
    const bool half = lanes - lane <= kVectors / 2 * kFloatLanes;
    with_fixed_dims<kRows - 1>(rows, [&](auto fixed) {
      constexpr std::size_t kCount = fixed() == 0 ? kRows : fixed();
      return half ? &score_lanes<Products, kCount, kVectors / 2>
                  : &score_lanes<Products, kCount, kVectors>;
    })(queries, stride, points + lane, words, ahead, &scores[0][lane]);
  }
}

/// Turns one query's scores against a panel into keys, and piles those within its limit.
template <bool Bounds>
HWY_INLINE void offer(const ProbedCell& cell, std::size_t first, const std::int32_t* scores,
                      const QueryTerms& query, Prober& prober) {
  constexpr std::size_t kPanelVectors = kPanel / kFloatLanes;
  const kernels::Terms& terms = cell.terms[first / kPanel];
  const Floats limit = hn::Set(kFloats, prober.pile.limit);
  const Floats shared = hn::Set(kFloats, 2.0F * kResidualCosine * prober.residual);
  Floats keys[kPanelVectors];
  Floats least = hn::Set(kFloats, kFar);
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < kPanel; lane += kFloatLanes) {
    Floats key = hn::Add(hn::Load(kFloats, &terms.offset[lane]), hn::Set(kFloats, query.offset));
    if (!Bounds && cell.residuals != nullptr) {
      const Floats residual = hn::Load(kFloats, cell.residuals + first + lane);
      key = hn::MulAdd(residual, hn::Sub(residual, shared), key);
    }
    const Ints score = hn::Add(hn::Load(kInts, scores + lane), hn::Set(kInts, query.bias));
    key = hn::MulAdd(hn::Mul(hn::ConvertTo(kFloats, score), hn::Set(kFloats, query.scale)),
                     hn::Load(kFloats, &terms.scale[lane]), key);
    least = hn::Min(least, keys[lane / kFloatLanes] = key);
  }
  if (hn::AllFalse(kFloats, hn::Le(least, limit))) return;

  Pile pile = prober.pile;
  const auto end = hn::Set(kIds, static_cast<Id>(cell.first + cell.count));
  const auto own = hn::Set(kIds, prober.own);
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < kPanel; lane += kFloatLanes) {
    const Floats key = keys[lane / kFloatLanes];
    const auto points = hn::Iota(kIds, static_cast<Id>(cell.first + first + lane));
    const auto others =
        hn::RebindMask(kFloats, hn::AndNot(hn::Eq(points, own), hn::Lt(points, end)));
    pile.size += append(hn::ZeroIfNegative(key), points, hn::And(others, hn::Le(key, limit)),
                        pile.keys + pile.size, pile.points + pile.size);
  }
  prober.pile.size = pile.size;
}

template <bool Bounds>
void scan(const ProbedCell& cell, std::span<const Entrant> entrants,
          const kernels::Probers& probers) {
  const std::size_t stride = round_up(cell.words * kernels::kWordBytes, kProbeRowUnit);
  const float levels = query_levels(stride);
  QueryTerms terms[kernels::kMostEntrants];
  for (std::size_t index = 0; const auto [prober, key] : entrants) {
    terms[index] = enter<Bounds>(probers.all[prober], key, cell, stride, levels,
                                 probers.scratch + index * stride);
    ++index;
  }
  // NOLINTNEXTLINE(misc-redundant-expression): the two are one type without AVX-512.
  const auto score_rows = kernels::use_vnni() ? &score<VnniProducts> : &score<PlainProducts>;
  const std::size_t panel_words = cell.words * kPanel;
  HWY_ALIGN Scores scores = {};
  for (std::size_t first = 0; first < cell.count; first += kPanel) {
    const std::uint32_t* panel = cell.codes + first * cell.words;
    for (std::size_t top = 0; top < entrants.size(); top += kRows) {
      const std::size_t rows = std::min(kRows, entrants.size() - top);
      const std::size_t part = std::min(top / kRows, kAheadParts - 1);
      score_rows(probers.scratch + top * stride, rows, stride, panel,
                 std::min(kPanel, cell.count - first), cell.words,
                 panel + panel_words + part * (panel_words / kAheadParts), scores);
      for (std::size_t row = 0; row < rows; ++row) {
        const Id slot = entrants[top + row].prober;
        offer<Bounds>(cell, first, scores[row], terms[top + row], probers.all[slot]);
        if (probers.all[slot].pile.size > probers.full) probers.relieve(slot);
      }
    }
  }
}

void scan_cell(const ProbedCell& cell, std::span<const Entrant> entrants,
               const kernels::Probers& probers) {
  (probers.keys == kernels::ProbeKeys::bounds ? scan<true> : scan<false>)(cell, entrants, probers);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(panel_keys);
HWY_EXPORT(least_key);
HWY_EXPORT(pick_cells);
HWY_EXPORT(fill_pile);
HWY_EXPORT(cut_pile);
HWY_EXPORT(scan_cell);

void kernels::panel_keys(const float* rows, std::size_t count, std::size_t dims,
                         const float* panels, std::size_t panel_count, float* keys) {
  HWY_DYNAMIC_DISPATCH(panel_keys)(rows, count, dims, panels, panel_count, keys);
}

std::size_t kernels::least_key(const float* keys, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(least_key)(keys, count);
}

std::size_t kernels::cells_within(const float* keys, std::size_t count, float limit,
                                  const Balls& balls, Id* cells) {
  return HWY_DYNAMIC_DISPATCH(pick_cells)(keys, count, limit, balls, cells);
}

void kernels::pile_within(std::span<const float> keys, Pile& pile) {
  HWY_DYNAMIC_DISPATCH(fill_pile)(keys, pile);
}

void kernels::keep_least(Pile& pile, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(cut_pile)(pile, count);
}

void kernels::probe_cell(const ProbedCell& cell, std::span<const Entrant> entrants,
                         const Probers& probers) {
  HWY_DYNAMIC_DISPATCH(scan_cell)(cell, entrants, probers);
}

}  // namespace lowdist
#endif
