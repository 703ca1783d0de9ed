#include "core/point_sets.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "core/fail.h"

namespace lowdist {
namespace {

/// What follows the set's name in an error, if anything is wrong with it.
std::optional<std::string> fault_of(PointsView points, std::span<const double> masses) {
  if (points.rows() == 0) return " has no rows";
  for (std::size_t row = 0; row < points.rows(); ++row) {
    for (std::size_t column = 0; column < points.columns(); ++column) {
      const double value = points(row, column);
      if (std::isfinite(value)) continue;
      return fmt::format(
          ", row {}, column {}: {} is not a finite number. Fill it in or remove the row", row,
          column, std::isnan(value) ? "NaN" : fmt::format("{}", value));
    }
  }
  double total = masses.empty() ? 1.0 : 0.0;
  for (std::size_t row = 0; row < masses.size(); ++row) {
    if (!(masses[row] >= 0.0) || std::isinf(masses[row])) {
      return fmt::format(", row {}: a mass must be finite and 0 or more, but it is {}", row,
                         masses[row]);
    }
    total += masses[row];
  }
  if (total > 0.0 && std::isfinite(total)) return std::nullopt;
  return fmt::format(" has a total mass of {}, but it must be positive and finite", total);
}

}  // namespace

void check_point_sets(const PointSetsView& sets, std::string_view name, Executor& executor) {
  const std::size_t rows = sets.points.rows();
  if (rows > kMaxRows) fail("{} has {} rows in all, but the limit is {}", name, rows, kMaxRows);
  if (sets.offsets.empty() || sets.offsets.front() != 0 || !std::ranges::is_sorted(sets.offsets) ||
      sets.first_row(sets.size()) != rows) {
    fail("the offsets of {} must ascend from 0 to its {} rows", name, rows);
  }
  if (!sets.masses.empty() && sets.masses.size() != rows) {
    fail("{} has {} rows in all, but {} masses", name, rows, sets.masses.size());
  }
  if (sets.size() == 0) return;
  if (sets.points.columns() == 0) fail("{} has no columns", name);

  const auto fault = [&](std::size_t set) { return fault_of(sets[set], sets.masses_of(set)); };
  std::size_t first_bad = sets.size();
  executor.for_each(sets.size(), block_for(1 + rows / sets.size() * sets.points.columns()),
                    [&](std::size_t set) {
                      if (fault(set)) lower_shared(first_bad, set);
                    });
  if (first_bad < sets.size()) fail("{}[{}]{}", name, first_bad, *fault(first_bad));
}

}  // namespace lowdist
