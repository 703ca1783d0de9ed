// Quotas and a minimum size together. A *backbone* is a prefix of the pivots, with the number of
// picks that may open near each.
#include <algorithm>
#include <map>
#include <set>

#include "centers/quota_flow.h"
#include "centers/solvers.h"

namespace lowdist::centers {
namespace {

// If r is at least the optimum, pivots that share an optimal cluster are linked within 5 r, and the
// optimal picks fit slots within 8 r.
constexpr double kLink = 5.0;
constexpr double kReach = 8.0;

struct Prefix : PrefixLoad {
  std::vector<std::size_t> sizes;
  /// Their minimum spanning tree, with parents before children in `order`.
  std::vector<Id> order;
  std::vector<Id> parents;
  std::vector<double> parent_keys;
};

struct Backbone {
  std::vector<std::size_t> slots;
  std::vector<Id> parents;  ///< kNoId for the root of a tree.
};

void span_pivots(Problem& problem, std::span<const Id> pivots, Prefix& prefix) {
  prefix.parents.assign(pivots.size(), kNoId);
  prefix.parent_keys.assign(pivots.size(), kInfinity);
  std::vector<bool> joined(pivots.size());
  for (Id next = 0; next != kNoId;) {
    problem.executor().poll();
    const Id last = std::exchange(next, kNoId);
    joined[last] = true;
    prefix.order.push_back(last);
    for (Id other = 0; other < pivots.size(); ++other) {
      if (joined[other]) continue;
      const double key = problem.balls.key(pivots[last], pivots[other]);
      if (key < prefix.parent_keys[other]) {
        prefix.parent_keys[other] = key;
        prefix.parents[other] = last;
      }
      if (next == kNoId || prefix.parent_keys[other] < prefix.parent_keys[next]) next = other;
    }
  }
}

/// Each pivot fills whole slots, and passes the rest of its rows up any edge within `link`.
Backbone backbone_of(const Prefix& prefix, double link, std::size_t min_size) {
  Backbone backbone{prefix.sizes, prefix.parents};
  for (auto pivot = prefix.order.rbegin(); pivot != prefix.order.rend(); ++pivot) {
    Id& parent = backbone.parents[*pivot];
    if (prefix.parent_keys[*pivot] > link) parent = kNoId;
    if (parent != kNoId) backbone.slots[parent] += backbone.slots[*pivot] % min_size;
    backbone.slots[*pivot] /= min_size;
  }
  return backbone;
}

class BackboneSearch {
 public:
  BackboneSearch(Problem& problem, const Pivots& pivots, Balancer& balancer)
      : problem_(problem), pivots_(pivots), balancer_(balancer) {}

  Solution bisect() {
    const Lengths& lengths = problem_.lengths;
    // Pivots within 2 r of every row exist from here on.
    double low =
        std::max(lengths.length(problem_.bound), lengths.length(pivots_.radii.back()) / 2.0);
    double high = low;
    if (!passes(low)) {
      high = std::max(2.0 * low, lengths.length(pivots_.radii[1]));
      // Barred outliers can lie beyond every pivot's radius.
      if (high == 0.0)
        high = lengths.length(radius_of(nearest_assignment(problem_.balls, pivots_.first(1)), 0));
      while (!passes(high)) low = std::exchange(high, 2.0 * high);
      while (high > low * (1.0 + problem_.options.eps)) {
        const double middle = low > 0.0 ? std::sqrt(low) * std::sqrt(high) : high / 16.0;
        if (middle <= low || middle >= high) break;
        (passes(middle) ? high : low) = middle;
      }
    }
    Solution best;
    open(passed_, lengths.key(kReach * high), best);
    return best;
  }

  void try_all(Solution& best) {
    list_options(problem_.rules.picks);
    for (std::size_t count = 1; count <= pivots_.rows.size(); ++count) {
      problem_.executor().stage("trying backbones", static_cast<double>(count) /
                                                        static_cast<double>(pivots_.rows.size()));
      prefixes_.erase(count - 1);
      const Prefix& prefix = prefix_of(count);
      // The prefix that carries the guarantee is within twice the optimum.
      if (problem_.lengths.safely_times(0.5, prefix.key) > best.key) continue;
      std::set<std::vector<std::size_t>> tried;
      for (const double edge : prefix.parent_keys) {
        const Backbone backbone =
            backbone_of(prefix, edge == kInfinity ? -1.0 : edge, problem_.rules.min_size);
        if (tried.insert(backbone.slots).second && match_slots(backbone, kInfinity).found)
          open(backbone, kInfinity, best);
      }
    }
  }

