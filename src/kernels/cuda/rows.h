// Rows in the GPU's memory, and their exact keys. Every pointer here is the GPU's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rows.h"
#include "kernels/distance.h"

namespace lowdist::cuda {

/// `count` rows of `stored`: those that `picks` lists, or else the first ones.
struct RowsView {
  Rows stored;
  const Id* picks = nullptr;
  std::size_t count = 0;
};

/// A query's slot in the high half, and a member's place in the low.
using Pair = std::uint64_t;

/// Writes the key of each pair, with the same bits as `kernels::row_key`. `places` has each slot's
/// row of `queries`. Both sides have one type.
void pair_keys(Norm norm, const RowsView& queries, const Id* places, const RowsView& members,
               const Pair* pairs, std::size_t count, double* keys);

/// Writes the multipliers that bring rows of real numbers to unit length.
void inverse_lengths(const Rows& rows, double* multipliers);

/// Of the stored values, without their multipliers.
[[nodiscard]] kernels::Magnitudes magnitudes(const Rows& rows);

struct Farthest {
  double key;
  Id row;

  /// The larger key, and then the lower row.
  [[nodiscard]] constexpr bool beats(const Farthest& other) const {
    return key > other.key || (key == other.key && row < other.row);
  }
};

inline constexpr std::size_t kPoolParts = 256;

/// Rows that may be the farthest from a growing set of sites.
struct Pool {
  RowsView rows;
  const Id* numbers;  ///< What each row is called.
  double* keys;       ///< To the nearest site so far.
  double floor;       ///< Rows with lower keys are left alone.
  Farthest* parts;    ///< Room for kPoolParts.
};

/// Makes the pool's own row `site` a site, and returns the farthest row after that.
[[nodiscard]] Farthest add_site(Norm norm, const Pool& pool, Id site);

}  // namespace lowdist::cuda
