#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_set>

#include "centers/bounds.h"
#include "core/random.h"

namespace lowdist::centers {
namespace {

constexpr int kTries = 7;
constexpr double kMostRounds = 200.0;
constexpr double kLinksPerStep = 40000.0;

template <class Weight>
using Loads = std::vector<std::pair<Weight, Id>>;  // With the group.

/// Whether no permitted picks carry all the weight that the outliers cannot drop.
template <class Weight>
bool is_too_heavy(const Rules& rules, std::vector<Weight> weights, Loads<Weight> loads) {
  std::ranges::sort(weights);
  Weight left = std::reduce(weights.begin(), weights.end() - static_cast<std::ptrdiff_t>(std::min(
                                                                 rules.outliers, weights.size())));
  std::ranges::make_heap(loads);
  Tally tally(rules);
  for (std::size_t picks = 0; picks < rules.picks && left > 0 && !loads.empty(); loads.pop_back()) {
    std::ranges::pop_heap(loads);
    if (!tally.can_add(loads.back().second)) continue;
    tally.add(loads.back().second);
    left -= loads.back().first;
    ++picks;
  }
  return left > 0;
}

/// The distinct sets of targets that candidates of each group cover at one radius.
class Covers {
 public:
  Covers(const Problem& problem, const Incidence& incidence, const SizeKeys& size_keys, double key)
      : rules_(problem.rules), counts_(incidence.targets().size()) {
    const double limit = incidence.limit(key);
    std::unordered_set<std::uint64_t> seen;
    for (Id candidate = 0; candidate < incidence.candidates().size(); ++candidate) {
      const Id row = incidence.candidates()[candidate];
      if (size_keys[row] >= key || rules_.most[rules_.group(row)] == 0) continue;
      std::uint64_t hash = mix_bits(~std::uint64_t{rules_.group(row)});
      for (const Incidence::Link& link : incidence.targets_near(candidate)) {
        if (link.key >= limit) continue;
        targets_.push_back(link.other);
        hash += mix_bits(link.other + 1);
      }
      if (targets_.size() > starts_.back() && seen.insert(hash).second) {
        starts_.push_back(targets_.size());
        groups_.push_back(rules_.group(row));
      }
      targets_.resize(starts_.back());
    }
    for (const Id target : targets_) ++counts_[target];
  }

  [[nodiscard]] double steps_per_round() const {
    return static_cast<double>(targets_.size() + 16 * groups_.size()) / kLinksPerStep;
  }

  /// Weight one on targets that share no cover, taken from the rarest up.
  [[nodiscard]] std::vector<double> packing() const {
    std::vector<std::vector<Id>> covers_of(counts_.size());
    for (Id cover = 0; cover < groups_.size(); ++cover) {
      for (const Id target : of(cover)) covers_of[target].push_back(cover);
    }
    std::vector<Id> order(counts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Id target) { return counts_[target]; });
    std::vector<double> weights(counts_.size());
    std::vector<bool> used(groups_.size());
    for (const Id target : order) {
      if (std::ranges::any_of(covers_of[target], [&](Id cover) { return used[cover]; })) continue;
      for (const Id cover : covers_of[target]) used[cover] = true;
      weights[target] = 1.0;
    }
    return is_too_heavy(rules_, weights, loads(weights)) ? weights : std::vector<double>();
  }

  /// Spreads the picks over the heaviest covers, and moves weight to the targets that this serves
  /// least. Returns nothing if the weights never become too heavy.
  [[nodiscard]] std::vector<double> fitted(int rounds, Executor& executor) const {
    std::vector<double> weights;
    weights.reserve(counts_.size());
    for (const Id count : counts_) weights.push_back(1.0 / std::sqrt(1.0 + count));
    for (int round = 0; round < rounds; ++round) {
      executor.poll();
      const Loads<double> now = loads(weights);
      std::vector<double> rounded_down = weights;
      for (double& weight : rounded_down) weight *= 1.0 - 1e-5;
      if (round % 4 == 3 && is_too_heavy(rules_, rounded_down, now)) return weights;
      const double power = 4.0 + 50.0 * round / rounds;
      const std::vector<double> service = serve(now, weights, power);
      for (std::size_t target = 0; target < weights.size(); ++target) {
        weights[target] *= std::clamp(std::pow(service[target] + 1e-300, -1.0 / power), 0.5, 2.0);
      }
      const double top = std::ranges::max(weights);
      for (double& weight : weights) weight = std::max(weight / top, 1e-9);
    }
    return {};
  }

 private:
  [[nodiscard]] std::span<const Id> of(std::size_t cover) const {
    return std::span(targets_).subspan(starts_[cover], starts_[cover + 1] - starts_[cover]);
  }

  [[nodiscard]] Loads<double> loads(std::span<const double> weights) const {
    Loads<double> all(groups_.size());
    for (std::size_t cover = 0; cover < all.size(); ++cover) {
      double load = 0.0;
      for (const Id target : of(cover)) load += weights[target];
      all[cover] = {load, groups_[cover]};
    }
    return all;
  }

