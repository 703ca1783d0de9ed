#include "centers/polish.h"

#include <algorithm>
#include <cmath>

#include "centers/swap_search.h"

namespace lowdist::centers {
namespace {

// The goal is this share below the best radius: bold while that works, and at last just below it.
constexpr double kFirstStride = 0.04;
constexpr double kLeastStride = 0.002;
/// Rows nearer than this share of the best radius keep their pick, even if another is nearer now.
constexpr double kSettled = 0.9;

/// Alternates between covering the targets and a pass over all rows, which finds further targets.
class Polisher {
 public:
  Polisher(Problem& problem, Solution& best, Incidence& incidence, SizeKeys& size_keys,
           Balancer& balancer)
      : problem_(problem),
        rules_(problem.rules),
        best_(best),
        incidence_(incidence),
        size_keys_(size_keys),
        balancer_(balancer),
        // A tiny input has only so many swaps.
        effort_(std::min(static_cast<double>(problem.options.effort),
                         4.0 * std::pow(static_cast<double>(problem.rows()), 2.0))),
        budget_(effort_, problem.balls.space().points().dims),
        random_(problem.options.run.seed, 2),
        search_(problem, incidence, size_keys, best.picks),
        assignment_(problem.rows(), {}) {
    incidence.add_candidates(best.picks, best.key);
  }

  void run() {
    const std::size_t patience = 200 + 2 * rules_.picks;
    for (std::size_t waited = 0; !budget_.is_spent() && best_.key > problem_.bound; ++waited) {
      if (waited % 16 == 0) problem_.executor().stage("polishing", 1.0 - budget_.left() / effort_);
      if (search_.covers_all()) {
        check();
        waited = 0;
      } else if (waited > patience && stride_ > 0.0) {
        stride_ = stride_ < 2.0 * kLeastStride ? 0.0 : stride_ / 3.0;
        aim();
        waited = 0;
      } else {
        search_.step(budget_);
      }
    }
    if (best_.key <= problem_.bound) return;
    check();
    // A witness must spend the outliers' allowance on something.
    std::vector<Id> outliers;
    for (Id row = 0; row < assignment_.size(); ++row) {
      if (assignment_[row].key > cover_ && !incidence_.is_target(row)) outliers.push_back(row);
    }
    incidence_.add_targets(outliers, best_.key, budget_);
  }

 private:
  [[nodiscard]] double goal() const {
    if (stride_ == 0.0) return best_.key;
    // A link's key is rounded up, so the goal must clear the bound for the bound to be met.
    return std::clamp(problem_.lengths.times(1.0 - stride_, best_.key),
                      std::min(problem_.bound * (1.0 + 1e-6), best_.key), best_.key);
  }

  void aim() {
    std::vector<bool> is_exempt;
    for (const Id row : incidence_.targets()) is_exempt.push_back(assignment_[row].key > cover_);
    search_.aim(goal(), best_.key, is_exempt);
  }

  /// Returns the steps that it cost.
  double reassign() {
    const std::vector<Id>& picks = search_.picks();
    const double settled = problem_.lengths.times(kSettled, best_.key);
    std::vector<Id> unsettled(problem_.rows());
    unsettled.resize(problem_.executor().select(
        unsettled.size(),
        [&](std::size_t row) {
          const Nearest& known = assignment_[row];
          return known.key >= settled || known.site >= std::min(picks.size(), assigned_.size()) ||
                 picks[known.site] != assigned_[known.site];
        },
        [&](std::size_t row, std::size_t rank) { unsettled[rank] = static_cast<Id>(row); }));
    problem_.balls.nearest_sites(picks, unsettled, assignment_);
    assigned_ = picks;
    cover_ = radius_of(assignment_, rules_.outliers);
    return budget_.spend_on_pass(unsettled.size() * picks.size(),
                                 unsettled.size() / 2 + problem_.rows() / 8);
  }

