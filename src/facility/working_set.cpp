// Column generation: the relaxation sees a working set of sites, and pricing sees them all.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/sort_unique.h"
#include "facility/pricing.h"
#include "facility/refine.h"
#include "facility/strategies.h"
#include "lowdist/knn.h"

namespace lowdist::facility {
namespace {

// In sites to a centre.
constexpr double kMostListed = 400.0;
constexpr double kFirstSites = 30.0;
constexpr double kSpareSites = 10.0;
constexpr double kMostSpareSites = 40.0;
constexpr double kNewSites = 10.0;
constexpr double kSitesWorthBoxes = 1500.0;

constexpr std::size_t kMostTreeColumns = 5;
constexpr double kFewCenters = 64.0;
constexpr std::size_t kFewPairs = std::size_t{1} << 22;

constexpr std::size_t kFirstSetIterations = 120;
constexpr std::size_t kMostIterations = 8000;

/// With few centres in many columns, each client lists so many sites that an index saves little.
bool table_pays(const Demand& demand, const Sites& sites, double centers, std::size_t memory) {
  const std::size_t pairs = demand.weights.size() * sites.rows.size();
  return !sites.anywhere && demand.points.columns() > kMostTreeColumns &&
         pairs * sizeof(float) <= memory && (centers <= kFewCenters || pairs <= kFewPairs);
}

/// Keeps the cheapest row of each run, or a random one if they cost the same.
std::vector<Id> thinned(std::span<const Id> rows, std::size_t run, const Sites& sites,
                        Random& random) {
  std::vector<Id> kept;
  for (std::size_t first = 0; first < rows.size(); first += run) {
    const auto group = rows.subspan(first, std::min(run, rows.size() - first));
    Id best = group[random.below(group.size())];
    for (const Id row : group) best = sites.cost(row) < sites.cost(best) ? row : best;
    kept.push_back(best);
  }
  return kept;
}

/// The `count` best offers, but no second one near a working site before each has had its first.
std::vector<Id> spread_offers(std::vector<Offer> offers, std::size_t count, PointsView offered,
                              const Places& working, Metric metric, const Context& context) {
  std::ranges::stable_sort(offers, std::greater(), &Offer::excess);
  Places places(working.columns);
  std::vector<Id> rows;
  for (std::size_t rank = 0; rank < offers.size();
       rank += rank < 16 * count ? 1 : offers.size() / (16 * count)) {
    places.add(offered, offers[rank].row);
    rows.push_back(offers[rank].row);
  }
  const Neighbors nearest = knn(working.view(), places.view(), 1, {metric, context.run});
  std::vector<std::size_t> taken(working.size());
  std::vector<std::pair<std::size_t, std::size_t>> turns;
  for (std::size_t rank = 0; rank < rows.size(); ++rank) {
    if (nearest.distances[rank] > 0.0) turns.emplace_back(taken[nearest.rows[rank]]++, rank);
  }
  std::ranges::sort(turns);
  std::vector<Id> chosen;
  for (const auto& [turn, rank] : std::span(turns).first(std::min(count, turns.size())))
    chosen.push_back(rows[rank]);
  return chosen;
}

class Generator {
 public:
  Generator(const Demand& demand, const Sites& sites, double centers, double eps,
            const Context& context)
      : demand_(demand),
        sites_(sites),
        context_(context),
        centers_(centers),
        eps_(eps),
        random_(context.run.seed, 2),
        pool_(demand.points.columns()),
        working_(sites),
        best_(demand.points.columns()) {
    // Tiles take about this many bytes for each site that a client lists.
    const double bytes = demand.points.columns() <= 3 ? 10.0 : 32.0;
    const double affordable = static_cast<double>(context.run.memory) / bytes /
                              static_cast<double>(demand.weights.size());
    sites_each_ = static_cast<double>(sites.rows.size()) / centers;
    if (table_pays(demand, sites, centers, context.run.memory)) {
      all_sites_.emplace(demand, sites, sites.rows.size(), context).tabulate(sites);
    }
    // In the plane, pricing finds good places sooner than lists of all the rows do.
    const double most_listed =
        sites.anywhere && demand.points.columns() <= 2 ? 2.0 * kFirstSites : kMostListed;
    if (sites_each_ > std::clamp(affordable / 2.0, 2.0 * kFirstSites, most_listed)) {
      working_.rows =
          thinned(sites.rows, static_cast<std::size_t>(sites_each_ / kFirstSites), sites, random_);
    }
  }

