#include "kernels/twice.h"

#include <cmath>
#include <type_traits>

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

/// A vector of plain doubles, beside a block that needs no prefetching.
struct Plain {
  const double* high;
};

/// A vector in twice the precision, beside a block that streams from memory.
struct Streamed : Twice {
  std::size_t ahead;
};

/// (high, low) += value * factor, where `read` takes the factor from either half of the vector.
template <class D, class V, class Factors, class Read>
HWY_INLINE void add_term(D d, V value, Factors vector, const Read& read, V& high, V& low) {
  const V factor = read(vector.high);
  const V product = hn::Mul(value, factor);
  const V sum = hn::Add(high, product);
  const V taken = hn::Sub(sum, high);
  const V lost = hn::Add(hn::Sub(high, hn::Sub(sum, taken)), hn::Sub(product, taken));
  V small = product_error(d, value, factor, product);
  if constexpr (std::is_same_v<Factors, Streamed>)
    small = hn::MulAdd(value, read(vector.low), small);
  low = hn::Add(low, hn::Add(lost, small));
  high = sum;
}

template <class T>
HWY_INLINE void fetch_for(Streamed vector, const T* value) {
  fetch_ahead(value, vector.ahead);
}
HWY_INLINE void fetch_for(Plain, const double*) {}

/// Calls `visit(first, load)` for the vectors that cover `count` values. The last may overlap the
/// one before it, and then `load` zeroes the lanes that were seen.
template <class D, class Visit>
HWY_INLINE void cover(D d, std::size_t count, const Visit& visit) {
  const std::size_t lanes = hn::Lanes(d);
  std::size_t next = 0;
  for (; next + lanes <= count; next += lanes) {
    visit(next, [&](const auto* values) HWY_ATTR { return load_doubles(d, values); });
  }
  if (next == count) return;
  const auto seen = hn::FirstN(d, next + lanes - count);
  visit(count - lanes, [&](const auto* values)
                           HWY_ATTR { return hn::IfThenZeroElse(seen, load_doubles(d, values)); });
}

template <class D, class T, class Factors>
HWY_INLINE void dot_rows(D d, BlockOf<const T> block, Factors vector, Twice out) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    auto high = hn::Zero(d);
    auto low = hn::Zero(d);
    cover(d, block.columns, [&](std::size_t first, const auto& load) HWY_ATTR {
      const auto read = [&](const double* half) HWY_ATTR { return hn::LoadU(d, half + first); };
      fetch_for(vector, &block(row, first));
      add_term(d, load(&block(row, first)), vector, read, high, low);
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

template <class D, class T, class Factors>
HWY_INLINE void sum_rows(D d, BlockOf<const T> block, Factors vector, Twice out) {
  constexpr std::size_t kStreams = 8;
  for (std::size_t begin = 0; begin < block.rows; begin += kStreams) {
    const std::size_t end = HWY_MIN(begin + kStreams, block.rows);
    cover(d, block.columns, [&](std::size_t first, const auto& load) HWY_ATTR {
      auto high = hn::LoadU(d, out.high + first);
      auto low = hn::LoadU(d, out.low + first);
      for (std::size_t row = begin; row < end; ++row) {
        const auto read = [&](const double* half) HWY_ATTR { return hn::Set(d, half[row]); };
        fetch_for(vector, &block(row, first));
        add_term(d, load(&block(row, first)), vector, read, high, low);
      }
      hn::StoreU(high, d, out.high + first);
      hn::StoreU(low, d, out.low + first);
    });
  }
}

template <class T, class Factors>
void product(BlockOf<const T> block, Op op, Factors vector, Twice out) {
  with_lanes_up_to(block.columns, [&](auto d) HWY_ATTR {
    if (op == Op::plain) {
      dot_rows(d, block, vector, out);
    } else {
      sum_rows(d, block, vector, out);
    }
  });
}

}  // namespace

void float_product_twice(BlockOf<const float> block, Op op, Twice vector, Twice out,
                         std::size_t ahead) {
  product(block, op, Streamed{vector, ahead}, out);
}

void double_product_twice(ConstBlock block, Op op, Twice vector, Twice out, std::size_t ahead) {
  product(block, op, Streamed{vector, ahead}, out);
}

void plain_product_twice(ConstBlock block, Op op, const double* vector, Twice out) {
  product(block, op, Plain{vector}, out);
}

}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {

HWY_EXPORT(float_product_twice);
HWY_EXPORT(double_product_twice);
HWY_EXPORT(plain_product_twice);

void add_product(BlockOf<const float> block, Op op, Twice vector, Twice out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(float_product_twice)(block, op, vector, out, ahead);
}

void add_product(ConstBlock block, Op op, Twice vector, Twice out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(double_product_twice)(block, op, vector, out, ahead);
}

void add_product(ConstBlock block, Op op, const double* vector, Twice out) {
  HWY_DYNAMIC_DISPATCH(plain_product_twice)(block, op, vector, out);
}

}  // namespace lowdist::kernels
#endif
