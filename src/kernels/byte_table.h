#pragma once

#include "kernels/key_table.h"

namespace lowdist::kernels {

/// A vector that equals `step` times its code.
struct ByteTerms {
  double step;
  double square;          ///< Its squared length.
  std::int32_t code_sum;  ///< Of its bytes.
};

/// Rows of signed bytes, of which `words` groups of four matter.
struct ByteRows {
  const std::int8_t* codes;
  const ByteTerms* terms;
  std::size_t stride;
  std::size_t words;
};

/// The largest byte that `byte_table` can take in a point. Rows may use all of 127.
float point_levels();

/// Like `key_table`, between the vectors that codes stand for. Rounding can leave a key just
/// below zero. `scratch` holds `rows.stride / 4` elements.
void byte_table(const ByteRows& rows, std::span<const Id> ids, const ByteRows& points,
                Lanes<std::int32_t>* scratch, std::span<Line> keys);

}  // namespace lowdist::kernels
