#include "transport/extend.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "neighbors/distinct.h"
#include "transport/pricer.h"

namespace lowdist {

std::vector<double> transport::extend_up_to(PointsView points, std::span<const double> potentials,
                                            PointsView queries, std::span<const double> ceilings,
                                            GroundCost ground, const RunOptions& run) {
  Executor executor(run);
  const neighbors::Space space(points, queries, ground.metric, executor);
  if (potentials.size() != points.rows()) {
    fail("there are {} potentials for {} rows", potentials.size(), points.rows());
  }
  const long double unit = cost_unit(space, ground);
  // Of equal rows, the one with the highest potential counts.
  const neighbors::DistinctRows distinct(space.points(), executor);
  std::vector<double> weights(points.rows(), kInfinity);
  for (std::size_t row = 0; row < points.rows(); ++row) {
    const long double scaled = -potentials[row] / unit;
    if (!(std::abs(scaled) <= 0x1p1020L)) {
      fail("potentials, row {}: {} is out of all proportion to the costs", row, potentials[row]);
    }
    double& weight = weights[distinct.original_of(row)];
    weight = std::min(weight, static_cast<double>(scaled));
  }
  std::vector<double> limits(queries.rows());
  std::ranges::transform(ceilings, limits.begin(), [&](double ceiling) {
    return static_cast<double>(std::clamp(ceiling / unit, -0x1p1022L, 0x1p1022L));
  });
  std::vector<neighbors::Offer> offers(queries.rows());
  neighbors::build_index(space, distinct.originals(), 1, run, executor)
      ->cheapest({shape_of(ground), weights, limits, 1}, offers, executor);
  std::vector<double> extended(queries.rows());
  std::ranges::transform(offers, extended.begin(), [&](const neighbors::Offer& offer) {
    return finite_cost(offer.total * unit);
  });
  return extended;
}

std::vector<double> extend_potentials(PointsView points, std::span<const double> potentials,
                                      PointsView queries, GroundCost ground,
                                      const RunOptions& run) {
  const std::vector<double> ceilings(queries.rows(), kInfinity);
  return transport::extend_up_to(points, potentials, queries, ceilings, ground, run);
}

}  // namespace lowdist
