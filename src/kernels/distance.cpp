#include "kernels/distance.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/basics.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance.cpp"
#include <hwy/foreach_target.h>

#include "kernels/scores-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

template <Norm N, bool Multiplied, class A, class B>
HWY_INLINE double real_key(const A* first, double first_factor, const B* second,
                           double second_factor, std::size_t dims, const B* ahead) {
  const auto difference = [&](std::size_t dim) HWY_ATTR {
    const Doubles x = load_doubles(first + dim);
    const Doubles y = load_doubles(second + dim);
    if constexpr (!Multiplied) return hn::Sub(x, y);
    return hn::Sub(hn::Mul(x, hn::Set(kDoubles, first_factor)),
                   hn::Mul(y, hn::Set(kDoubles, second_factor)));
  };
  const auto rest = [&](double key, std::size_t begin) HWY_ATTR {
    return kernels::sum_in_order<N>(key, begin, dims, [&](std::size_t dim) {
      return first[dim] * first_factor - second[dim] * second_factor;
    });
  };
  // A maximum is the same in any order.
  if (N != Norm::linf && dims <= kernels::kSequentialDims) return rest(0.0, 0);

  // Sixteen partial sums, however wide the vectors are.
  constexpr std::size_t kSums = 16;
  Doubles sums[kSums / kDoubleLanes];
  for (Doubles& sum : sums) sum = hn::Zero(kDoubles);
  std::size_t dim = 0;
  while (dim + kSums <= dims) {
    for (std::size_t line = 0; line < kSums; line += 64 / sizeof(B)) {
      __builtin_prefetch(ahead + dim + line);
    }
    for (Doubles& sum : sums) {
      sum = accumulate<N>(sum, difference(dim));
      dim += kDoubleLanes;
    }
  }
  HWY_ALIGN double parts[kSums];
  for (std::size_t index = 0; const Doubles& sum : sums) {
    hn::Store(sum, kDoubles, parts + index++ * kDoubleLanes);
  }
#pragma GCC unroll 4
  for (std::size_t half = kSums / 2; half > 0; half /= 2) {
    for (std::size_t index = 0; index < half; ++index) {
      parts[index] = N == Norm::linf ? std::max(parts[index], parts[index + half])
                                     : parts[index] + parts[index + half];
    }
  }
  return rest(parts[0], dim);
}

template <Norm N, bool Multiplied>
void real_keys(const Rows& first, std::size_t first_row, const Rows& second,
               std::span<const Id> second_rows, double* HWY_RESTRICT keys) {
  first.visit(first_row, [&](const auto* x) HWY_ATTR {
    second.visit(0, [&](const auto* top) HWY_ATTR {
      for (std::size_t next = 1; const Id row : second_rows) {
        // Fetching the next row during this one halves the wait for scattered long rows.
        const Id next_row = second_rows[std::min(next++, second_rows.size() - 1)];
        *keys++ = real_key<N, Multiplied>(
            x, Multiplied ? first.multiplier(first_row) : 1.0, top + row * second.stride,
            Multiplied ? second.multiplier(row) : 1.0, first.dims, top + next_row * second.stride);
      }
    });
  });
}

double mismatches(const std::uint32_t* first, const std::uint32_t* second, std::size_t words,
                  std::size_t planes) {
  int count = 0;
  for (std::size_t word = 0; word < words;) {
    std::uint32_t differing = 0;
    for (std::size_t plane = 0; plane < planes; ++plane, ++word) {
      differing |= first[word] ^ second[word];
    }
    count += __builtin_popcount(differing);
  }
  return count;
}

void row_keys(Norm norm, const Rows& first, std::size_t first_row, const Rows& second,
              std::span<const Id> second_rows, double* keys) {
  if (norm == Norm::hamming) {
    for (const Id row : second_rows) {
      *keys++ = mismatches(first.row<std::uint32_t>(first_row), second.row<std::uint32_t>(row),
                           first.dims, first.planes);
    }
  } else if (first.multipliers != nullptr || second.multipliers != nullptr) {  // Only for cosine.
    real_keys<Norm::l2, true>(first, first_row, second, second_rows, keys);
  } else {
    with_norm(norm, [&](auto fixed) HWY_ATTR {
      real_keys<fixed(), false>(first, first_row, second, second_rows, keys);
    });
  }
}

