#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/rows.h"

namespace lowdist::cut {

/// A row's side, as 1 or -1.
using Signs = std::vector<double>;

/// Throws Error unless there is a 0 or a 1 for each row.
Signs signs_of(std::span<const std::int64_t> labels, std::size_t rows);

/// For each row, sums over all the others.
struct Sums {
  std::vector<double> distances;
  std::vector<double> field;  ///< Of distance times sign.
};

Sums sums_over_pairs(const Rows& rows, const Signs& signs, Executor& executor);

/// Adds to each row's field its distances to the `sources`, each times its factor.
void add_field(const Rows& rows, std::span<const Id> sources, std::span<const double> factors,
               std::vector<double>& field, Executor& executor);

double value_of(const Signs& signs, const Sums& sums);

/// The same from the pairs across the cut alone.
double sum_across(const Rows& rows, const Signs& signs, Executor& executor);

}  // namespace lowdist::cut
