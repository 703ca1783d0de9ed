#include "facility/model.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "kernels/distance.h"
#include "neighbors/space.h"

namespace lowdist::facility {
namespace {

constexpr std::size_t kProbes = 64;
constexpr std::size_t kLeastSample = 2048;

std::vector<Id> sample_of(std::span<const Id> rows, std::size_t size, Random& random) {
  std::vector<Id> sample(std::min(size, rows.size()));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = rows[random.stratified(index, sample.size(), rows.size())];
  }
  return sample;
}

struct Payer {
  double cost;
  double weight;
};

/// The weight within the radius at which the payers' slack covers `price`, by Newton's method.
double weight_that_pays(double price, double own_weight, std::vector<Payer>& payers) {
  for (;;) {
    double weight = own_weight;
    double total = price;
    for (const Payer& payer : payers) {
      weight += payer.weight;
      total += payer.weight * payer.cost;
    }
    const auto beyond = [&](const Payer& payer) { return payer.cost > total / weight; };
    if (std::erase_if(payers, beyond) == 0) return weight;
  }
}

}  // namespace

std::vector<Id> Demand::clients() const {
  std::vector<Id> rows;
  for (Id row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0.0) rows.push_back(row);
  }
  return rows;
}

double Sites::least_cost() const {
  if (costs.size() <= 1) return cost(0);
  double least = kInfinity;
  for (const Id row : rows) least = std::min(least, costs[row]);
  return least;
}

void Solution::open(const Sites& sites, std::span<const Id> site_rows) {
  rows.assign(site_rows.begin(), site_rows.end());
  centers.values.clear();
  for (const Id row : rows) centers.add(sites.points, row);
}

double sum_of_largest(std::span<double> values, std::size_t count) {
  const auto end = values.begin() + static_cast<std::ptrdiff_t>(std::min(count, values.size()));
  std::nth_element(values.begin(), end, values.end(), std::greater());
  return std::accumulate(values.begin(), end, 0.0);
}

// A client's share of a centre is its share of the weight within its radius (Mettu and Plaxton).
double expected_centers(const Demand& demand, const Sites& sites, const Context& context) {
  const auto most = static_cast<double>(sites.rows.size());
  if (demand.k > 0) return std::min(static_cast<double>(demand.k), most);

  Random random(context.run.seed, 0);
  const std::vector<Id> clients = demand.clients();
  const std::vector<Id> probes = sample_of(clients, kProbes, random);
  const std::vector<Id> others =
      sample_of(clients, std::max(kLeastSample, clients.size() / 16), random);
  const double stands_for =
      static_cast<double>(clients.size()) / static_cast<double>(others.size());
  std::vector<double> prices;
  for (const Id row : sample_of(sites.rows, kProbes, random)) prices.push_back(sites.cost(row));
  std::ranges::sort(prices);

  const neighbors::Space space(demand.points, std::nullopt, demand.metric, context.executor);
  std::vector<double> shares(probes.size());
  context.executor.for_each(probes.size(), 8, [&](std::size_t probe) {
    const Id row = probes[probe];
    std::vector<double> keys(others.size());
    kernels::row_keys(space.norm(), space.points(), row, space.points(), others, keys.data());
    std::vector<Payer> payers;
    for (std::size_t index = 0; index < others.size(); ++index) {
      if (others[index] == row) continue;
      payers.push_back({raised(space.distance(keys[index]), demand.power),
                        stands_for * demand.weights[others[index]]});
    }
    const double weight = demand.weights[row];
    shares[probe] = weight / weight_that_pays(prices[prices.size() / 4], weight, payers);
    context.executor.poll();
  });
  const double mean =
      std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
  return std::clamp(mean * static_cast<double>(clients.size()), 1.0, most);
}

}  // namespace lowdist::facility
