#include "kernels/gram.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::kernels::HWY_NAMESPACE {
namespace {

// A panel is packed as strips, each one vector wide and kGramRows long.
constexpr hn::CappedTag<double, 8> kStripTag;
constexpr std::size_t kLanes = hn::MaxLanes(kStripTag);

/// The tile of `kLanes` rows from `row` on, and `Width` vectors from `column` on.
template <std::size_t Width>
HWY_INLINE void add_tile(const double* packed, std::size_t count, std::size_t row,
                         std::size_t column, Block gram) {
  const bool whole = row + kLanes <= column && column + Width * kLanes <= gram.columns;
  hn::Vec<decltype(kStripTag)> sums[kLanes][Width];
  HWY_UNROLL(8)
  for (std::size_t line = 0; line < kLanes; ++line) {
    HWY_UNROLL(3)
    for (std::size_t part = 0; part < Width; ++part) {
      sums[line][part] = hn::Zero(kStripTag);
      if (whole) __builtin_prefetch(&gram(row + line, column + part * kLanes));
    }
  }
  const double* left = packed + row * kGramRows;
  const double* right = packed + column * kGramRows;
  for (const double* end = left + count * kLanes; left != end; left += kLanes, right += kLanes) {
    fetch_ahead(left, kGramRows * kLanes);
    HWY_UNROLL(8)
    for (std::size_t line = 0; line < kLanes; ++line) {
      const auto factor = hn::Set(kStripTag, left[line]);
      HWY_UNROLL(3)
      for (std::size_t part = 0; part < Width; ++part) {
        const auto values = hn::Load(kStripTag, right + part * kLanes * kGramRows);
        sums[line][part] = hn::MulAdd(factor, values, sums[line][part]);
      }
    }
  }
  HWY_ALIGN double tile[kLanes][Width * kLanes];
  HWY_UNROLL(8)
  for (std::size_t line = 0; line < kLanes; ++line) {
    HWY_UNROLL(3)
    for (std::size_t part = 0; part < Width; ++part) {
      hn::Store(sums[line][part], kStripTag, &tile[line][part * kLanes]);
    }
  }
  for (std::size_t line = 0; line < HWY_MIN(kLanes, gram.rows - row); ++line) {
    const std::size_t end = HWY_MIN(column + Width * kLanes, gram.columns);
    std::size_t at = HWY_MAX(column, row + line);
    for (; at + kLanes <= end; at += kLanes) {
      double* total = &gram(row + line, at);
      const auto added = hn::LoadU(kStripTag, &tile[line][at - column]);
      hn::StoreU(hn::Add(hn::LoadU(kStripTag, total), added), kStripTag, total);
    }
    for (; at < end; ++at) gram(row + line, at) += tile[line][at - column];
  }
}

}  // namespace

void pack_gram_panel(ConstBlock rows, const double* scales, std::size_t ahead, double* packed) {
  // Four rows at a time, since the strips lie a power of two apart and so share few cache sets.
  constexpr std::size_t kTogether = 4;
  const std::size_t whole = rows.columns / kLanes * kLanes;
  for (std::size_t first = 0; first < rows.rows; first += kTogether) {
    const std::size_t end = HWY_MIN(first + kTogether, rows.rows);
    for (std::size_t column = 0; column < rows.columns; column += kLanes) {
      for (std::size_t row = first; row < end; ++row) {
        const double scale = scales == nullptr ? 1.0 : scales[row];
        double* out = packed + column * kGramRows + row * kLanes;
        fetch_ahead(&rows(row, column), ahead);
        if (column < whole) {
          const auto values = hn::LoadU(kStripTag, &rows(row, column));
          hn::Store(hn::Mul(values, hn::Set(kStripTag, scale)), kStripTag, out);
          continue;
        }
        hn::Store(hn::Zero(kStripTag), kStripTag, out);
        for (std::size_t at = column; at < rows.columns; ++at)
          out[at - column] = rows(row, at) * scale;
      }
    }
  }
}

void add_panel_band(const double* packed, std::size_t count, std::size_t first, Block gram) {
  const std::size_t last = HWY_MIN(first + kGramBand, gram.columns);
  for (std::size_t column = first; column < last; column += 3 * kLanes) {
    const std::size_t end = HWY_MIN(column + 3 * kLanes, last);
    for (std::size_t row = 0; row < end; row += kLanes) {
      const std::size_t start = HWY_MAX(column, row);
      const std::size_t width = divide_up(end - start, kLanes);
      if (width == 3) add_tile<3>(packed, count, row, start, gram);
      if (width == 2) add_tile<2>(packed, count, row, start, gram);
      if (width == 1) add_tile<1>(packed, count, row, start, gram);
    }
  }
}

}  // namespace lowdist::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::kernels {

HWY_EXPORT(pack_gram_panel);
HWY_EXPORT(add_panel_band);

void pack_for_gram(ConstBlock rows, const double* scales, std::size_t ahead, double* packed) {
  HWY_DYNAMIC_DISPATCH(pack_gram_panel)(rows, scales, ahead, packed);
}

void add_gram_band(const double* packed, std::size_t count, std::size_t first, Block gram) {
  HWY_DYNAMIC_DISPATCH(add_panel_band)(packed, count, first, gram);
}

}  // namespace lowdist::kernels
#endif
