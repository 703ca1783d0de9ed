// Byte codes with proved error terms. docs/architecture.md states the bounds.
#include "kernels/panel.h"

#include <algorithm>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/panel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/l2_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::CellFrame;
using kernels::CodeShape;
using kernels::FloatPanel;
using kernels::kPanel;
using kernels::kWordBytes;
using kernels::Measures;
using kernels::Role;
using kernels::sum_tolerance;
using kernels::Terms;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

HWY_INLINE Floats get(const kernels::PerLane<float>& values, std::size_t lane) {
  return hn::Load(kFloats, &values[lane]);
}

HWY_INLINE void put(Floats vector, kernels::PerLane<float>& values, std::size_t lane) {
  hn::Store(vector, kFloats, &values[lane]);
}

HWY_INLINE float largest_lane(Floats vector) {
  return hn::GetLane(hn::MaxOfLanes(kFloats, vector));
}

HWY_INLINE Floats centred(const FloatPanel& panel, std::size_t dim, std::size_t lane) {
  return hn::Sub(hn::Load(kFloats, panel.coordinates + dim * kPanel + lane),
                 splat(panel.shift[dim]));
}

void widen_box(const float* coordinates, std::size_t dims, float* low, float* high) {
  for (std::size_t dim = 0; dim < dims; ++dim) {
    Floats least = splat(low[dim]);
    Floats most = splat(high[dim]);
    for (std::size_t lane = 0; lane < kPanel; lane += kFloatLanes) {
      const Floats values = hn::Load(kFloats, coordinates + dim * kPanel + lane);
      least = hn::Min(least, values);
      most = hn::Max(most, values);
    }
    low[dim] = hn::GetLane(hn::MinOfLanes(kFloats, least));
    high[dim] = largest_lane(most);
  }
}

template <Norm N>
void measure(const FloatPanel& panel, const CellFrame& frame, Measures& measures) {
  const Floats shrink = splat(1.0F - sum_tolerance(panel.dims));
  for (std::size_t lane = 0; lane < panel.count; lane += kFloatLanes) {
    // Two chains of each, to hide the latency of addition.
    Floats length[2] = {splat(0), splat(0)};
    Floats outside[2] = {splat(0), splat(0)};
    Floats largest[2] = {splat(0), splat(0)};
    for (std::size_t dim = 0; dim < panel.dims;) {
      for (std::size_t chain = 0; chain < 2; ++chain, ++dim) {
        const Floats value = centred(panel, dim, lane);
        const Floats inside = clamp(value, splat(frame.low[dim]), splat(frame.high[dim]));
        length[chain] = accumulate_fused<N>(length[chain], value);
        outside[chain] = accumulate_fused<N>(outside[chain], hn::Sub(value, inside));
        largest[chain] = accumulate<Norm::linf>(largest[chain], value);
      }
    }
    const Floats from_centre = key_to_length<N>(combine<N>(length[0], length[1]));
    const Floats from_box = key_to_length<N>(combine<N>(outside[0], outside[1]));
    const Floats drift = drift_after_shift(get(*panel.drift, lane), from_centre);
    const Floats apart = hn::Max(hn::MulSub(from_centre, shrink, splat(frame.radius)),
                                 hn::MulSub(from_box, shrink, splat(frame.drift)));
    put(from_centre, measures.length, lane);
    put(hn::Max(largest[0], largest[1]), measures.largest, lane);
    put(from_box, measures.outside, lane);
    put(drift, measures.drift, lane);
    put(hn::Mul(term<N>(hn::Max(hn::Sub(apart, drift), splat(0))), shrink), measures.gap, lane);
  }
}

struct Rounded {
  Floats error;  ///< In code units.
  Ints sum;      ///< Of the signed codes.
};

