#include "facility/pricing.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "facility/box_search.h"
#include "facility/sum_over.h"

namespace lowdist::facility {
namespace {

/// Covers the rounding of a sum of up to kMaxRows terms.
constexpr double kLongSumRounding = 0x1p-24;

/// The value at which the amounts, from the largest value down, first sum to `enough`.
double level_where(std::vector<std::pair<double, double>>& amounts, double enough, double least) {
  std::ranges::sort(amounts, std::greater());
  for (const auto& [value, amount] : amounts) {
    if ((enough -= amount) <= 0.0) return value;
  }
  return least;
}

double weighted_sum(const Demand& demand, std::span<const double> radii, Executor& executor) {
  return sum_over(radii.size(), executor,
                  [&](std::size_t row) { return demand.weights[row] * radii[row]; });
}

/// Multiplies `tolerance` by four until `search` does not run out of work. Where that is likely to
/// happen several times it starts from the coarse end, which costs little and foretells the rest.
template <class Search>
Peaks finest_peaks(const Search& search, double& tolerance, bool starts_coarse, double most_work) {
  double finest = tolerance;
  while (starts_coarse && tolerance < 0.25) tolerance *= 4.0;
  std::optional<Peaks> found;
  while (!(found = search(tolerance))) finest = tolerance *= 4.0;
  for (double growth = 1.0; tolerance > finest && growth * found->work <= 2.0 * most_work;) {
    std::optional<Peaks> finer = search(tolerance / 4.0);
    if (!finer) break;
    growth = finer->work / (found->work + 1.0);
    found = std::move(finer);
    tolerance /= 4.0;
  }
  return std::move(*found);
}

}  // namespace

Pricing price_by_scan(const Network& network, std::vector<double> radii, double price) {
  const Demand& demand = network.demand();
  network.context().executor.stage("pricing sites");
  std::vector<double> loads = network.loads(radii);
  double total = weighted_sum(demand, radii, network.context().executor);
  const auto limit = [&](Id site) { return network.opening_cost(site) * network.unit() + price; };

  Pricing pricing{{}, {}, Places(demand.points.columns())};
  std::vector<std::pair<double, double>> overloads;
  for (Id site = 0; site < loads.size(); ++site) {
    if (loads[site] <= limit(site)) continue;
    pricing.offers.push_back({loads[site] - limit(site), network.site_row(site)});
    overloads.emplace_back(loads[site] / limit(site), loads[site]);
  }
  double excess = 0.0;
  if (demand.k > 0) {
    excess = sum_of_largest(loads, demand.k);
  } else {
    // Where sites are dense, many share one excess, and shrinking all radii costs less.
    const double shrink = 1.0 / level_where(overloads, total, 1.0);
    for (Id site = 0; site < loads.size(); ++site) {
      excess += std::max(shrink * loads[site] * (1.0 + kLongSumRounding) - limit(site), 0.0);
    }
    for (double& radius : radii) radius *= shrink;
    total *= shrink;
  }
  pricing.bound = {total - excess - kLongSumRounding * (total + excess),
                   {Proof::sites, std::move(radii), price, {}}};
  return pricing;
}

bool boxes_apply(const Demand& demand, const Sites& sites) {
  return demand.points.columns() <= kMaxBoxDims && sites.costs.size() <= 1 &&
         demand.metric != Metric::cosine && demand.metric != Metric::hamming;
}

Pricing price_by_boxes(const Demand& demand, const Sites& sites, std::vector<double> radii,
                       double price, BoxEffort effort, const Context& context) {
  context.executor.stage("pricing places");
  double limit = sites.cost(0) + price;
  const auto centers = static_cast<double>(demand.k);
  const double share = demand.k > 0 ? weighted_sum(demand, radii, context.executor) / centers : 0.0;
  // In the plane, the work that a tolerance takes is inverse to it, and this is ample.
  const double most_work =
      (4e4 + 20.0 * static_cast<double>(radii.size())) / std::clamp(effort.eps / 4.0, 2e-4, 1e-2);
  const auto search = [&](double tolerance) {
    return find_peaks(demand, sites, radii,
                      {limit, tolerance * std::max(limit, share / 3.0), most_work}, context);
  };
  Peaks peaks = finest_peaks(search, effort.tolerance, !boxes_are_cheap(demand, sites), most_work);

  // A client's radius times limit / (the most load that it reaches) overloads no place.
  if (demand.k > 0) {
    std::vector<std::pair<double, double>> losses;
    for (std::size_t row = 0; row < radii.size(); ++row) {
      const double most = peaks.most_loads[row];
      if (most > limit) losses.emplace_back(most, demand.weights[row] * radii[row] / most);
    }
    price = limit = level_where(losses, centers, limit);
  }
  for (std::size_t row = 0; row < radii.size(); ++row) {
    if (peaks.most_loads[row] > limit) radii[row] *= limit / peaks.most_loads[row];
  }
  const double total = weighted_sum(demand, radii, context.executor);
  return {{total * (1.0 - kLongSumRounding) - centers * price,
           {Proof::boxes, std::move(radii), price, {}}},
          std::move(peaks.offers),
          std::move(peaks.places),
          effort.tolerance};
}

void add_place(Places& places, std::span<const double> point, const neighbors::Space& space,
               Metric metric) {
  if (metric == Metric::haversine) {
    constexpr double kDegrees = 180.0 / std::numbers::pi;
    places.values.push_back(kDegrees * std::atan2(point[2], std::hypot(point[0], point[1])));
    places.values.push_back(kDegrees * std::atan2(point[1], point[0]));
  } else {
    for (const double value : point.first(places.columns))
      places.values.push_back(std::ldexp(value, -space.exponent()));
  }
}

}  // namespace lowdist::facility