  Solution run() {
    Stall stall(3, eps_);
    for (bool is_over = false; !is_over;) {
      const auto length =
          static_cast<std::size_t>(1.3 * static_cast<double>(working_.rows.size()) / centers_) + 4;
      const Network network = all_sites_ && all_sites_->table() != nullptr
                                  ? Network(*all_sites_, working_.rows)
                                  : Network(demand_, working_, length, context_);
      const Lister lister(network);
      Start start = point_ ? warm_start(lister, length, *point_) : cold_start(lister, length);
      if (!start.crowded.empty()) {
        thin_crowded(network, start.crowded);
        continue;
      }
      Relaxation relaxation(lister, std::move(start));
      if (!sites_.anywhere && network.sites() == sites_.rows.size()) {
        // A thorough search of so few clients takes no noticeable time.
        const Effort effort{eps_, kMostIterations, eps_ <= 0.01 && network.clients() <= 32768};
        take_plan(network, refine(network, relaxation, known_sites(network), effort).plan);
        take_bound(
            {relaxation.bound() * network.unit(),
             {Proof::sites, relaxation.row_radii(), relaxation.price() * network.unit(), {}}});
        break;
      }
      is_over = !advance(network, relaxation) || stall.after(best_.gap());
    }
    return std::move(best_);
  }

 private:
  void thin_crowded(const Network& network, std::span<const Id> crowded) {
    constexpr std::size_t kRun = 8;
    std::vector<Id> dense;
    std::vector<Id> others;
    for (Id site = 0; site < network.sites(); ++site) {
      (std::ranges::binary_search(crowded, site) ? dense : others)
          .push_back(network.site_row(site));
    }
    working_.rows = thinned(dense, kRun, sites_, random_);
    working_.rows.insert(working_.rows.end(), others.begin(), others.end());
    std::ranges::sort(working_.rows);
    sites_each_ = std::max(kRun * sites_each_, kSitesWorthBoxes / kRun);
  }

  /// One round. Returns whether another might help.
  bool advance(const Network& network, Relaxation& relaxation) {
    const double last_gap = best_.gap();
    const double gap = std::min(last_gap, 0.02);
    const auto [plan, is_spent] = refine(network, relaxation, known_sites(network),
                                         {std::max(eps_ / 2.0, gap / 4.0), iterations_});
    take_plan(network, plan);
    const double price = relaxation.price() * network.unit();
    DualPoint point{relaxation.row_radii(), {}, price};
    // Each further dimension makes fine boxes far more numerous.
    const double first_gap =
        0.02 * std::max(std::pow(4.0, static_cast<double>(pool_.columns) - 3.0), 1.0);
    const double tolerance =
        std::max({eps_ / 4.0, std::min(best_.gap(), first_gap) / 8.0, least_tolerance_});
    Pricing pricing = price_sites(point, tolerance);
    if (pricing.tolerance > tolerance) least_tolerance_ = pricing.tolerance;
    take_bound(std::move(pricing.bound));
    if (best_.gap() <= std::max(eps_, least_tolerance_)) return false;

    // The part of the gap that further sites might close. The rest is the relaxation's own.
    const double unpriced =
        (relaxation.bound() * network.unit() - pricing.bound.value) / best_.cost / best_.gap();
    if (unpriced < 0.01 && (is_spent || best_.gap() > 0.99 * last_gap)) return false;
    const bool sites_suffice = unpriced < 1.0 / 3.0;
    if (sites_suffice) iterations_ = std::min(2 * iterations_, kMostIterations / 4);
    renew(network, relaxation, pricing, point);
    point_ = std::move(point);
    return true;
  }

