// The GPU's screen. For a query x in cell a and a member y in cell b, in scaled units,
//
//   key(x, y) >= term(b, x) + term(a, y) + factor * step(x) * step(y) * product(x, y),
//
// where the product of the two codes is all that depends on the pair. Every pointer is the GPU's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/rows.h"

namespace lowdist::cuda {

/// Codes are a whole number of these bytes long.
inline constexpr std::size_t kChunk = 128;

/// What rows are coded against. Only Euclidean keys use more than one cell.
struct FramesView {
  Norm norm;
  RowsView centres;           ///< Of the cells. Hamming distance needs none.
  const double* centre_keys;  ///< Between all pairs of them.
  Id cells;
  double scale;  ///< A power of two, which brings typical lengths near 1.
};

/// Coded rows, by *place*: their order once they are grouped by cell.
struct CodesView {
  std::uint8_t* codes;
  float* steps;
  /// With its norm taken off, a row's term bounds its keys whatever the product is.
  float* norms;
  float* terms;  ///< For each cell in turn, those of all places.
  std::size_t width;
  Id count;
};

/// The rows that one call works on. Long jobs go in slices, so that they can be cancelled.
struct Slice {
  std::size_t first;
  std::size_t end;
};

[[nodiscard]] std::size_t code_width(Norm norm, const Rows& shape);
[[nodiscard]] float product_factor(Norm norm, const Rows& shape);

/// Writes each row's nearest centre in the high half of a word, and the row's number times the odd
/// `scramble` in the low half.
void assign_cells(const FramesView& frames, const RowsView& rows, Slice slice, Id scramble,
                  std::uint64_t* assignments);

/// `rows` and their `assignments` are by place.
void code_rows(const FramesView& frames, const RowsView& rows, Slice slice,
               const std::uint64_t* assignments, const CodesView& out);

/// Writes, for each cell a and then each cell b, the least of term(a, y) less the norm of y among
/// the members y of b. `starts` has the cells' first places, and then the count.
void least_terms(const CodesView& codes, const Id* starts, Id cells, float* least);

}  // namespace lowdist::cuda
