#include "kernels/matvec.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matvec.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {
namespace {

constexpr std::size_t kRowsAtOnce = 4;

template <std::size_t Count, class D, class T>
HWY_INLINE void dot_rows(D d, BlockOf<const T> block, const double* vector, double* out,
                         std::size_t ahead) {
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t last = block.columns - lanes;
  hn::Vec<D> sums[Count];
  // The last vector overlaps the one before it, so that no load passes the end of a row.
  const auto tail = hn::IfThenZeroElse(hn::FirstN(d, (lanes - last % lanes) % lanes),
                                       hn::LoadU(d, vector + last));
  for (std::size_t row = 0; row < Count; ++row) {
    fetch_ahead(&block(row, last), ahead);
    sums[row] = hn::Mul(load_doubles(d, &block(row, last)), tail);
  }
  for (std::size_t column = 0; column < last; column += lanes) {
    const auto factors = hn::LoadU(d, vector + column);
    for (std::size_t row = 0; row < Count; ++row) {
      fetch_ahead(&block(row, column), ahead);
      sums[row] = hn::MulAdd(load_doubles(d, &block(row, column)), factors, sums[row]);
    }
  }
  for (std::size_t row = 0; row < Count; ++row)
    out[row] += hn::GetLane(hn::SumOfLanes(d, sums[row]));
}

/// Adds to `Count` vectors of `out`, from `first` on, except for the first `skipped` lanes.
template <std::size_t Count, class D, class T>
HWY_INLINE void sum_rows(D d, BlockOf<const T> block, const double* vector, double* out,
                         std::size_t first, std::size_t skipped, std::size_t ahead) {
  const std::size_t lanes = hn::Lanes(d);
  hn::Vec<D> sums[Count];
  for (auto& sum : sums) sum = hn::Zero(d);
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto factor = hn::Set(d, vector[row]);
    for (std::size_t part = 0; part < Count; ++part) {
      const T* values = &block(row, first + part * lanes);
      fetch_ahead(values, ahead);
      sums[part] = hn::MulAdd(load_doubles(d, values), factor, sums[part]);
    }
  }
  sums[0] = hn::IfThenZeroElse(hn::FirstN(d, skipped), sums[0]);
  for (std::size_t part = 0; part < Count; ++part) {
    double* target = out + first + part * lanes;
    hn::StoreU(hn::Add(hn::LoadU(d, target), sums[part]), d, target);
  }
}

template <class T>
void product(BlockOf<const T> block, const double* vector, double* out, std::size_t ahead) {
  with_lanes_up_to(block.columns, [&](auto d) HWY_ATTR {
    std::size_t row = 0;
    for (; row + kRowsAtOnce <= block.rows; row += kRowsAtOnce) {
      dot_rows<kRowsAtOnce>(d, block.row_range(row, kRowsAtOnce), vector, out + row, ahead);
    }
    for (; row < block.rows; ++row)
      dot_rows<1>(d, block.row_range(row, 1), vector, out + row, ahead);
  });
}

template <class T>
void transposed_product(BlockOf<const T> block, const double* vector, double* out,
                        std::size_t ahead) {
  constexpr std::size_t kStreams = 8;
  with_lanes_up_to(block.columns, [&](auto d) HWY_ATTR {
    const std::size_t lanes = hn::Lanes(d);
    for (std::size_t row = 0; row < block.rows; row += kStreams) {
      const auto rows = block.row_range(row, HWY_MIN(kStreams, block.rows - row));
      std::size_t first = 0;
      for (; first + 4 * lanes <= block.columns; first += 4 * lanes) {
        sum_rows<4>(d, rows, vector + row, out, first, 0, ahead);
      }
      for (; first < block.columns; first += lanes) {
        const std::size_t start = HWY_MIN(first, block.columns - lanes);
        sum_rows<1>(d, rows, vector + row, out, start, first - start, ahead);
      }
    }
  });
}

}  // namespace

void float_product(BlockOf<const float> block, const double* vector, double* out,
                   std::size_t ahead) {
  product(block, vector, out, ahead);
}

void double_product(ConstBlock block, const double* vector, double* out, std::size_t ahead) {
  product(block, vector, out, ahead);
}

void float_transposed_product(BlockOf<const float> block, const double* vector, double* out,
                              std::size_t ahead) {
  transposed_product(block, vector, out, ahead);
}

void double_transposed_product(ConstBlock block, const double* vector, double* out,
                               std::size_t ahead) {
  transposed_product(block, vector, out, ahead);
}

}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {

HWY_EXPORT(float_product);
HWY_EXPORT(double_product);
HWY_EXPORT(float_transposed_product);
HWY_EXPORT(double_transposed_product);

void add_product(BlockOf<const float> block, const double* vector, double* out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(float_product)(block, vector, out, ahead);
}

void add_product(ConstBlock block, const double* vector, double* out, std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(double_product)(block, vector, out, ahead);
}

void add_transposed_product(BlockOf<const float> block, const double* vector, double* out,
                            std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(float_transposed_product)(block, vector, out, ahead);
}

void add_transposed_product(ConstBlock block, const double* vector, double* out,
                            std::size_t ahead) {
  HWY_DYNAMIC_DISPATCH(double_transposed_product)(block, vector, out, ahead);
}

}  // namespace lowdist::kernels
#endif
