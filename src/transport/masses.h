#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/transport.h"
#include "transport/solution.h"

namespace lowdist::transport {

/// Checks the masses of both sides, and scales them as `given` asks.
Sides<std::vector<double>> checked_masses(const TransportMasses& given, Sides<std::size_t> rows);

[[nodiscard]] long double total_of(std::span<const double> masses);

/// Whether two sides' masses have the same total, by the rule of TransportMasses.
[[nodiscard]] bool totals_agree(Sides<std::span<const double>> masses);

/// Whole numbers in proportion to each side's masses, with equal totals. The proportions are exact
/// for equal masses and for whole ones, and else right to 2^-59 of the total.
Sides<std::vector<Mass>> whole_masses(Sides<std::span<const double>> masses);

}  // namespace lowdist::transport