  void check() {
    const double price = reassign();
    Balance balance{cover_, {}};
    if (cover_ < best_.key && rules_.min_size > 1) {
      Assignment moved(assignment_.size());
      std::ranges::copy(assignment_, moved.begin());
      balance = balancer_.balance(search_.picks(), moved, just_below(best_.key));
      budget_.spend_on_pass(16 * problem_.rows(),
                            problem_.rows() / 4 + search_.picks().size() * rules_.min_size);
    }
    if (balance.key < best_.key) {
      best_ = {search_.picks(), balance.key};
      stride_ = std::max(stride_, kLeastStride);
    }
    // Dear passes must each find more.
    incidence_.add_targets(far_rows(1 + static_cast<std::size_t>(price / 32.0)), best_.key,
                           budget_);
    if (incidence_.is_full() && cover_ > best_.key) budget_.spend(effort_ / 8.0);
    if (rules_.min_size > 1) relieve(balance.crowded);
    aim();
  }

  /// Each cluster's farthest row beyond the goal, and a random `count` - 1 more.
  std::vector<Id> far_rows(std::size_t count) {
    const double beyond = goal();
    std::vector<std::vector<NearRow>> clusters(assigned_.size());
    for (Id row = 0; row < assignment_.size(); ++row) {
      const Nearest& known = assignment_[row];
      if (known.key >= beyond && known.key <= cover_ && !incidence_.is_target(row))
        clusters[known.site].push_back({known.key, row});
    }
    std::vector<Id> rows;
    for (auto& far : clusters) {
      for (std::size_t taken = 0; taken < count && !far.empty(); ++taken) {
        NearRow& chosen =
            taken == 0 ? *std::max_element(far.begin(), far.end()) : far[random_.below(far.size())];
        rows.push_back(std::exchange(chosen, far.back()).row);
        far.pop_back();
      }
    }
    return rows;
  }

  /// Removes the picks that have too few rows within the goal, or else one of those that crowd.
  void relieve(std::span<const Id> crowded) {
    size_keys_.measure(search_.picks(), best_.key, budget_);
    std::vector<Id> places;
    for (auto place = static_cast<Id>(assigned_.size()); place-- > 0;) {
      if (size_keys_[assigned_[place]] >= goal()) places.push_back(place);
    }
    if (places.empty() && !crowded.empty()) places = {crowded[random_.below(crowded.size())]};
    if (places.empty()) return;
    std::vector<std::size_t> sizes(assigned_.size());
    for (const Nearest& known : assignment_) ++sizes[known.site];
    for (const Id place : places) {
      const Id group = rules_.group(search_.picks()[place]);
      if (search_.tally().has_surplus(group) && search_.picks().size() > 1) {
        search_.replace(place, kNoId);
      } else if (const Id row = roomiest(group, sizes); row != kNoId) {
        incidence_.add_candidates({&row, 1}, best_.key);
        search_.replace(place, row);
      }
    }
  }

  /// Of a few rows of a group, the one in the largest cluster.
  Id roomiest(Id group, std::span<const std::size_t> sizes) {
    const Among members = rules_.members(group);
    Id best = kNoId;
    for (int draw = 0; draw < 8; ++draw) {
      const Id row = members ? (*members)[random_.below(members->size())]
                             : static_cast<Id>(random_.below(problem_.rows()));
      if (search_.is_pick(row) || size_keys_[row] >= goal()) continue;
      if (best == kNoId || sizes[assignment_[row].site] > sizes[assignment_[best].site]) best = row;
    }
    return best;
  }

  Problem& problem_;
  const Rules& rules_;
  Solution& best_;
  Incidence& incidence_;
  SizeKeys& size_keys_;
  Balancer& balancer_;
  double effort_;
  Budget budget_;
  Random random_;
  SwapSearch search_;
  double stride_ = kFirstStride;
  /// From the last pass: its picks, each row's pick, and the radius before any minimum size.
  std::vector<Id> assigned_;
  Assignment assignment_;
  double cover_ = kInfinity;
};

}  // namespace

void polish(Problem& problem, Solution& best, Incidence& incidence, SizeKeys& size_keys,
            Balancer& balancer) {
  Polisher(problem, best, incidence, size_keys, balancer).run();
}

}  // namespace lowdist::centers
