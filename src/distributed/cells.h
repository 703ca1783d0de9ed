#pragma once

#include "distributed/survey.h"

namespace lowdist::distributed {

/// Splits the space of keys into boxes that hold about equally many rows. Points on a boundary are
/// ordered by their other coordinates and then their ids, so even equal rows are shared out.
struct Cells {
  std::size_t count = 1;
  std::size_t dims = 0;
  /// Entry c is for the split that has cell c first on its high side.
  std::vector<std::size_t> axes;
  std::vector<double> pivots;
  std::vector<std::int64_t> pivot_ids;

  auto fields() { return std::tie(count, dims, axes, pivots, pivot_ids); }

  [[nodiscard]] std::size_t locate(const double* point, std::int64_t id) const;

  /// The cells that may hold a point whose key to `point` is below `reach`.
  [[nodiscard]] std::vector<std::size_t> within(Norm norm, const double* point, double reach) const;

  /// A point of a cell differs from every place outside it by this much in some coordinate.
  [[nodiscard]] double depth(const double* point, std::size_t cell) const;
};

Cells split_space(const Job& job, std::size_t count);

/// Moves every row to its cell. The tasks that read the result should call `check_ids`.
Data send_to_cells(const Job& job, const Cells& cells);

/// Moves every row to a part that depends on its id alone, where it meets any row with the same id.
Data send_at_random(const Job& job, std::size_t parts);

}  // namespace lowdist::distributed
