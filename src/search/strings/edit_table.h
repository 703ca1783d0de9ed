// The table of edit distances, 64 rows at a time (Myers 1999; Allison and Dix 1986 for insertions
// and deletions). A `Word` is 64 bits, or a vector of such words with a table in each lane.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/executor.h"
#include "search/strings/alphabet.h"
#include "search/strings/band.h"

namespace lowdist::search {

inline constexpr std::size_t kStrip = 64;

/// How a value differs from the one to its left. Each is 0 or 1.
template <class Word>
struct RowSlope {
  Word up;
  Word down;
};

/// One column of a strip, as the rows where the table's value rises or falls. `advance` takes the
/// next column's matches and the slope above it, and leaves the slope in the strip's last row.
template <class Word>
struct LevenshteinColumn {
  [[gnu::always_inline]] void advance(const Word& matches, RowSlope<Word>& slope) {
    const Word lowered = matches | falls;
    const Word equal = matches | slope.down;
    const Word level = (((equal & rises) + rises) ^ rises) | equal;
    const Word up = falls | ~(level | rises);
    const Word down = rises & level;
    const Word up_above = up << 1 | slope.up;
    rises = down << 1 | slope.down | ~(lowered | up_above);
    falls = up_above & lowered;
    slope = {up >> last_row & 1, down >> last_row & 1};
  }

  std::size_t last_row;
  Word rises = ~Word{};
  Word falls = {};
};

/// Here every value rises or falls. Rows past the last match nothing, so they pass the carry on.
template <class Word>
struct IndelColumn {
  [[gnu::always_inline]] void advance(const Word& matches, RowSlope<Word>& slope) {
    const Word common = rises & matches;
    const Word sum = rises + common + slope.down;
    const Word carry = (common | (rises & ~sum)) >> 63;
    rises = sum | (rises & ~matches);
    slope = {carry ^ 1, carry};
  }

  std::size_t last_row;
  Word rises = ~Word{};
};

/// Sets `distance`, or any number above `radius` if the distance is. Cells outside the band are
/// taken too high, which changes no path within it.
///
/// `rows` marks each symbol's places in a strip, and tells whether all of some distances are beyond
/// a radius. `slopes` has room for a slope in each column: its `up`, and its `down` one bit higher.
template <class Column, class Strips, class Word, class Stored>
[[gnu::always_inline]] inline void distance_in_band(Strips& rows, Text columns, std::size_t radius,
                                                    std::span<Stored> slopes, Word& distance,
                                                    Executor& executor) {
  const Band band(rows.size(), columns.size(), radius);
  const auto column_at = [&](std::size_t row, std::ptrdiff_t diagonal) {
    return std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(row) + diagonal, 0,
                                      std::ssize(columns));
  };
  for (Stored& slope : slopes) slope = static_cast<Stored>(Word{} + 1);
  Word corner = {};  // The value to the left of the band, in the row between two strips.
  distance = corner;
  for (std::size_t top = 0; top < rows.size() && !rows.are_beyond(distance, radius);
       top += kStrip) {
    if (radius > 1024 || top % (64 * kStrip) == 63 * kStrip) executor.poll();
    const std::size_t bottom = std::min(top + kStrip, rows.size());
    const std::ptrdiff_t begin = column_at(top, band.low);
    const std::ptrdiff_t end = column_at(bottom, band.high);
    const Word* masks = rows.mark(top, bottom);
    Column column{bottom - top - 1};
    for (std::ptrdiff_t index = begin; index < end; ++index) {
      const Word above = slopes[index];
      RowSlope<Word> slope{above & 1, above >> 1};
      column.advance(masks[columns[index]], slope);
      slopes[index] = static_cast<Stored>(slope.up | slope.down << 1);
    }
    rows.unmark(top, bottom);
    const std::ptrdiff_t next = column_at(bottom, band.low);
    const std::ptrdiff_t last = column_at(bottom, band.last);
    corner += bottom - top;
    for (std::ptrdiff_t index = begin; index < next; ++index)
      corner += (slopes[index] & 1) - (slopes[index] >> 1);
    distance = corner;
    for (std::ptrdiff_t index = next; index < last; ++index)
      distance += (slopes[index] & 1) - (slopes[index] >> 1);
  }
}

}  // namespace lowdist::search