template <class A, class B>
double dot(const A* first, const B* second, std::size_t dims) {
  constexpr std::size_t kSums = 16;
  double sums[kSums] = {};
  std::size_t dim = 0;
  for (; dim + kSums <= dims; dim += kSums) {
    for (std::size_t lane = 0; lane < kSums; lane += kDoubleLanes) {
      const Doubles product =
          hn::Mul(load_doubles(first + dim + lane), load_doubles(second + dim + lane));
      hn::StoreU(hn::Add(load_doubles(sums + lane), product), kDoubles, sums + lane);
    }
  }
  double sum = 0.0;
  for (const double part : sums) sum += part;
  for (; dim < dims; ++dim) sum += static_cast<double>(first[dim]) * second[dim];
  return sum;
}

double row_dot(const Rows& first, std::size_t first_row, const Rows& second,
               std::size_t second_row) {
  return first.visit(first_row, [&](const auto* x) HWY_ATTR {
    return second.visit(second_row, [&](const auto* y) HWY_ATTR { return dot(x, y, first.dims); });
  });
}

void shift_row(const Rows& rows, std::size_t row, const double* origin, kernels::Scaling scaling,
               float* out) {
  const Doubles high = hn::Set(kDoubles, scaling.limit);
  const Doubles factor = hn::Set(kDoubles, rows.multiplier(row));
  const auto shifted = [&](Doubles value, Doubles from) HWY_ATTR {
    return hn::Mul(hn::Sub(clamp(hn::Mul(value, factor), hn::Neg(high), high),
                           clamp(from, hn::Neg(high), high)),
                   hn::Set(kDoubles, scaling.scale));
  };
  rows.visit(row, [&, dims = rows.dims](const auto* values) HWY_ATTR {
    std::size_t dim = 0;
    for (; dim + kDoubleLanes <= dims; dim += kDoubleLanes) {
      store_floats(shifted(load_doubles(values + dim), load_doubles(origin + dim)), out + dim);
    }
    for (; dim < dims; ++dim) {
      const Doubles rest = shifted(hn::Set(kDoubles, values[dim]), hn::Set(kDoubles, origin[dim]));
      out[dim] = static_cast<float>(hn::GetLane(rest));
    }
  });
}

void add_row(const Rows& rows, std::size_t row, double* HWY_RESTRICT sums) {
  rows.visit(row, [=, factor = rows.multiplier(row), dims = rows.dims](auto* values) HWY_ATTR {
    for (std::size_t dim = 0; dim < dims; ++dim) sums[dim] += values[dim] * factor;
  });
}

/// Compares bit patterns, which order magnitudes as numbers do and put NaN above infinity.
template <class T>
kernels::Magnitudes magnitudes(const T* values, std::size_t count) {
  using Bits = hwy::MakeSigned<T>;
  constexpr Bits kNoSign = std::numeric_limits<Bits>::max();
  Bits largest = 0;
  Bits least = std::bit_cast<Bits>(std::numeric_limits<T>::infinity()) - 1;
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = std::bit_cast<Bits>(values[index]) & kNoSign;
    largest = bits > largest ? bits : largest;
    const Bits below = (bits - 1) & kNoSign;  // Zero wraps to the top.
    least = below < least ? below : least;
  }
  return {std::bit_cast<T>(largest), std::bit_cast<T>(least + 1),
          std::isfinite(std::bit_cast<T>(largest))};
}

kernels::Magnitudes float_magnitudes(const float* values, std::size_t count) {
  return magnitudes(values, count);
}

kernels::Magnitudes double_magnitudes(const double* values, std::size_t count) {
  return magnitudes(values, count);
}

/// VNNI wants one side unsigned, so that side gains 128 and the surplus is summed beside it.
std::int32_t vnni_dot(const std::int8_t* first, const std::int8_t* second, std::size_t count) {
  const Ints offset = hn::Set(kInts, static_cast<std::int32_t>(0x80808080));
  Ints sum = hn::Zero(kInts);
  Ints surplus = hn::Zero(kInts);
  for (std::size_t index = 0; index < count; index += sizeof(Ints)) {
    const Ints x = hn::LoadU(kInts, reinterpret_cast<const std::int32_t*>(first + index));
    const Ints y = hn::LoadU(kInts, reinterpret_cast<const std::int32_t*>(second + index));
    sum = VnniProducts::add(sum, hn::Xor(x, offset), y);
    surplus = VnniProducts::add(surplus, offset, y);
  }
  return hn::GetLane(hn::SumOfLanes(kInts, hn::Sub(sum, surplus)));
}