  Pricing price_sites(const DualPoint& point, double tolerance) {
    if (sites_.anywhere || (sites_each_ > kSitesWorthBoxes && boxes_are_cheap(demand_, sites_))) {
      return price_by_boxes(demand_, sites_, point.radii, point.price, {tolerance, eps_}, context_);
    }
    if (!all_sites_) {
      all_sites_.emplace(demand_, sites_, static_cast<std::size_t>(sites_each_), context_);
    }
    return price_by_scan(*all_sites_, point.radii, point.price);
  }

  /// Keeps the promising sites, and adds the best centres so far and the best offers.
  void renew(const Network& network, const Relaxation& relaxation, const Pricing& pricing,
             DualPoint& point) {
    std::vector<Id> rows;
    Places places(pool_.columns);
    std::vector<double> openings;
    // Where the loads are flat, a site that is dropped is soon overloaded again.
    spares_ = std::min(spares_ + kSpareSites / 2.0, kMostSpareSites);
    for (const Id site :
         promising_sites(network, relaxation, static_cast<std::size_t>(spares_ * centers_) + 16)) {
      rows.push_back(network.site_row(site));
      places.add(working_.points, rows.back());
      openings.push_back(relaxation.openings()[site]);
    }
    const PointsView offered = sites_.anywhere ? pricing.places.view() : sites_.points;
    const std::vector<Id> chosen =
        spread_offers(pricing.offers, static_cast<std::size_t>(kNewSites * centers_) + 16, offered,
                      places, demand_.metric, context_);

    if (sites_.anywhere) {
      for (const Id row : chosen) places.add(offered, row);
      known_.resize(best_.centers.size());
      std::iota(known_.begin(), known_.end(), static_cast<Id>(places.size()));
      places.add(best_.centers.view());
      pool_ = std::move(places);
      working_.points = pool_.view();
      rows.resize(pool_.size());
      std::iota(rows.begin(), rows.end(), 0);
      point.openings = std::move(openings);
      point.openings.resize(rows.size());
    } else {
      point.openings.resize(sites_.points.rows());
      for (std::size_t index = 0; index < rows.size(); ++index)
        point.openings[rows[index]] = openings[index];
      known_ = best_.rows;
      rows.insert(rows.end(), chosen.begin(), chosen.end());
      rows.insert(rows.end(), known_.begin(), known_.end());
      sort_unique(rows);
    }
    working_.rows = std::move(rows);
  }

  [[nodiscard]] std::vector<Id> known_sites(const Network& network) const {
    std::vector<Id> sites;
    for (Id site = 0; !known_.empty() && site < network.sites(); ++site) {
      if (std::ranges::binary_search(known_, network.site_row(site))) sites.push_back(site);
    }
    return sites;
  }

  void take_plan(const Network& network, const Plan& plan) {
    std::vector<Id> rows;
    rows.reserve(plan.open.size());
    for (const Id site : plan.open) rows.push_back(network.site_row(site));
    std::ranges::sort(rows);
    Solution solution(pool_.columns);
    solution.open(working_, rows);
    solution.cost = plan.cost * network.unit() * (1.0 + kCostRounding);
    if (sites_.anywhere) finish(solution, demand_, sites_, eps_, context_);
    keep_better(best_, std::move(solution));
  }

  void take_bound(Bound bound) {
    if (bound.value > best_.bound.value) best_.bound = std::move(bound);
  }

  const Demand& demand_;
  const Sites& sites_;
  Context context_;
  double centers_;
  double eps_;
  double sites_each_;              ///< To a centre, where they are densest.
  double least_tolerance_ = 1e-5;  ///< That boxes can afford.
  double spares_ = kSpareSites / 2.0;
  Random random_;
  Places pool_;  ///< The working sites, once they are no longer rows.
  Sites working_;
  std::vector<Id> known_;  ///< The best centres so far, as ascending rows of the working sites.
  std::optional<DualPoint> point_;
  std::optional<Network> all_sites_;
  std::size_t iterations_ = kFirstSetIterations;
  Solution best_;
};

}  // namespace

Solution generate_sites(const Demand& demand, const Sites& sites, double centers, double eps,
                        const Context& context) {
  return Generator(demand, sites, centers, eps, context).run();
}

}  // namespace lowdist::facility
