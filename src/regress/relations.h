// Proofs that columns which look dependent are so exactly. Without one, large coefficients on such
// columns could fit better than any bound on the others says.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/executor.h"
#include "lowdist/matrix.h"

namespace lowdist::regress {

struct RelationTerm {
  std::size_t column;
  double coefficient;
};

/// A combination of columns that is zero to within rounding. The dependent column comes first.
using Relation = std::vector<RelationTerm>;

/// What rounding a column's coefficient needs to know. Both may be rough.
struct ColumnScale {
  double norm = 0.0;
  double distance =
      0.0;  ///< Of an independent column, from the span of the other independent ones.
};

/// For each relation, whether its first column is proved to be a combination of its others. That
/// succeeds for a multiple of one column, and where all coefficients but the intercept's are simple
/// fractions.
std::vector<bool> prove_relations(const DataMatrix& matrix, std::span<const Relation> relations,
                                  std::span<const ColumnScale> scales, Executor& executor);

/// For `verify`. Throws Error if some column is no exact combination of the `independent` ones. It
/// works modulo a prime, and so can miss such a column, but only by a fluke.
void check_exact_rank(const DataMatrix& matrix, std::span<const std::size_t> independent,
                      Executor& executor);

}  // namespace lowdist::regress
