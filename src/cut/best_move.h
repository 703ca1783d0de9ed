#pragma once

#include <cstddef>
#include <span>

namespace lowdist::cut {

/// A row gains its sign times its field by moving. It may move after the step until which it is
/// frozen, or if it gains more than `record`.
struct Moves {
  std::span<const double> signs;
  const double* field;
  const double* frozen_until;
  double step;
  double record;
};

/// The first row that gains most among those that may move, or row 0 if none may.
std::size_t best_move(const Moves& moves);

}  // namespace lowdist::cut
