#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "core/random.h"
#include "lowdist/matrix.h"

namespace lowdist::lowrank {

/// The Euclidean length of each row, without overflow or underflow.
std::vector<double> row_lengths(const DataMatrix& matrix, Executor& executor);

/// The sum of factor times f(row) over the rows estimates the sum of f over all rows without bias.
struct RowSample {
  std::vector<Id> rows;  ///< Distinct and ascending.
  std::vector<double> factors;
};

/// Makes `draws` independent draws in proportion to the weights, one from each equal part of their
/// total. That varies no more than draws from the whole, and never misses a row of two parts.
RowSample sample_by_weight(std::span<const double> weights, std::size_t draws, Random& random);

}  // namespace lowdist::lowrank
