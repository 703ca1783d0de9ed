#include "kernels/byte_table.h"

#include <algorithm>
#include <cstring>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/byte_table.cpp"
#include <hwy/foreach_target.h>

#include "kernels/lines-inl.h"
#include "kernels/scores-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using kernels::ByteRows;
using kernels::Lanes;

constexpr auto kPlus128 = static_cast<std::int32_t>(0x80808080);

/// Rows of a byte table, side by side, with 128 added to each byte.
struct BytePanel {
  const Lanes<std::int32_t>* words;
  Line steps;
  Line squares;
};

HWY_INLINE std::int32_t word_at(const std::int8_t* code, std::size_t word) {
  std::int32_t value = 0;
  std::memcpy(&value, code + 4 * word, 4);
  return value;
}

template <class Products, std::size_t Points>
HWY_INLINE void byte_tile(const BytePanel& panel, const ByteRows& points, std::size_t first,
                          Line* keys) {
  const std::int8_t* code = points.codes + first * points.stride;
  Lanes<std::int32_t> dots[Points];
  for (std::size_t lane = 0; lane < kTableRows; lane += 2 * kFloatLanes) {
    Ints sums[2 * Points];
#pragma GCC unroll 16
    for (std::size_t index = 0; index < 2 * Points; ++index) {
      sums[index] = hn::Set(kInts, -128 * points.terms[first + index / 2].code_sum);
    }
    for (std::size_t word = 0; word < points.words; ++word) {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < 2 * Points; ++index) {
        sums[index] = Products::add(
            sums[index], hn::Load(kInts, &panel.words[word][lane + index % 2 * kFloatLanes]),
            hn::Set(kInts, word_at(code + index / 2 * points.stride, word)));
      }
    }
#pragma GCC unroll 16
    for (std::size_t index = 0; index < 2 * Points; ++index) {
      hn::Store(sums[index], kInts, &dots[index / 2][lane + index % 2 * kFloatLanes]);
    }
  }
  for (std::size_t point = 0; point < Points; ++point) {
    const Doubles step = splat(-2.0 * points.terms[first + point].step);
    const Doubles square = splat(points.terms[first + point].square);
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      const Doubles dot = hn::PromoteTo(
          kDoubles, hn::Load(hn::Rebind<std::int32_t, DoubleTag>(), &dots[point][lane]));
      put(hn::MulAdd(hn::Mul(dot, step), get(panel.steps, lane),
                     hn::Add(square, get(panel.squares, lane))),
          keys[first + point], lane);
    }
  }
}

template <class Products>
void byte_lines(const BytePanel& panel, const ByteRows& points, std::span<Line> keys) {
  constexpr std::size_t kPoints = kTileSums / 2;
  std::size_t line = 0;
  for (; line + kPoints <= keys.size(); line += kPoints) {
    byte_tile<Products, kPoints>(panel, points, line, keys.data());
  }
  for (; line + 2 <= keys.size(); line += 2)
    byte_tile<Products, 2>(panel, points, line, keys.data());
  if (line < keys.size()) byte_tile<Products, 1>(panel, points, line, keys.data());
}

#if HWY_TARGET == HWY_SCALAR

void load_words(const std::int8_t* const* codes, std::size_t words, std::size_t lane,
                Lanes<std::int32_t>* out) {
  for (std::size_t word = 0; word < words; ++word)
    out[word][lane] = word_at(*codes, word) ^ kPlus128;
}

#else

/// Four words of every fourth code.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const std::int8_t* const* codes, std::size_t word) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(tag, reinterpret_cast<const std::int32_t*>(*codes) + word);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, codes + hn::MaxLanes(half), word),
                       load_blocks(half, codes, word));
  }
}

/// Transposes one vector's worth of codes, in blocks of four by four.
void load_words(const std::int8_t* const* codes, std::size_t words, std::size_t lane,
                Lanes<std::int32_t>* out) {
  for (std::size_t word = 0; word < words; word += 4) {
    Ints four[4];
    for (std::size_t index = 0; index < 4; ++index) {
      four[index] = hn::Xor(load_blocks(kInts, codes + index, word), hn::Set(kInts, kPlus128));
    }
    const Ints low[2] = {hn::InterleaveLower(kInts, four[0], four[2]),
                         hn::InterleaveLower(kInts, four[1], four[3])};
    const Ints high[2] = {hn::InterleaveUpper(kInts, four[0], four[2]),
                          hn::InterleaveUpper(kInts, four[1], four[3])};
    hn::Store(hn::InterleaveLower(kInts, low[0], low[1]), kInts, &out[word][lane]);
    hn::Store(hn::InterleaveUpper(kInts, low[0], low[1]), kInts, &out[word + 1][lane]);
    hn::Store(hn::InterleaveLower(kInts, high[0], high[1]), kInts, &out[word + 2][lane]);
    hn::Store(hn::InterleaveUpper(kInts, high[0], high[1]), kInts, &out[word + 3][lane]);
  }
}

#endif

void byte_table(const ByteRows& rows, std::span<const Id> ids, const ByteRows& points,
                Lanes<std::int32_t>* scratch, std::span<Line> keys) {
  BytePanel panel{scratch, {}, {}};
  const std::int8_t* codes[kTableRows];
  for (std::size_t lane = 0; lane < kTableRows; ++lane) {
    const Id row = ids[std::min(lane, ids.size() - 1)];
    codes[lane] = rows.codes + row * rows.stride;
    prefetch_bytes(codes[lane], 4 * rows.words);
    panel.steps[lane] = rows.terms[row].step;
    panel.squares[lane] = rows.terms[row].square;
  }
  for (std::size_t lane = 0; lane < kTableRows; lane += kFloatLanes) {
    load_words(codes + lane, rows.words, lane, scratch);
  }
  if (HWY_TARGET == HWY_AVX3 && kernels::use_vnni()) {
    return byte_lines<VnniProducts>(panel, points, keys);
  }
  byte_lines<PlainProducts>(panel, points, keys);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(byte_table);

// Without VNNI, pairs of products are first summed in 16 bits.
float kernels::point_levels() { return use_vnni() ? 127.0F : 63.0F; }

void kernels::byte_table(const ByteRows& rows, std::span<const Id> ids, const ByteRows& points,
                         Lanes<std::int32_t>* scratch, std::span<Line> keys) {
  HWY_DYNAMIC_DISPATCH(byte_table)(rows, ids, points, scratch, keys);
}

}  // namespace lowdist
#endif
