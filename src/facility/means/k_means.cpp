#include "lowdist/k_means.h"

#include <cmath>

#include "core/arguments.h"
#include "core/fail.h"
#include "facility/means/fit.h"
#include "facility/means/spectral_bound.h"
#include "facility/problem.h"
#include "facility/solve.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

/// Up to this width, boxes give a far tighter bound than the spectrum.
constexpr std::size_t kMostBoxColumns = 3;
constexpr std::size_t kSmallPlanarRows = 20000;

bool wants_bound(Certify certify, PointsView points) {
  if (certify != Certify::if_small) return certify == Certify::always;
  return points.rows() <= (points.columns() <= 2 ? kSmallPlanarRows : means::kMostBatchRows);
}

/// In the units of the input, and with no bound.
Facilities result_of(const means::Means& found, FacilityProblem problem,
                     const neighbors::Space& space, Executor& executor) {
  const auto unscaled = [exponent = space.exponent()](double length) {
    return exponent == 0 ? length : std::ldexp(length, -exponent);
  };
  Facilities result;
  result.columns = space.columns();
  result.centers.resize(found.centres.size());
  std::ranges::transform(found.centres, result.centers.begin(), unscaled);
  result.labels.assign(found.labels.begin(), found.labels.end());
  result.distances = result_vector<double>(found.keys.size());
  executor.for_each(found.keys.size(), kLightBlock, [&](std::size_t row) {
    result.distances[row] = unscaled(std::sqrt(found.keys[row]));
  });
  result.loads.resize(result.size());
  long double cost = 0.0L;
  for (std::size_t row = 0; row < found.keys.size(); ++row) {
    const double weight = facility::weight_of(problem, row);
    result.loads[found.labels[row]] += weight;
    cost += static_cast<long double>(weight) * found.keys[row];
  }
  result.cost = static_cast<double>(std::ldexp(cost, -2 * space.exponent()));
  if (cost > 0.0L && !std::isnormal(result.cost)) {
    fail("the squared distances in X are too {} for float64. Scale X or the weights {}",
         result.cost > 1.0 ? "large" : "small", result.cost > 1.0 ? "down" : "up");
  }
  result.problem = std::move(problem);
  facility::set_bound(result, 0.0, {});
  return result;
}

}  // namespace

Facilities k_means(PointsView points, std::int64_t k, const FacilityOptions& options,
                   Certify certify) {
  FacilityProblem problem = facility::make_problem(points, options, 2, k, {});
  if (problem.placement != Placement::anywhere || !problem.existing_rows.empty()) {
    return facility::solve(points, problem, options.eps, options.run);
  }
  check_eps(options.eps);
  Executor executor(options.run);
  const neighbors::Space space(points, std::nullopt, Metric::euclidean, executor);
  const means::Means found =
      means::fit_means(space.points(), space.largest(), problem.weights,
                       static_cast<std::size_t>(k), options.eps, options.run.seed, executor);
  Facilities result = result_of(found, std::move(problem), space, executor);
  if (result.exact || !wants_bound(certify, points)) return result;

  if (points.columns() > kMostBoxColumns && means::has_spectral_bound(points.rows(), k)) {
    auto [bound, witness] = means::spectral_bound(space, result, executor);
    facility::set_bound(result, bound, std::move(witness));
    return result;
  }
  Facilities certified = facility::solve(points, result.problem, options.eps, options.run);
  if (certified.cost < result.cost) return certified;
  facility::set_bound(result, certified.lower_bound, std::move(certified.witness));
  return result;
}

}  // namespace lowdist
