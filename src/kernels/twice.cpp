#include "kernels/twice.h"

#include <cmath>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/twice.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {
namespace {

/// left * right - product, exactly.
template <class D, class V>
HWY_INLINE V product_error([[maybe_unused]] D d, V left, V right, V product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(left, right, product);
#else
  double lanes[3][hn::MaxLanes(d)];
  hn::StoreU(left, d, lanes[0]);
  hn::StoreU(right, d, lanes[1]);
  hn::StoreU(product, d, lanes[2]);
  for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) {
    lanes[2][lane] = std::fma(lanes[0][lane], lanes[1][lane], -lanes[2][lane]);
  }
  return hn::LoadU(d, lanes[2]);
#endif
}

/// (high, low) += value * (factor + factor_low).
template <class D, class V>
HWY_INLINE void add_term(D d, V value, V factor, V factor_low, V& high, V& low) {
  const V product = hn::Mul(value, factor);
  const V sum = hn::Add(high, product);
  const V taken = hn::Sub(sum, high);
  const V lost = hn::Add(hn::Sub(high, hn::Sub(sum, taken)), hn::Sub(product, taken));
  const V small = hn::MulAdd(value, factor_low, product_error(d, value, factor, product));
  low = hn::Add(low, hn::Add(lost, small));
  high = sum;
}

/// Calls `visit(first, load)` for the vectors that cover `count` values. The last may overlap the
/// one before it, and then `load` zeroes the lanes that were seen.
template <class D, class Visit>
HWY_INLINE void cover(D d, std::size_t count, const Visit& visit) {
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t next = 0; next < count; next += lanes) {
    const std::size_t first = HWY_MIN(next, count - lanes);
    const auto seen = hn::FirstN(d, next - first);
    visit(first, [&](const auto* values)
                     HWY_ATTR { return hn::IfThenZeroElse(seen, load_doubles(d, values)); });
  }
}

template <class D, class T>
HWY_INLINE void dot_rows(D d, BlockOf<const T> block, Twice vector, Twice out, std::size_t ahead) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    auto high = hn::Zero(d);
    auto low = hn::Zero(d);
    cover(d, block.columns, [&](std::size_t first, const auto& load) HWY_ATTR {
      fetch_ahead(&block(row, first), ahead);
      add_term(d, load(&block(row, first)), hn::LoadU(d, vector.high + first),
               hn::LoadU(d, vector.low + first), high, low);
    });
    double lanes[hn::MaxLanes(d)];
    hn::StoreU(high, d, lanes);
    double total = out.high[row];
    double rest = out.low[row] + hn::GetLane(hn::SumOfLanes(d, low));
    for (const double lane : lanes) Twice{&total, &rest}.add(0, lane);
    out.high[row] = total;
    out.low[row] = rest;
  }
}

template <class D, class T>
HWY_INLINE void sum_rows(D d, BlockOf<const T> block, Twice vector, Twice out, std::size_t ahead) {
  constexpr std::size_t kStreams = 8;
  for (std::size_t begin = 0; begin < block.rows; begin += kStreams) {
    const std::size_t end = HWY_MIN(begin + kStreams, block.rows);
    cover(d, block.columns, [&](std::size_t first, const auto& load) HWY_ATTR {
      auto high = hn::LoadU(d, out.high + first);
      auto low = hn::LoadU(d, out.low + first);
      for (std::size_t row = begin; row < end; ++row) {
        fetch_ahead(&block(row, first), ahead);
        add_term(d, load(&block(row, first)), hn::Set(d, vector.high[row]),
                 hn::Set(d, vector.low[row]), high, low);
      }
      hn::StoreU(high, d, out.high + first);
      hn::StoreU(low, d, out.low + first);
    });
  }
}

template <class T>
void product(BlockOf<const T> block, Op op, Twice vector, Twice out, std::size_t ahead) {
  with_lanes_up_to(block.columns, [&](auto d) HWY_ATTR {
    if (op == Op::plain) {
      dot_rows(d, block, vector, out, ahead);
    } else {
      sum_rows(d, block, vector, out, ahead);
    }
  });
}

}  // namespace

void float_product_twice(BlockOf<const float> block, Op op, Twice vector, Twice out,
                         std::size_t ahead) {
  product(block, op, vector, out, ahead);
}

void double_product_twice(ConstBlock block, Op op, Twice vector, Twice out, std::size_t ahead) {
  product(block, op, vector, out, ahead);
}

}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {

HWY_EXPORT(float_product_twice);
HWY_EXPORT(double_product_twice);

void add_product(BlockOf<const float> block, Op op, Twice vector, Twice out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(float_product_twice)(block, op, vector, out, ahead);
}

void add_product(ConstBlock block, Op op, Twice vector, Twice out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(double_product_twice)(block, op, vector, out, ahead);
}

}  // namespace lowdist::kernels
#endif
