// Random maps applied to the columns of a tall matrix. Each returns the transpose of S A, which
// has one row for each column of A. `first_row` is the number of A's first row in a taller matrix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "regress/passes.h"
#include "sketch/random_maps.h"

namespace lowdist::regress {

/// Writes to `out`, which has `map.outputs()` columns. `weights`, if any, scale A's rows first.
void sparse_sketch(const DataMatrix& matrix, const sketch::SparseSigns& map, Block out,
                   Executor& executor, std::uint64_t first_row = 0,
                   std::span<const double> weights = {});

/// The most rows that `map` adds to one output, which bounds its squared norm.
std::size_t fullest_output(const sketch::SparseSigns& map, std::size_t rows, Executor& executor);

/// Fills in the column of S that meets a row of A.
using DrawColumn = std::function<void(std::size_t row, std::span<float> column)>;

/// Adds the sketch, times `scale`, to `out`.
void dense_sketch(const DataMatrix& matrix, const DrawColumn& draw, double scale, Block out,
                  Executor& executor);

void hadamard_sketch(const DataMatrix& matrix, std::uint64_t seed, Block out, Executor& executor);

}  // namespace lowdist::regress