/// Rounds one vector of points, in code units, to bytes offset by 128, and flips the given bits.
template <Norm N, class Scaled>
HWY_INLINE Rounded round_to_bytes(std::size_t dims, const Scaled& scaled, std::uint32_t flip,
                                  std::uint32_t* words) {
  Floats error = splat(0);
  Ints sum = hn::Zero(kInts);
  for (std::size_t dim = 0; dim < dims; dim += kWordBytes, words += kPanel) {
    Ints codes[kWordBytes];
    Floats errors[kWordBytes];
    for (std::size_t byte = 0; byte < kWordBytes; ++byte) {
      const Floats value = scaled(dim + byte);
      codes[byte] = hn::NearestInt(value);
      errors[byte] = hn::Sub(value, hn::ConvertTo(kFloats, codes[byte]));
    }
    error = combine<N>(error, combine<N>(accumulate_fused<N>(term<N>(errors[0]), errors[1]),
                                         accumulate_fused<N>(term<N>(errors[2]), errors[3])));
    sum = hn::Add(sum, hn::Add(hn::Add(codes[0], codes[1]), hn::Add(codes[2], codes[3])));
    // Adding 128 to every byte at once also cancels the borrows of the negative ones.
    const hn::RebindToUnsigned<IntTag> tag;
    const auto at = [&](std::size_t byte) HWY_ATTR { return hn::BitCast(tag, codes[byte]); };
    const auto word = hn::Add(hn::Add(hn::Add(at(0), hn::ShiftLeft<8>(at(1))),
                                      hn::Add(hn::ShiftLeft<16>(at(2)), hn::ShiftLeft<24>(at(3)))),
                              hn::Set(tag, 0x80808080U));
    hn::Store(hn::Xor(word, hn::Set(tag, flip)), tag, words);
  }
  return {hn::Mul(key_to_length<N>(error), splat(1.0F + sum_tolerance(dims))), sum};
}

/// Each point has its own step. The score is the dot product of signed and offset bytes.
CellFrame encode_l2(Role role, const FloatPanel& panel, const Measures& measures, CellFrame frame,
                    std::uint32_t* words, Terms& terms) {
  const bool is_point = role == Role::point;
  const Floats per_level = splat(1.0F / (is_point ? kLevels : query_levels(panel.dims)));
  for (std::size_t lane = 0; lane < panel.count; lane += kFloatLanes) {
    const Floats drift = get(measures.drift, lane);
    const Floats step = hn::Max(hn::Mul(get(measures.largest, lane), per_level), drift);
    const Floats inverse = hn::Div(splat(1), step);
    const Rounded rounded = round_to_bytes<Norm::l2>(
        panel.dims,
        [&](std::size_t dim) HWY_ATTR { return hn::Mul(centred(panel, dim, lane), inverse); },
        is_point ? 0 : 0x80808080U, words + lane);

    const RoundedPoints points(get(measures.length, lane), drift, inverse, rounded.error,
                               panel.dims);
    put(points.offset, terms.offset, lane);
    put(is_point ? step : hn::Mul(step, splat(-2)), terms.scale, lane);
    if (is_point) {
      frame.code_length = std::max(frame.code_length, largest_lane(points.code_length));
      frame.code_error = std::max(frame.code_error, largest_lane(points.code_error));
      continue;
    }
    hn::Store(hn::Sub(points.slack(frame), hn::Mul(rounded.sum, hn::Set(kInts, 128))), kInts,
              &terms.bias[lane]);
  }
  return frame;
}

