#include "cut/best_move.h"

#include <algorithm>

#include "core/basics.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cut/best_move.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::cut::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
HWY_INLINE hn::Vec<Tag> allowed_gains(Tag tag, const Moves& moves, std::size_t row) {
  const auto gain = hn::LoadU(tag, &moves.signs[row]) * hn::LoadU(tag, moves.field + row);
  const auto is_thawed = hn::LoadU(tag, moves.frozen_until + row) < hn::Set(tag, moves.step);
  return hn::IfThenElse(hn::Or(is_thawed, gain > hn::Set(tag, moves.record)), gain,
                        hn::Set(tag, -kInfinity));
}

std::size_t find_best_move(const Moves& moves) {
  const std::size_t count = moves.signs.size();
  constexpr hn::ScalableTag<double> kWide;
  constexpr hn::CappedTag<double, 1> kOne;
  const std::size_t lanes = hn::Lanes(kWide);
  const std::size_t whole = count / lanes * lanes;
  auto most = hn::Set(kWide, -kInfinity);
  for (std::size_t row = 0; row < whole; row += lanes)
    most = hn::Max(most, allowed_gains(kWide, moves, row));
  double best = hn::GetLane(hn::MaxOfLanes(kWide, most));
  for (std::size_t row = whole; row < count; ++row)
    best = std::max(best, hn::GetLane(allowed_gains(kOne, moves, row)));

  std::size_t row = 0;
  while (row < whole &&
         hn::AllFalse(kWide, allowed_gains(kWide, moves, row) == hn::Set(kWide, best)))
    row += lanes;
  while (hn::GetLane(allowed_gains(kOne, moves, row)) != best) ++row;
  return row;
}

}  // namespace
}  // namespace lowdist::cut::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::cut {

HWY_EXPORT(find_best_move);

std::size_t best_move(const Moves& moves) { return HWY_DYNAMIC_DISPATCH(find_best_move)(moves); }

}  // namespace lowdist::cut
#endif
