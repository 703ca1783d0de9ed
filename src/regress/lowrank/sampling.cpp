#include "regress/lowrank/sampling.h"

#include <algorithm>
#include <numeric>

#include "regress/passes.h"

namespace lowdist::lowrank {

std::vector<double> row_lengths(const DataMatrix& matrix, Executor& executor) {
  std::vector<double> lengths(matrix.rows());
  executor.for_blocks(matrix.rows(), regress::rows_per_task(matrix), [&](auto begin, auto end) {
    if (matrix.sparse() != nullptr) {
      std::vector<double> values;
      for (std::size_t row = begin; row < end; ++row) {
        values.clear();
        matrix.for_entries(row, [&](std::size_t, double value) { values.push_back(value); });
        lengths[row] = kernels::length(values);
      }
      return;
    }
    kernels::Dense rows(matrix.layout() == DataMatrix::Layout::rows ? 1 : 32, matrix.columns());
    for (std::size_t first = begin; first < end; first += rows.rows) {
      const std::size_t count = std::min(rows.rows, end - first);
      regress::read_rows(matrix, first, rows.block().row_range(0, count));
      for (std::size_t row = 0; row < count; ++row)
        lengths[first + row] = kernels::length(rows.row(row));
    }
  });
  return lengths;
}

RowSample sample_by_weight(std::span<const double> weights, std::size_t draws, Random& random) {
  const double part =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(draws);
  RowSample sample;
  std::size_t drawn = 0;
  double next = random.uniform() * part;
  double reached = 0.0;
  for (Id row = 0; row < weights.size(); ++row) {
    reached += weights[row];
    double hits = 0.0;
    for (; drawn < draws && next < reached; ++hits) {
      next = (static_cast<double>(++drawn) + random.uniform()) * part;
    }
    if (hits == 0.0) continue;
    sample.rows.push_back(row);
    sample.factors.push_back(hits * part / weights[row]);
  }
  return sample;
}

}  // namespace lowdist::lowrank
