#pragma once

#include <cstddef>

#include "regress/lowrank/operand.h"

namespace lowdist::lowrank {

struct Goal {
  std::size_t rank;
  std::size_t width;  ///< Of a block of vectors. At most half the operand's columns.
  double eps;
  std::size_t memory;
};

struct Directions {
  Tall vectors;  ///< Orthonormal, and spanning nearly the leading right singular vectors.
  bool settled;  ///< False if the error is too small to be seen through squared singular values.
};

/// Block Krylov iteration on M^T M, in the coarsest precision that resolves the goal.
Directions krylov_directions(const Operand& operand, const Goal& goal, Random& random,
                             Executor& executor);

}  // namespace lowdist::lowrank
