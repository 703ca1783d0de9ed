#pragma once

#include <span>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "lowdist/facility.h"

/// These share no code with the solver.
namespace lowdist::verification {

/// Rows that put a load on the places within their radii.
struct Payers {
  PointsView points;
  std::span<const double> weights;
  std::span<const double> radii;
  Metric metric;
  int power;
};

/// The load of each site, or zero for a site that equals an earlier one. Each distance^power is
/// multiplied by `shrink` first.
std::vector<double> site_loads(const Payers& payers, PointsView sites, double shrink,
                               const VerifyOptions& options, Executor& executor);

/// Throws Error unless no site, or no place at all if there are none, has a load above `limit`.
void check_peak_load(const Payers& payers, std::optional<PointsView> sites, double limit,
                     Executor& executor);

/// What Proof::spectrum proves for `k` centres. Rows in a negative batch are left out.
double bound_from_spectra(const Payers& payers, std::span<const std::int64_t> batch_of,
                          std::size_t k, const VerifyOptions& options, Executor& executor);

}  // namespace lowdist::verification
