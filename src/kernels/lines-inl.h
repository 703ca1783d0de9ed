// The lines of a table, in vectors. Highway includes this once per target.
#if defined(LOWDIST_KERNELS_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIST_KERNELS_LINES_INL_H
#undef LOWDIST_KERNELS_LINES_INL_H
#else
#define LOWDIST_KERNELS_LINES_INL_H
#endif

#include "kernels/key_table.h"
#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {

using kernels::kTableRows;
using kernels::Line;

/// Tiles take half of the vector registers.
inline constexpr std::size_t kTileSums = kDoubleLanes == 8 ? 16 : 8;

HWY_INLINE Doubles splat(double value) { return hn::Set(kDoubles, value); }
HWY_INLINE Doubles get(const Line& line, std::size_t lane) {
  return hn::Load(kDoubles, &line[lane]);
}
HWY_INLINE void put(Doubles values, Line& line, std::size_t lane) {
  hn::Store(values, kDoubles, &line[lane]);
}
HWY_INLINE double total(Doubles values) { return hn::GetLane(hn::SumOfLanes(kDoubles, values)); }

}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