  /// Each group's minimum, and its part of the spare picks by how heavy its covers are.
  [[nodiscard]] std::vector<double> picks_by_group(std::vector<double> claims) const {
    std::vector<double> picks(rules_.least.begin(), rules_.least.end());
    auto spare = static_cast<double>(rules_.spare);
    for (int pass = 0; pass < 4; ++pass) {
      for (std::size_t group = 0; group < picks.size(); ++group) {
        if (picks[group] >= static_cast<double>(rules_.most[group])) claims[group] = 0.0;
      }
      const double unit = spare / (std::reduce(claims.begin(), claims.end()) + 1e-300);
      for (std::size_t group = 0; group < picks.size(); ++group) {
        const double share =
            std::min(claims[group] * unit, static_cast<double>(rules_.most[group]) - picks[group]);
        picks[group] += share;
        spare = std::max(spare - share, 0.0);
      }
    }
    return picks;
  }

  /// How often each target is covered, or dropped, if choices go by their load to `power`.
  [[nodiscard]] std::vector<double> serve(const Loads<double>& now, std::span<const double> weights,
                                          double power) const {
    std::vector<double> tops(rules_.groups(), 1e-300);
    for (const auto& [load, group] : now) tops[group] = std::max(tops[group], load);
    const double faint = std::exp(-16.0 / power);
    std::vector<double> shares;
    std::vector<double> totals(rules_.groups());
    for (const auto& [load, group] : now) {
      shares.push_back(load < faint * tops[group] ? 0.0
                                                  : std::pow(static_cast<float>(load / tops[group]),
                                                             static_cast<float>(power)));
      totals[group] += shares.back();
    }
    std::vector<double> claims = totals;
    const double top = std::ranges::max(tops);
    for (std::size_t group = 0; group < claims.size(); ++group)
      claims[group] *= std::pow(tops[group] / top, power);
    const std::vector<double> picks = picks_by_group(std::move(claims));

    std::vector<double> service(weights.size());
    if (rules_.outliers > 0) {
      std::ranges::transform(weights, service.begin(),
                             [&](double weight) { return std::pow(weight, power); });
      const double unit = static_cast<double>(rules_.outliers) /
                          (std::reduce(service.begin(), service.end()) + 1e-300);
      for (double& dropped : service) dropped *= unit;
    }
    for (std::size_t cover = 0; cover < now.size(); ++cover) {
      if (shares[cover] == 0.0) continue;
      const double share = shares[cover] * picks[groups_[cover]] / totals[groups_[cover]];
      for (const Id target : of(cover)) service[target] += share;
    }
    return service;
  }

  const Rules& rules_;
  std::vector<Id> targets_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Id> groups_;
  std::vector<Id> counts_;  ///< Of each target's covers.
};

/// Tries weights in whole numbers against all rows and exact keys, and keeps them if they hold.
bool try_weights(Problem& problem, const Incidence& incidence, const SizeKeys& size_keys,
                 std::span<const double> weights, double key) {
  if (weights.empty()) return false;
  const bool whole =
      std::ranges::all_of(weights, [](double weight) { return weight == std::floor(weight); });
  RadiusWitness witness;
  std::vector<Id> sites;
  for (std::size_t target = 0; target < weights.size(); ++target) {
    const std::int64_t weight = std::llround(weights[target] * (whole ? 1.0 : 0x1p24));
    if (weight == 0) continue;
    sites.push_back(incidence.targets()[target]);
    witness.weights.push_back(weight);
  }
  witness.rows.assign(sites.begin(), sites.end());
  std::vector<std::int64_t> carried(problem.rows());
  const double reach = just_below(key);
  problem.balls.scan(
      sites, std::nullopt, [&](std::size_t) { return reach; },
      [&](std::size_t slot, Id row, double) {
        std::atomic_ref(carried[row]).fetch_add(witness.weights[slot], std::memory_order_relaxed);
      });
  Loads<std::int64_t> loads;
  for (Id row = 0; row < carried.size(); ++row) {
    if (carried[row] > 0 && size_keys[row] < key)
      loads.emplace_back(carried[row], problem.rules.group(row));
  }
  if (!is_too_heavy(problem.rules, witness.weights, std::move(loads))) return false;
  problem.prove(key, std::move(witness));
  return true;
}

}  // namespace

void bound_by_weights(Problem& problem, const Incidence& incidence, double best,
                      SizeKeys& size_keys) {
  if (problem.bound >= best || incidence.targets().empty()) return;
  const auto effort = static_cast<double>(problem.options.effort);
  Budget budget(effort / 4.0, problem.balls.space().points().dims);
  for (std::size_t first = 0; first < incidence.candidates().size() && !budget.is_spent();
       first += 256) {
    const auto rows = incidence.candidates().subspan(
        first, std::min<std::size_t>(256, incidence.candidates().size() - first));
    size_keys.measure({rows.begin(), rows.end()}, best, budget);
  }

  const auto holds_at = [&](double key, bool fit) {
    const Covers covers(problem, incidence, size_keys, key);
    if (try_weights(problem, incidence, size_keys, covers.packing(), key)) return true;
    const double rounds = std::min(kMostRounds, effort / 4.0 / covers.steps_per_round());
    return fit && try_weights(problem, incidence, size_keys,
                              covers.fitted(static_cast<int>(rounds), problem.executor()), key);
  };
  // Fitting at the radius itself seldom works, and is left to small problems.
  if (holds_at(best, incidence.targets().size() < 256)) return;
  double high = problem.lengths.length(best);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    problem.executor().stage("bounding", static_cast<double>(attempt) / kTries);
    const double middle = (problem.lengths.length(problem.bound) + high) / 2.0;
    if (!holds_at(std::min(problem.lengths.key(middle), best), true)) high = middle;
  }
}

}  // namespace lowdist::centers
