// Checks of the matrices that users pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/executor.h"
#include "kernels/distance.h"
#include "lowdist/points.h"
#include "lowdist/sparse.h"

namespace lowdist::kernels {

/// Throws Error, naming the row and column, unless the value is finite.
void check_value(std::string_view name, std::size_t row, std::size_t column, double value);

Magnitudes merged(const Magnitudes& first, const Magnitudes& second);

/// Of the rows from `begin` to `end`.
Magnitudes magnitudes(PointsView input, std::size_t begin, std::size_t end);

/// Throws Error, naming the row and column, for a shape past the limits or a value that is not
/// finite.
Magnitudes check_values(PointsView input, std::string_view name, Executor& executor);

/// Also throws Error for offsets or columns that are out of order or out of range.
Magnitudes check_values(const SparseView& input, std::string_view name, Executor& executor);

/// The columns in which checked rows have an entry, in ascending order.
std::vector<std::uint64_t> used_columns(const SparseView& input);

}  // namespace lowdist::kernels