/// The cell has one step. Clamping to its box, and then to the bytes' range, stretches no distance.
/// The l1 score is the sum of bytewise minima, as |a - b| = a + b - 2 min(a, b).
template <Norm N>
CellFrame encode_absolute(Role role, const FloatPanel& panel, const Measures& measures,
                          CellFrame frame, std::uint32_t* words, Terms& terms) {
  const Floats step = splat(frame.step);
  const Floats inverse = splat(1.0F / frame.step);
  const auto dims = static_cast<float>(panel.dims);
  for (std::size_t lane = 0; lane < panel.count; lane += kFloatLanes) {
    const Rounded rounded = round_to_bytes<N>(
        panel.dims,
        [&](std::size_t dim) HWY_ATTR {
          const Floats inside =
              clamp(centred(panel, dim, lane), splat(frame.low[dim]), splat(frame.high[dim]));
          return clamp(hn::Mul(inside, inverse), splat(-kLevels), splat(kLevels));
        },
        0, words + lane);

    // Float rounding of sums as large as 510 steps a coordinate.
    Floats units = hn::Sub(splat(-0x1p-11F * (N == Norm::l1 ? dims : 1.0F)), rounded.error);
    Floats offset = hn::Neg(get(measures.drift, lane));
    if constexpr (N == Norm::l1) {
      units = hn::Add(units, hn::Add(hn::ConvertTo(kFloats, rounded.sum), splat(128.0F * dims)));
      offset =
          hn::MulAdd(get(measures.outside, lane), splat(1.0F - sum_tolerance(panel.dims)), offset);
    }
    put(hn::MulAdd(units, step, offset), terms.offset, lane);
    const float query_scale = N == Norm::l1 ? -2.0F * frame.step : frame.step;
    put(splat(role == Role::point ? 1.0F : query_scale), terms.scale, lane);
    hn::Store(hn::Zero(kInts), kInts, &terms.bias[lane]);
  }
  return frame;
}

void encode_floats(const FloatPanel& panel, const Measures& measures, std::uint32_t* words,
                   Terms& terms) {
  const hn::RebindToUnsigned<IntTag> tag;
  for (std::size_t lane = 0; lane < panel.count; lane += kFloatLanes) {
    for (std::size_t dim = 0; dim < panel.dims; ++dim) {
      hn::Store(hn::BitCast(tag, centred(panel, dim, lane)), tag, words + dim * kPanel + lane);
    }
    put(splat(1.0F - sum_tolerance(panel.dims)), terms.scale, lane);
    put(hn::Neg(get(measures.drift, lane)), terms.offset, lane);
    hn::Store(hn::Zero(kInts), kInts, &terms.bias[lane]);
  }
}

void measure_panel(Norm norm, const FloatPanel& panel, const CellFrame& frame, Measures& measures) {
  with_norm(norm, [](auto fixed) { return &measure<fixed()>; })(panel, frame, measures);
}

CellFrame encode_panel(const CodeShape& shape, Role role, const FloatPanel& panel,
                       const Measures& measures, CellFrame frame, std::uint32_t* words,
                       Terms& terms) {
  if (shape.floats) {
    encode_floats(panel, measures, words, terms);
    return frame;
  }
  if (shape.norm == Norm::l2) return encode_l2(role, panel, measures, frame, words, terms);
  if (shape.norm == Norm::l1)
    return encode_absolute<Norm::l1>(role, panel, measures, frame, words, terms);
  return encode_absolute<Norm::linf>(role, panel, measures, frame, words, terms);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(widen_box);
HWY_EXPORT(measure_panel);
HWY_EXPORT(encode_panel);

void kernels::widen_box(const float* coordinates, std::size_t dims, float* low, float* high) {
  HWY_DYNAMIC_DISPATCH(widen_box)(coordinates, dims, low, high);
}

void kernels::measure_panel(Norm norm, const FloatPanel& panel, const CellFrame& frame,
                            Measures& measures) {
  HWY_DYNAMIC_DISPATCH(measure_panel)(norm, panel, frame, measures);
}

kernels::CellFrame kernels::encode_panel(const CodeShape& shape, Role role, const FloatPanel& panel,
                                         const Measures& measures, CellFrame frame,
                                         std::uint32_t* words, Terms& terms) {
  return HWY_DYNAMIC_DISPATCH(encode_panel)(shape, role, panel, measures, frame, words, terms);
}

}  // namespace lowdist
#endif
