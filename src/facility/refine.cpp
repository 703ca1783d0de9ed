#include "facility/refine.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shuffle.h"
#include "core/sort_unique.h"

namespace lowdist::facility {
namespace {

constexpr std::size_t kFirstIterations = 60;
/// Of a fractional opening.
constexpr float kWorthTrying = 0.01;
constexpr float kWorthKicking = 0.1F;
/// A client's list of candidates covers about this many centres.
constexpr double kCentersListed = 6;
/// With fewer clients, every candidate is worth a kick.
constexpr std::size_t kFewClients = 2048;
/// Where sites are dense, the relaxation may spread one centre over hundreds.
constexpr double kMostOpenEach = 24.0;

class Refiner {
 public:
  Refiner(const Network& network, Relaxation& relaxation, std::span<const Id> known, Effort effort)
      : network_(network),
        relaxation_(relaxation),
        effort_(effort),
        random_(network.context().run.seed, 1) {
    best_.open.assign(known.begin(), known.end());
  }

  [[nodiscard]] double enough() const {
    return (1.0 + effort_.eps) * (1.0 - kCostRounding) * relaxation_.bound();
  }
  [[nodiscard]] Plan& best() { return best_; }

  /// Rounds the relaxation afresh, and joins the result with the best plan.
  void search(std::size_t round) {
    const std::span<const float> openings = relaxation_.openings();
    const double centers = std::max(std::reduce(openings.begin(), openings.end(), 0.0), 1.0);
    const auto spares = static_cast<std::size_t>(centers) * round + 16;
    std::vector<Id> sites = promising_sites(network_, relaxation_, spares);
    std::vector<Id> candidates = sites;
    candidates.insert(candidates.end(), best_.open.begin(), best_.open.end());
    sort_unique(candidates);
    const auto length =
        static_cast<std::size_t>(kCentersListed * static_cast<double>(sites.size()) / centers) + 4;
    LocalSearch search(network_, candidates, length, relaxation_.radii(), relaxation_.price());

    if (!best_.open.empty() && best_.nearest.empty()) settle(search, best_.open);
    search.open_only({});
    search.round(sites);
    search.descend();
    join_best(search);

    const bool is_thorough = effort_.is_thorough && round == 0;
    if (is_thorough || (round > 0 && best_.cost > enough())) {
      if (network_.clients() >= kFewClients && round < 3) {
        std::erase_if(sites, [&](Id site) { return openings[site] < kWorthKicking; });
      }
      shuffle(sites, random_);
      search.kick(sites, is_thorough ? relaxation_.bound() : enough(), effort_.eps);
      search.descend();
      keep(search);
    }
  }

 private:
  void keep(const LocalSearch& search) {
    if (search.cost() <= best_.cost) best_ = search.plan();
  }

  void settle(LocalSearch& search, std::span<const Id> sites) {
    search.open_only(sites);
    search.descend();
    keep(search);
  }

  void join_best(LocalSearch& search) {
    if (best_.nearest.empty()) return keep(search);
    Plan other = search.plan();
    if (other.cost < best_.cost) std::swap(other, best_);
    settle(search, crossover(best_, other, network_));
  }

  const Network& network_;
  Relaxation& relaxation_;
  Effort effort_;
  Random random_;
  Plan best_;
};

}  // namespace

std::vector<Id> promising_sites(const Network& network, const Relaxation& relaxation,
                                std::size_t spares) {
  const std::span<const float> openings = relaxation.openings();
  std::vector<std::pair<double, Id>> ranked;
  std::vector<std::pair<double, Id>> closed;
  for (Id site = 0; site < network.sites(); ++site) {
    if (openings[site] > kWorthTrying) {
      // Within a level, sites keep their order, and so the cache.
      ranked.emplace_back(-std::floor(4.0F * std::log2(openings[site])), site);
    } else {
      closed.emplace_back(network.opening_cost(site) - relaxation.load(site), site);
    }
  }
  std::ranges::sort(ranked);
  const double centers = std::reduce(openings.begin(), openings.end(), 1.0);
  ranked.resize(std::min(ranked.size(), static_cast<std::size_t>(kMostOpenEach * centers)));
  const auto end = closed.begin() + std::min<std::ptrdiff_t>(spares, std::ssize(closed));
  std::ranges::partial_sort(closed, end);
  ranked.insert(ranked.end(), closed.begin(), end);
  std::vector<Id> sites;
  sites.reserve(ranked.size());
  for (const auto& [rank, site] : ranked) sites.push_back(site);
  return sites;
}

Refined refine(const Network& network, Relaxation& relaxation, std::span<const Id> known,
               Effort effort) {
  Refiner refiner(network, relaxation, known, effort);
  Stall stall(2, effort.eps);
  double last_gap = kInfinity;
  bool is_spent = false;
  for (std::size_t round = 0, done = 0; done < effort.most_iterations && !is_spent; ++round) {
    const std::size_t batch = std::max(done, kFirstIterations);
    relaxation.iterate(batch);
    done += batch;
    if (refiner.best().cost > refiner.enough()) refiner.search(round);
    const double gap = 1.0 - relaxation.bound() / refiner.best().cost;
    if (refiner.best().cost <= refiner.enough() || gap < 5e-6) break;
    // Each round gains less than the last, so a small gain foretells that `eps` is out of reach.
    const double gain = std::exchange(last_gap, gap) - gap;
    is_spent = stall.after(gap) || (gain < effort.eps / 3.0 && gap - 2.0 * gain > effort.eps);
  }
  return {std::move(refiner.best()), is_spent};
}

}  // namespace lowdist::facility
