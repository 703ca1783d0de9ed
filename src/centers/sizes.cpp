#include <algorithm>
#include <functional>

#include "centers/solvers.h"

namespace lowdist::centers {
namespace {

/// Crowded pivots would each need a cluster of their own, all among too few rows.
void prove_crowding(Problem& problem, const Pivots& pivots, std::size_t count,
                    const Balance& balance) {
  const double key =
      problem.lengths.safely_times(0.5, std::min(balance.key, pivots.radii[count - 1]));
  if (balance.crowded.empty() || key <= problem.bound) return;
  std::vector<Id> sites;
  std::vector<Id> unrequired;
  for (const Id place : balance.crowded) {
    sites.push_back(pivots.rows[place]);
    // A required row serves itself. Others may be as near to it as they like.
    if (place >= pivots.start || pivots.start == 1) unrequired.push_back(sites.back());
  }
  RadiusWitness witness = unit_weights(unrequired);
  witness.districts.assign(problem.rows(), -1);
  problem.balls.scan(
      sites, std::nullopt, [&](std::size_t) { return just_below(balance.key); },
      [&](std::size_t, Id row, double) { store_shared(witness.districts[row], 0); });
  problem.prove_without_outliers(key, std::move(witness));
}

/// Moves from a cluster to a new pick the rows that gain by it, as far as both keep the minimum.
bool split_off(Problem& problem, std::vector<NearRow>& cluster, Id pick, double key,
               std::vector<NearRow>& split) {
  const std::size_t min_size = problem.rules.min_size;
  std::vector<std::pair<double, Id>> losses;
  std::vector<double> keys(cluster.size());
  std::size_t gaining = 0;
  for (Id index = 0; index < cluster.size(); ++index) {
    keys[index] = problem.balls.key(cluster[index].row, pick);
    if (keys[index] <= key) losses.emplace_back(keys[index] - cluster[index].key, index);
    gaining += keys[index] < cluster[index].key ? 1 : 0;
  }
  if (losses.size() < min_size) return false;
  const std::size_t moved = std::clamp(gaining, min_size, cluster.size() - min_size);
  std::nth_element(losses.begin(), losses.begin() + static_cast<std::ptrdiff_t>(moved - 1),
                   losses.end());
  for (const auto& [loss, index] : std::span(losses).first(moved)) {
    split.push_back({keys[index], std::exchange(cluster[index].row, kNoId)});
  }
  std::erase_if(cluster, [](const NearRow& near) { return near.row == kNoId; });
  return true;
}

}  // namespace

PrefixLoad load_prefix(Problem& problem, const Pivots& pivots, std::size_t count,
                       Balancer& balancer) {
  Assignment assignment = nearest_assignment(problem.balls, pivots.first(count));
  const double ceiling = pivots.radii[count - 1];
  const Balance balance = balancer.balance(pivots.first(count), assignment, ceiling);
  prove_crowding(problem, pivots, count, balance);
  PrefixLoad load{balance.key > ceiling ? kInfinity : balance.key, std::vector<Id>(problem.rows())};
  std::ranges::transform(assignment, load.labels.begin(), &Nearest::site);
  return load;
}

// With each pivot, the radius falls and what the sizes need rises. The best is where they cross.
Solution best_prefix(Problem& problem, const Pivots& pivots, Balancer& balancer) {
  Solution best;
  std::size_t low = pivots.start;
  for (std::size_t high = pivots.rows.size(), count = high; low <= high; count = (low + high) / 2) {
    const double key = load_prefix(problem, pivots, count, balancer).key;
    if (key < best.key) best = {{pivots.first(count).begin(), pivots.first(count).end()}, key};
    if (key > pivots.radii[count]) {
      high = count - 1;
    } else {
      low = count + 1;
    }
  }
  return best;
}

void split_clusters(Problem& problem, std::vector<Id>& picks, const Assignment& assignment,
                    double key) {
  const Rules& rules = problem.rules;
  std::vector<std::vector<NearRow>> clusters(picks.size());
  std::vector<bool> is_pick(problem.rows());
  for (const Id row : picks) is_pick[row] = true;
  for (Id row = 0; row < problem.rows(); ++row) {
    if (assignment[row].key <= key)
      clusters[assignment[row].site].push_back({assignment[row].key, row});
  }
  std::vector<std::pair<std::size_t, Id>> largest;
  const auto offer = [&](std::size_t place) {
    if (clusters[place].size() < 2 * rules.min_size) return;
    largest.emplace_back(clusters[place].size(), place);
    std::ranges::push_heap(largest);
  };
  for (std::size_t place = 0; place < picks.size(); ++place) offer(place);

  for (Tally tally(rules, picks); picks.size() < rules.picks && !largest.empty();) {
    problem.executor().poll();
    std::ranges::pop_heap(largest);
    const Id place = largest.back().second;
    largest.pop_back();
    std::vector<NearRow> choices = clusters[place];
    std::erase_if(choices, [&](const NearRow& near) {
      return near.key == 0.0 || is_pick[near.row] || !tally.can_add(rules.group(near.row));
    });
    // A row halfway out takes a fair part of the cluster. Nearer ones are surer to reach enough.
    for (std::size_t rank = choices.size(); rank > 0;) {
      rank /= 2;
      std::nth_element(choices.begin(), choices.begin() + static_cast<std::ptrdiff_t>(rank),
                       choices.end());
      const Id pick = choices[rank].row;
      std::vector<NearRow> split;
      if (!split_off(problem, clusters[place], pick, key, split)) continue;
      picks.push_back(pick);
      is_pick[pick] = true;
      tally.add(rules.group(pick));
      clusters.push_back(std::move(split));
      offer(place);
      offer(picks.size() - 1);
      break;
    }
  }
}

}  // namespace lowdist::centers
