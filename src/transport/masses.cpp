#include "transport/masses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"

namespace lowdist::transport {
namespace {

/// float32 masses that were meant to sum to 1 come this close.
constexpr long double kTotalTolerance = 1e-6L;
constexpr int kMassBits = 60;

std::vector<double> checked_side(const std::optional<std::span<const double>>& given,
                                 std::size_t rows, std::string_view name, std::string_view set) {
  if (!given) {
    std::vector<double> equal(rows, 1.0 / static_cast<double>(rows));
    return equal;
  }
  if (given->size() != rows) {
    fail("{} has {} masses, but {} has {} rows", name, given->size(), set, rows);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const double mass = (*given)[row];
    if (std::isfinite(mass) && mass >= 0.0) continue;
    fail("{}, row {}: the mass is {}, but it must be a finite number, 0 or more", name, row, mass);
  }
  if (total_of(*given) == 0.0L) fail("{} has a total mass of 0, so there is nothing to move", name);
  return {given->begin(), given->end()};
}

/// Small whole numbers if the masses are equal, and else ones whose total is nearly 2^kMassBits.
std::vector<Mass> rounded(std::span<const double> masses) {
  std::vector<Mass> whole(masses.size());
  const double largest = std::ranges::max(masses);
  if (std::ranges::all_of(masses, [&](double mass) { return mass == largest || mass == 0.0; })) {
    std::ranges::transform(masses, whole.begin(), [](double mass) { return mass > 0.0; });
    return whole;
  }
  const long double scale = std::ldexp(1.0L, kMassBits - std::ilogb(total_of(masses)));
  std::ranges::transform(masses, whole.begin(),
                         [&](double mass) { return std::llrint(mass * scale); });
  return whole;
}

/// Scales masses to a new total. Rounding their running sums keeps it exact.
void scale_to(std::vector<Mass>& masses, Mass old_total, Mass total) {
  if (total == old_total) return;
  __int128_t sum = 0;
  Mass given = 0;
  for (Mass& mass : masses) {
    sum += mass;
    mass = static_cast<Mass>(sum * total / old_total) - given;
    given += mass;
  }
}

}  // namespace

long double total_of(std::span<const double> masses) {
  // The errors of a plain sum of equal masses would all lean one way.
  if (masses.size() <= 64) return std::accumulate(masses.begin(), masses.end(), 0.0L);
  return total_of(masses.first(masses.size() / 2)) + total_of(masses.subspan(masses.size() / 2));
}

bool totals_agree(Sides<std::span<const double>> masses) {
  const auto counts = [](std::span<const double> side) {
    return std::ranges::all_of(
        side, [](double mass) { return mass < 0x1p53 && mass == std::trunc(mass); });
  };
  const long double total = total_of(masses[0]);
  const long double excess = std::abs(total - total_of(masses[1]));
  return excess == 0.0L ||
         (excess <= kTotalTolerance * total && !(counts(masses[0]) && counts(masses[1])));
}

Sides<std::vector<double>> checked_masses(const TransportMasses& given, Sides<std::size_t> rows) {
  Sides<std::vector<double>> masses = {checked_side(given.a, rows[0], "a", "A"),
                                       checked_side(given.b, rows[1], "b", "B")};
  const Sides<long double> totals = {total_of(masses[0]), total_of(masses[1])};
  if (!given.normalize && !totals_agree({masses[0], masses[1]})) {
    fail(
        "the masses of A total {:.15g} and those of B total {:.15g}, but a plan needs equal "
        "totals. "
        "To scale each to 1, ask to normalize",
        totals[0], totals[1]);
  }
  for (const std::size_t side : {kSources, kSinks}) {
    const long double factor = (given.normalize ? 1.0L : totals[0]) / totals[side];
    if (std::abs(factor - 1.0L) <= 0x1p-52L) continue;
    for (double& mass : masses[side]) mass = static_cast<double>(mass * factor);
  }
  return masses;
}

Sides<std::vector<Mass>> whole_masses(Sides<std::span<const double>> masses) {
  Sides<std::vector<Mass>> whole = {rounded(masses[0]), rounded(masses[1])};
  Sides<Mass> totals{};
  for (const std::size_t side : {kSources, kSinks}) {
    totals[side] = std::reduce(whole[side].begin(), whole[side].end());
  }
  const bool both_small = std::max(totals[0], totals[1]) <= static_cast<Mass>(kMaxRows);
  const Mass total = both_small ? std::lcm(totals[0], totals[1]) : std::max(totals[0], totals[1]);
  for (const std::size_t side : {kSources, kSinks}) scale_to(whole[side], totals[side], total);
  return whole;
}

}  // namespace lowdist::transport