 private:
  const Prefix& prefix_of(std::size_t count) {
    const auto [entry, is_new] = prefixes_.try_emplace(count);
    Prefix& prefix = entry->second;
    if (!is_new) return prefix;
    static_cast<PrefixLoad&>(prefix) = load_prefix(problem_, pivots_, count, balancer_);
    prefix.sizes.resize(count);
    for (const Id label : prefix.labels) ++prefix.sizes[label];
    span_pivots(problem_, pivots_.first(count), prefix);
    return prefix;
  }

  void list_options(std::size_t per_group) {
    per_group_ = per_group;
    options_ =
        nearest_by_group(problem_, pivots_.rows, problem_.rules.groups(), per_group, kInfinity);
  }

  /// A few rows of each group are enough as a rule, and only a failure needs them all.
  Matching match_slots(const Backbone& backbone, double reach) {
    if (per_group_ == 0) list_options(4);
    for (;;) {
      Matching matching =
          match(problem_, std::span(options_).first(backbone.slots.size()), backbone.slots, reach);
      if (matching.found || per_group_ >= std::ranges::max(problem_.rules.most)) return matching;
      list_options(4 * per_group_);
    }
  }

  /// Failure shows that the optimum is above this length.
  bool passes(double length) {
    const Lengths& lengths = problem_.lengths;
    const auto within_twice = [&](double key) { return lengths.length(key) <= 2.0 * length; };
    const auto count = static_cast<std::size_t>(
        std::find_if(pivots_.radii.begin() + 1, pivots_.radii.end(), within_twice) -
        pivots_.radii.begin());
    const Prefix& prefix = prefix_of(count);
    if (!within_twice(prefix.key)) return false;
    Backbone backbone = backbone_of(prefix, lengths.key(kLink * length), problem_.rules.min_size);
    const Matching matching = match_slots(backbone, lengths.key(kReach * length));
    if (matching.found) {
      passed_ = std::move(backbone);
    } else if (const double key = lengths.safely_times(1.0, lengths.key(length));
               key > problem_.bound && key < kInfinity) {
      problem_.prove_without_outliers(key, matching.minimums_fail
                                               ? districts(backbone, matching)
                                               : unserved(pivots_.rows, matching));
    }
    return matching.found;
  }

  /// Some groups need more picks than the pivots beyond the cut have slots. Those picks' clusters
  /// would lie among the rows that fill these slots, and each within one tree.
  RadiusWitness districts(const Backbone& backbone, const Matching& failure) {
    const std::size_t count = backbone.slots.size();
    std::vector<std::int64_t> roots(count);
    std::vector<std::int64_t> of_pivot(count, -1);
    for (const Id pivot : prefix_of(count).order) {
      const Id parent = backbone.parents[pivot];
      roots[pivot] = parent == kNoId ? pivot : roots[parent];
      if (!failure.reached[pivot] && (parent == kNoId || !failure.reached[parent]))
        of_pivot[pivot] = roots[pivot];
    }
    RadiusWitness witness;
    for (const Id label : prefix_of(count).labels) witness.districts.push_back(of_pivot[label]);
    return witness;
  }

  void open(const Backbone& backbone, double reach, Solution& best) {
    const auto options = std::span(options_).first(backbone.slots.size());
    std::vector<Id> picks = match(problem_, options, backbone.slots,
                                  least_reach(problem_, options, backbone.slots, reach))
                                .picks;
    std::ranges::sort(picks);
    if (!opened_.insert(picks).second) return;
    const double key = balancer_.radius(picks, best.key);
    if (key < best.key) best = {std::move(picks), key};
  }

  Problem& problem_;
  const Pivots& pivots_;
  Balancer& balancer_;
  std::map<std::size_t, Prefix> prefixes_;
  Options options_;
  std::size_t per_group_ = 0;
  Backbone passed_;
  std::set<std::vector<Id>> opened_;
};

}  // namespace

Solution solve_backbones(Problem& problem, const Pivots& pivots, Balancer& balancer) {
  BackboneSearch search(problem, pivots, balancer);
  Solution best = search.bisect();
  if (problem.options.method == CenterMethod::backbones) search.try_all(best);
  return best;
}

}  // namespace lowdist::centers
