#include "facility/box_load.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "facility/box_load.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using facility::Crowd;
using facility::kMaxBoxDims;
using facility::Probe;
using facility::Shape;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }
HWY_INLINE Doubles positive(Doubles value) { return hn::Max(value, all(0.0)); }
HWY_INLINE double total(Doubles values) { return hn::GetLane(hn::SumOfLanes(kDoubles, values)); }

HWY_INLINE Doubles add_to_key(Shape shape, Doubles key, Doubles difference) {
  if (shape == Shape::sum) return accumulate<Norm::l1>(key, difference);
  if (shape == Shape::largest) return accumulate<Norm::linf>(key, difference);
  return accumulate_fused<Norm::l2>(key, difference);
}

/// A vector of clients, seen from a probe.
template <std::size_t FixedDims>
class Clients {
 public:
  HWY_INLINE Clients(const Crowd& crowd, std::size_t first, const Probe& probe)
      : dims_(FixedDims == 0 ? crowd.dims() : FixedDims), probe_(probe) {
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      slopes[dim] = hn::Sub(all(probe.at[dim]), load_doubles(crowd.column(dim) + first));
    }
  }

  [[nodiscard]] HWY_INLINE std::size_t dims() const { return FixedDims == 0 ? dims_ : FixedDims; }

  /// No place in the box costs less. Call it before `take_tangents`.
  [[nodiscard]] HWY_INLINE Doubles least_costs() const {
    Doubles key = all(0.0);
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      const Doubles from_middle = hn::Abs(hn::Add(slopes[dim], all(probe_.offset[dim])));
      key = add_to_key(probe_.shape, key, positive(hn::Sub(from_middle, all(probe_.half[dim]))));
    }
    return probe_.shape == Shape::length || probe_.shape == Shape::arc ? hn::Sqrt(key) : key;
  }

  /// Turns the differences into slopes, and returns the costs at the probe. On the sphere, `sag` is
  /// how far a place in the box can lie below the tangent plane, and `drops` is what that saves.
  HWY_INLINE Doubles take_tangents(double sag, Doubles& drops) {
    Doubles key = all(0.0);
    for (std::size_t dim = 0; dim < dims(); ++dim) key = add_to_key(probe_.shape, key, slopes[dim]);
    if (probe_.shape == Shape::square) return scale_slopes(all(2.0)), key;
    if (probe_.shape == Shape::sum || probe_.shape == Shape::largest) return take_signs(key), key;
    const Doubles length = hn::Sqrt(key);
    scale_slopes(hn::Div(all(1.0), hn::Max(length, all(0x1p-500))));
    if (probe_.shape == Shape::length) return length;

    // An arc is convex in its chord, and too steep at the antipode for a tangent.
    const Doubles inward = hn::Mul(length, all(0.5));
    const Doubles sine = hn::Min(inward, all(0.9999));
    const Doubles stretch = hn::Div(all(1.0), hn::Sqrt(hn::NegMulAdd(sine, sine, all(1.0))));
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      slopes[dim] = hn::Mul(stretch, hn::NegMulAdd(inward, all(probe_.at[dim]), slopes[dim]));
    }
    drops = hn::Mul(hn::Mul(stretch, inward), all(sag));
    return hn::Mul(all(2.0), hn::MulAdd(stretch, hn::Sub(inward, sine), hn::Asin(kDoubles, sine)));
  }

  Doubles slopes[FixedDims == 0 ? kMaxBoxDims : FixedDims];

 private:
  HWY_INLINE void scale_slopes(Doubles factor) {
    for (std::size_t dim = 0; dim < dims(); ++dim) slopes[dim] = hn::Mul(slopes[dim], factor);
  }

  HWY_INLINE void take_signs(Doubles key) {
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      const auto counts = probe_.shape == Shape::sum ? hn::Gt(hn::Abs(slopes[dim]), all(0.0))
                                                     : hn::Eq(hn::Abs(slopes[dim]), key);
      slopes[dim] = hn::IfThenElseZero(counts, hn::CopySignToAbs(all(1.0), slopes[dim]));
      key = hn::IfThenElse(counts, all(-1.0), key);  // Of equal coordinates, only the first.
    }
  }

  std::size_t dims_;
  const Probe& probe_;
};

double sag_of(const Probe& probe) {
  double squares = 0.0;
  for (std::size_t dim = 0; dim < kMaxBoxDims; ++dim) {
    squares += std::pow(std::abs(probe.offset[dim]) + probe.half[dim], 2);
  }
  return squares / 2.0;
}

