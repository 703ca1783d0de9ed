#include "facility/local_search.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

namespace lowdist::facility {
namespace {

/// Of a saving, relative to its terms. A move must save more, so the search cannot cycle.
constexpr double kRounding = 0x1p-20;
constexpr double kStale = -1.0;
/// Kicks end after this much work without a gain, in passes over every site.
constexpr double kIdleSweeps = 25.0;

}  // namespace

Tournament::Tournament(std::size_t count)
    : values_(std::max<std::size_t>(count, 1), kInfinity), winners_(2 * values_.size()) {
  std::iota(winners_.begin() + std::ssize(values_), winners_.end(), 0);
  for (std::size_t node = values_.size(); --node > 0;) winners_[node] = winners_[2 * node];
}

void Tournament::set(Id item, double value) {
  values_[item] = value;
  for (std::size_t node = (values_.size() + item) / 2; node > 0; node /= 2) {
    const Id left = winners_[2 * node];
    const Id right = winners_[2 * node + 1];
    winners_[node] = values_[right] < values_[left] ? right : left;
  }
}

LocalSearch::LocalSearch(const Network& network, std::span<const Id> candidates, std::size_t length,
                         std::span<const Lanes> radii, double price)
    : network_(network),
      lister_(network, candidates, length),
      most_(network.demand().k > 0 ? network.demand().k : network.sites()),
      radii_(radii),
      price_(price),
      tiles_(lister_.list(length)),
      services_(tiles_.size()),
      is_open_(network.sites()),
      losses_(network.sites()),
      least_loss_(network.demand().k > 0 ? network.sites() : 0),
      is_queued_(network.sites()),
      relief_sums_(network.sites()) {
  while (lister_.lengthen(tiles_, [&](Id client) -> std::size_t {
    const Tile& tile = tiles_[client / kLanes];
    const std::size_t lane = client % kLanes;
    return tile.caps[lane] < radii[client / kLanes][lane] ? 4 * tile.lengths[lane] + 4 : 0;
  })) {
  }
  link();
}

/// Sets up everything that follows from the tiles.
void LocalSearch::link() {
  network_.context().executor.for_each(tiles_.size(), 64, [&](std::size_t index) {
    // A client with no open site in its list pays enough to make opening one worthwhile.
    const Tile& tile = tiles_[index];
    const Extremes extremes = extremes_of(tile, network_.opening_costs());
    for (std::size_t lane = 0; lane < kLanes && index * kLanes + lane < network_.clients();
         ++lane) {
      const float penalty =
          2.0F * (extremes.farthest[lane] + extremes.cheapest[lane] + static_cast<float>(price_)) +
          0x1p-100F;
      const float ceiling = network_.ceiling(index * kLanes + lane);
      const bool is_known = (tile.incomplete >> lane & 1) == 0 && ceiling < kFar;
      services_[index].fallback[lane] = is_known ? ceiling : std::min(penalty, ceiling);
    }
    serve(tile, is_open_.data(), services_[index]);
  });

  starts_.assign(network_.sites() + 2, 0);
  for (const Tile& tile : tiles_) {
    for (const Id site : tile.sites) ++starts_[site + 2];
    in_reach_.resize(std::max(in_reach_.size(), tile.sites.size()));
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  links_.resize(starts_.back());
  for (Id index = 0; index < tiles_.size(); ++index) {
    const Tile& tile = tiles_[index];
    for (std::size_t row = 0; row < tile.sites.size(); ++row) {
      links_[starts_[tile.sites[row] + 1]++] = {&tile.costs[row], index};
    }
  }
  listed_.clear();
  for (Id site = 0; site < network_.sites(); ++site) {
    if (!links(site).empty()) listed_.push_back(site);
    if (is_open_[site] != 0) mark_stale(site);
  }
}

void LocalSearch::recount() {
  cost_ = 0.0;
  for (const Service& service : services_) {
    cost_ += std::accumulate(service.first.begin(), service.first.end(), 0.0);
  }
  for (const Id site : listed_) cost_ += is_open_[site] != 0 ? network_.opening_cost(site) : 0.0;
}

void LocalSearch::enqueue(Id site) {
  if (std::exchange(is_queued_[site], 1) == 0) queue_.push_back(site);
}

void LocalSearch::mark_stale(Id site) {
  if (site == kNoId || std::exchange(losses_[site], kStale) == kStale) return;
  if (network_.demand().k > 0) stale_.push_back(site);
}

/// With `wake`, the sites whose moves may have become better are queued.
void LocalSearch::toggle(Id site, bool wake) {
  const bool opens = (is_open_[site] ^= 1) != 0;
  open_count_ = opens ? open_count_ + 1 : open_count_ - 1;
  cost_ += opens ? network_.opening_cost(site) : -network_.opening_cost(site);
  mark_stale(site);
  for (const Link& link : links(site)) {
    Service& service = services_[link.tile];
    const unsigned touched = lanes_within(*link.costs, service.second);
    if (touched == 0) continue;
    const PerLane<Id> before = service.nearest;
    const ServiceChange change = serve(tiles_[link.tile], is_open_.data(), service);
    cost_ += change.cost;
    for (unsigned lanes = touched; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      mark_stale(opens ? before[lane] : service.nearest[lane]);
    }
    if (!wake || change.moved == 0) continue;
    const std::size_t count =
        sites_in_reach(tiles_[link.tile], service, change.moved, in_reach_.data());
    for (const Id other : std::span(in_reach_).first(count)) enqueue(other);
  }
}

double LocalSearch::loss(Id site) {
  if (losses_[site] == kStale) losses_[site] = closing_loss(site, links(site), services_.data());
  return losses_[site];
}

/// Only with a limit on the number of centres.
Id LocalSearch::cheapest_to_close() {
  for (const Id site : stale_) {
    const double amount = loss(site);
    least_loss_.set(site, is_open_[site] != 0 && site != held_ ? amount : kInfinity);
  }
  stale_.clear();
  return least_loss_.least();
}

LocalSearch::Move LocalSearch::best_move(Id site) {
  const auto net = [](double saved, double spent) {
    return saved - spent - kRounding * (saved + spent);
  };
  if (is_open_[site] != 0) {
    if (site == held_) return {};
    return {kNoId, site, net(network_.opening_cost(site), loss(site))};
  }
  reliefs_.clear();
  work_ += links(site).size();
  const double gain = opening_gain(links(site), services_.data(), reliefs_);
  const double price = network_.opening_cost(site);
  Move best;
  if (open_count_ < most_) {
    best = {site, kNoId, net(gain, price)};
  } else if (network_.demand().k > 0) {
    reliefs_.push_back({cheapest_to_close(), 0.0F});
  }
  for (const auto [center, amount] : reliefs_) relief_sums_[center] += amount;
  for (const Relief& relief : reliefs_) {
    const Id center = relief.center;
    const double relieved = std::exchange(relief_sums_[center], 0.0);
    if (center == held_ || is_open_[center] == 0) continue;
    const double saving =
        net(gain + relieved + network_.opening_cost(center), price + loss(center));
    if (saving > best.saving) best = {site, center, saving};
  }
  return best;
}

void LocalSearch::apply(const Move& move) {
  for (const Id site : {move.opened, move.closed}) {
    if (site == kNoId) continue;
    toggle(site, true);
    trail_.push_back(site);
  }
}

/// Returns whether any move was made.
bool LocalSearch::drain() {
  bool moved = false;
  for (std::size_t tried = 1; !queue_.empty(); ++tried) {
    if (tried % 32 == 0) network_.context().executor.poll();
    const Id site = queue_.front();
    queue_.pop_front();
    is_queued_[site] = 0;
    const Move move = best_move(site);
    if (move.saving <= 0.0) continue;
    apply(move);
    moved = true;
  }
  return moved;
}

void LocalSearch::round(std::span<const Id> order) {
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    if (rank % 32 == 0) network_.context().executor.poll();
    float balance = 0.0F;  // The load from unserved clients, less that from the others.
    for (const Link& link : links(order[rank])) {
      const Lanes& reach = radii_[link.tile];
      for (unsigned lanes = lanes_within(*link.costs, reach); lanes != 0; lanes &= lanes - 1) {
        const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
        const float slack = reach[lane] - (*link.costs)[lane];
        const Service& service = services_[link.tile];
        balance +=
            service.nearest[lane] == kNoId || service.first[lane] > reach[lane] ? slack : -slack;
      }
    }
    if (balance > 0.0F) toggle(order[rank], false);
  }
}

void LocalSearch::open_only(std::span<const Id> sites) {
  std::vector<std::uint8_t> wanted(network_.sites());
  for (const Id site : sites) wanted[site] = 1;
  for (const Id site : listed_) {
    if (is_open_[site] != wanted[site]) toggle(site, false);
  }
}

/// Closes the least missed sites, or opens the most wanted, until k are open.
void LocalSearch::meet_limit() {
  while (open_count_ > most_) toggle(cheapest_to_close(), false);
  if (open_count_ == most_) return;
  std::priority_queue<std::pair<double, Id>> offers;  // Gains only fall, so old ones are bounds.
  for (const Id site : listed_) {
    if (is_open_[site] == 0) offers.emplace(kInfinity, site);
  }
  while (open_count_ < most_ && !offers.empty()) {
    network_.context().executor.poll();
    const Id site = offers.top().second;
    offers.pop();
    reliefs_.clear();
    const double gain = opening_gain(links(site), services_.data(), reliefs_);
    if (gain <= 0.0) continue;
    if (offers.empty() || gain >= offers.top().first) {
      toggle(site, false);
    } else {
      offers.emplace(gain, site);
    }
  }
}

bool LocalSearch::lengthen_unserved_lists() {
  return lister_.lengthen(tiles_, [&](Id client) -> std::size_t {
    const std::size_t lane = client % kLanes;
    const bool served = services_[client / kLanes].nearest[lane] != kNoId;
    return served ? 0 : 4 * tiles_[client / kLanes].lengths[lane] + 4;
  });
}

void LocalSearch::descend() {
  network_.context().executor.stage("moving centres");
  if (network_.demand().k > 0) meet_limit();
  for (;;) {
    trail_.clear();
    for (const Id site : listed_) enqueue(site);
    if (drain()) continue;
    if (!lengthen_unserved_lists()) break;
    link();
  }
  recount();
}

void LocalSearch::kick(std::span<const Id> sites, double enough, double eps) {
  const double centers = std::max(static_cast<double>(open_count_), 1.0);
  const double patience = static_cast<double>(links_.size()) *
                          std::max(kIdleSweeps, kIdleSweeps * 0.0025 / (eps + 1e-12));
  const double worthwhile = eps / 4.0 * cost_ / centers;
  work_ = 0;
  for (const Id site : sites) {
    if (cost_ <= enough || static_cast<double>(work_) > patience) break;
    if (is_open_[site] != 0) continue;
    const Move forced = best_move(site);
    if (forced.opened == kNoId) continue;
    const double before = cost_;
    trail_.clear();
    held_ = site;
    apply(forced);
    const bool adapted = drain();
    held_ = kNoId;
    mark_stale(site);
    if (adapted) {
      for (const Link& link : links(site)) {
        const Service& service = services_[link.tile];
        const unsigned own = lanes_within(*link.costs, service.first);
        const std::size_t count = sites_in_reach(tiles_[link.tile], service, own, in_reach_.data());
        for (const Id other : std::span(in_reach_).first(count)) enqueue(other);
      }
      drain();
    }
    if (before - cost_ > worthwhile) work_ = 0;
    if (cost_ <= before) continue;
    std::ranges::sort(trail_);  // A site that was toggled twice is as it was.
    for (std::size_t index = 0; index < trail_.size(); ++index) {
      const bool twice = index + 1 < trail_.size() && trail_[index] == trail_[index + 1];
      twice ? void(++index) : toggle(trail_[index], false);
    }
    cost_ = before;
  }
}

Plan LocalSearch::plan() const {
  Plan plan{.open = {}, .nearest = {}, .costs = {}, .cost = cost_};
  for (const Id site : listed_) {
    if (is_open_[site] != 0) plan.open.push_back(site);
  }
  for (std::size_t client = 0; client < network_.clients(); ++client) {
    const Service& service = services_[client / kLanes];
    plan.nearest.push_back(service.nearest[client % kLanes]);
    plan.costs.push_back(service.first[client % kLanes]);
  }
  return plan;
}

}  // namespace lowdist::facility