std::int32_t byte_dot(const std::int8_t* first, const std::int8_t* second, std::size_t count) {
  if (HWY_TARGET == HWY_AVX3 && kernels::use_vnni()) return vnni_dot(first, second, count);
#if HWY_TARGET == HWY_SCALAR
  std::int32_t sum = 0;
  for (std::size_t index = 0; index < count; ++index) sum += first[index] * second[index];
  return sum;
#else
  const hn::Repartition<std::int16_t, IntTag> shorts;
  const hn::Rebind<std::int8_t, decltype(shorts)> bytes;
  Ints even = hn::Zero(kInts);
  Ints odd = hn::Zero(kInts);
  for (std::size_t index = 0; index < count; index += hn::Lanes(shorts)) {
    even = hn::ReorderWidenMulAccumulate(
        kInts, hn::PromoteTo(shorts, hn::LoadU(bytes, first + index)),
        hn::PromoteTo(shorts, hn::LoadU(bytes, second + index)), even, odd);
  }
  return hn::GetLane(hn::SumOfLanes(kInts, hn::Add(even, odd)));
#endif
}

kernels::ByteRow quantize_row(const float* values, std::size_t count, std::int8_t* code,
                              float levels) {
  const auto largest = static_cast<float>(magnitudes(values, count).largest);
  const float step = std::max(largest / levels, 0x1p-60F);
  const Floats inverse = hn::Set(kFloats, 1.0F / step);
  const hn::Rebind<std::int8_t, IntTag> bytes;
  Floats squares = hn::Zero(kFloats);
  for (std::size_t index = 0; index < count; index += kFloatLanes) {
    const Floats scaled = hn::Mul(hn::LoadU(kFloats, values + index), inverse);
    const Ints rounded = hn::NearestInt(scaled);
    hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, code + index);
    squares = accumulate_fused<Norm::l2>(squares, hn::Sub(scaled, hn::ConvertTo(kFloats, rounded)));
  }
  // The sum is good to 1% at the largest count, and each scaled value to 2^-14.
  const float error = 1.01F * std::sqrt(hn::GetLane(hn::SumOfLanes(kFloats, squares))) +
                      0x1p-14F * std::sqrt(static_cast<float>(count));
  return {step, step * error};
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(row_keys);
HWY_EXPORT(row_dot);
HWY_EXPORT(shift_row);
HWY_EXPORT(add_row);
HWY_EXPORT(float_magnitudes);
HWY_EXPORT(double_magnitudes);
HWY_EXPORT(byte_dot);
HWY_EXPORT(quantize_row);

void kernels::row_keys(Norm norm, const Rows& first, std::size_t first_row, const Rows& second,
                       std::span<const Id> second_rows, double* keys) {
  HWY_DYNAMIC_DISPATCH(row_keys)(norm, first, first_row, second, second_rows, keys);
}

double kernels::row_dot(const Rows& first, std::size_t first_row, const Rows& second,
                        std::size_t second_row) {
  return HWY_DYNAMIC_DISPATCH(row_dot)(first, first_row, second, second_row);
}

void kernels::shift_row(const Rows& rows, std::size_t row, const double* origin, Scaling scaling,
                        float* out) {
  HWY_DYNAMIC_DISPATCH(shift_row)(rows, row, origin, scaling, out);
}

void kernels::add_row(const Rows& rows, std::size_t row, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_row)(rows, row, sums);
}

kernels::Magnitudes kernels::magnitudes(const float* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(float_magnitudes)(values, count);
}

kernels::Magnitudes kernels::magnitudes(const double* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(double_magnitudes)(values, count);
}

std::int32_t kernels::byte_dot(const std::int8_t* first, const std::int8_t* second,
                               std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(byte_dot)(first, second, count);
}

kernels::ByteRow kernels::quantize_row(const float* values, std::size_t count, std::int8_t* code,
                                       float levels) {
  return HWY_DYNAMIC_DISPATCH(quantize_row)(values, count, code, levels);
}

}  // namespace lowdist
#endif