template <std::size_t FixedDims>
facility::BoxLoad bound_load_in(const Crowd& crowd, const Probe& probe) {
  const double sag = sag_of(probe);
  Doubles at = all(0.0);
  Doubles nearest_sum = all(0.0);
  Doubles chord_sum = all(0.0);
  Doubles weight_sum = all(0.0);
  Doubles radius_sum = all(0.0);
  Doubles tilts[FixedDims == 0 ? kMaxBoxDims : FixedDims];
  for (Doubles& tilt : tilts) tilt = all(0.0);
  std::size_t reaching = 0;
  for (std::size_t first = 0; first < crowd.size(); first += kDoubleLanes) {
    Clients<FixedDims> clients(crowd, first, probe);
    const Doubles radius = load_doubles(crowd.radii() + first);
    const Doubles most = hn::Sub(radius, clients.least_costs());
    const auto reaches = hn::Gt(most, all(0.0));
    if (hn::AllFalse(kDoubles, reaches)) continue;
    reaching += hn::CountTrue(kDoubles, reaches);
    const Doubles weight = hn::IfThenElseZero(reaches, load_doubles(crowd.weights() + first));

    Doubles middle = all(0.0);
    const Doubles slack = hn::Sub(radius, clients.take_tangents(sag, middle));
    middle = hn::Add(middle, slack);
    Doubles range = all(0x1p-1000);
    for (std::size_t dim = 0; dim < clients.dims(); ++dim) {
      middle = hn::NegMulAdd(clients.slopes[dim], all(probe.offset[dim]), middle);
      range = hn::MulAdd(hn::Abs(clients.slopes[dim]), all(probe.half[dim]), range);
    }
    const Doubles chord = clamp(hn::Mul(hn::Add(middle, range), all(0.5)), all(0.0), range);
    const Doubles steepness = hn::Mul(weight, hn::Div(chord, range));
    for (std::size_t dim = 0; dim < clients.dims(); ++dim) {
      tilts[dim] = hn::MulAdd(steepness, clients.slopes[dim], tilts[dim]);
    }
    chord_sum = hn::MulAdd(weight, hn::Max(middle, chord), chord_sum);
    nearest_sum = hn::MulAdd(weight, most, nearest_sum);
    at = hn::MulAdd(weight, positive(slack), at);
    weight_sum = hn::Add(weight_sum, weight);
    radius_sum = hn::MulAdd(weight, radius, radius_sum);
  }
  if (total(weight_sum) == 0.0) return {};

  double chords = total(chord_sum);
  for (std::size_t dim = 0; dim < crowd.dims(); ++dim) {
    chords += std::abs(total(tilts[dim])) * probe.half[dim];
  }
  // Unit vectors are off the sphere by their last bits.
  const double rounding = 0x1p-40 * total(radius_sum) + 0x1p-26 * total(at) +
                          (probe.shape == Shape::arc ? 0x1p-48 * total(weight_sum) : 0.0);
  return {total(at), std::min(chords * (1.0 + 0x1p-40), total(nearest_sum)) + rounding, reaching,
          total(radius_sum) / total(weight_sum)};
}

facility::BoxLoad bound_load(const Crowd& crowd, const Probe& probe) {
  if (crowd.dims() == 2) return bound_load_in<2>(crowd, probe);
  return crowd.dims() == 3 ? bound_load_in<3>(crowd, probe) : bound_load_in<0>(crowd, probe);
}

/// Highway's Compress copies a table on every call, so it lists the clients and then gathers them.
Crowd reaching_clients(const Crowd& crowd, const Probe& probe, std::size_t count) {
  Buffer<Id> chosen(count + Crowd::kPadding);
  for (std::size_t first = 0, size = 0; size < count; first += kDoubleLanes) {
    const Doubles most =
        hn::Sub(load_doubles(crowd.radii() + first), Clients<0>(crowd, first, probe).least_costs());
    std::uint8_t reaches[8];
    if (hn::StoreMaskBits(kDoubles, hn::Gt(most, all(0.0)), reaches); reaches[0] == 0) continue;
    for (std::size_t lane = 0; lane < kDoubleLanes; ++lane) {
      chosen[size] = static_cast<Id>(first + lane);
      size += reaches[0] >> lane & 1U;
    }
  }
  Crowd kept(crowd.dims(), count);
  for (std::size_t column = 0; column < crowd.columns(); ++column) {
    std::transform(chosen.begin(), chosen.begin() + count, kept.column(column),
                   [values = crowd.column(column)](Id client) { return values[client]; });
  }
  kept.pad();
  return kept;
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(bound_load);
HWY_EXPORT(reaching_clients);

facility::BoxLoad facility::bound_load(const Crowd& crowd, const Probe& probe) {
  return HWY_DYNAMIC_DISPATCH(bound_load)(crowd, probe);
}

facility::Crowd facility::reaching_clients(const Crowd& crowd, const Probe& probe,
                                           std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(reaching_clients)(crowd, probe, count);
}

}  // namespace lowdist
#endif
