// From directions to singular triplets of an Operand, and their error.
#pragma once

#include <cstddef>
#include <vector>

#include "regress/lowrank/krylov.h"
#include "regress/lowrank/operand.h"

namespace lowdist::lowrank {

/// M right = left diag(values), for orthonormal columns.
struct Factors {
  Dense left;
  std::vector<double> values;
  Dense right;
};

/// The best `rank` triplets whose right vectors lie in the span of orthonormal `directions`.
Factors best_factors(const Operand& operand, ConstBlock directions, std::size_t rank,
                     Random& random, Executor& executor);

/// Subspace iteration, which never squares a singular value. The width may be all the columns.
Tall subspace_directions(const Operand& operand, Tall start, const Goal& goal, Random& random,
                         Executor& executor);

/// The sum of the squares of what the factors leave.
double squared_error(const Operand& operand, const Factors& factors, Executor& executor);

/// Whether it is practical to visit every entry, stored or not, once for each of `rank` terms.
bool can_expand(bool sparse, std::size_t rows, std::size_t columns, std::size_t rank);

}  // namespace lowdist::lowrank
