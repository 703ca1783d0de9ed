#include "facility/start.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "facility/sum_over.h"

namespace lowdist::facility {
namespace {

constexpr std::size_t kTilesPerTask = 64;
constexpr std::size_t kLongestFirstList = 1024;
constexpr std::size_t kShortList = 128;
/// First radii are rough, so a list that nearly reaches one waits for the iteration to ask for
/// more.
constexpr float kSlack = 1.1F;

/// No optimal radius passes what its client would pay for a site of its own.
void clip(Lanes& radii, const Tile& tile, const Network& network, double price) {
  const Lanes alone = extremes_of(tile, network.opening_costs()).alone;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    radii[lane] = std::min(radii[lane], alone[lane] + static_cast<float>(price));
  }
}

/// Sites stand in for the clients nearest to them, so that the lists tell how dense the clients
/// are.
class Neighborhoods {
 public:
  struct Balls {
    Lanes radii;
    Lanes shares;  ///< Of the weight within the radius, the part that is the client's own.
  };

  Neighborhoods(const Network& network, std::span<const Tile> tiles)
      : network_(network),
        tiles_(tiles),
        services_(tiles.size()),
        weights_(tiles.size()),
        masses_(network.sites()) {
    const std::vector<std::uint8_t> all(network.sites(), 1);
    network.context().executor.for_each(tiles.size(), kTilesPerTask, [&](std::size_t tile) {
      services_[tile].fallback.fill(2.0F * kFar);
      serve(tiles[tile], all.data(), services_[tile]);
    });
    const std::vector<double>& weights = network.demand().weights;
    const double total = std::reduce(weights.begin(), weights.end());
    for (std::size_t client = 0; client < network.clients(); ++client) {
      const auto weight = static_cast<float>(std::max(network.weight(client) / total, 0x1p-60));
      weights_[client / kLanes][client % kLanes] = weight;
      if (nearest(client) != kNoId) masses_[nearest(client)] += weight;
    }
  }

  [[nodiscard]] Id nearest(std::size_t client) const {
    return services_[client / kLanes].nearest[client % kLanes];
  }

  /// Newton's method, from above. A radius past the list's end is too large.
  [[nodiscard]] Balls balls(std::size_t index, double price) const {
    const Tile& tile = tiles_[index];
    const Extremes extremes = extremes_of(tile, network_.opening_costs());
    Lanes limits;
    Balls balls{};
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      limits[lane] = extremes.cheapest[lane] + static_cast<float>(price);
      balls.radii[lane] = extremes.nearest[lane] + limits[lane];
    }
    for (int step = 0; step < 4; ++step) {
      const Ball ball = ball_within(tile, balls.radii, masses_.data());
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        balls.shares[lane] = std::min(weights_[index][lane] / ball.mass[lane], 1.0F);
        balls.radii[lane] = std::max(ball.mean_cost[lane], extremes.nearest[lane]) +
                            limits[lane] * balls.shares[lane];
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const bool served = (tile.incomplete >> lane & 1) == 0 && balls.radii[lane] > tile.caps[lane];
      if (served) balls.shares[lane] = 0.0F;
    }
    return balls;
  }

  /// The price at which the shares sum to about `centers`, by bisection of its exponent.
  [[nodiscard]] double price_for(std::size_t centers) const {
    const std::size_t probes =
        std::min(tiles_.size(), std::clamp<std::size_t>(tiles_.size() / 8, 16, 64));
    std::vector<double> sums(probes);
    double exponent = 0.0;
    for (double step = 50.0; step > 0.04; step /= 2.0) {
      network_.context().executor.for_each(probes, 16, [&](std::size_t probe) {
        const Balls found = balls(probe * tiles_.size() / probes, std::exp2(exponent));
        sums[probe] = std::reduce(found.shares.begin(), found.shares.end(), 0.0);
      });
      const double total =
          std::reduce(sums.begin(), sums.end()) * static_cast<double>(tiles_.size());
      exponent += total > (static_cast<double>(centers) + 0.25) * static_cast<double>(probes)
                      ? step
                      : -step;
    }
    // The sample may never sum to so few, but a centre cannot be worth much more than all costs.
    const double all_costs =
        sum_over(tiles_.size(), network_.context().executor, [&](std::size_t tile) {
          Lanes farthest = extremes_of(tiles_[tile], network_.opening_costs()).farthest;
          for (std::size_t lane = 0; lane < kLanes; ++lane) {
            if (tiles_[tile].caps[lane] < kFar) farthest[lane] = tiles_[tile].caps[lane];
          }
          return std::reduce(farthest.begin(), farthest.end(), 0.0);
        });
    return std::min(std::exp2(exponent), 4.0 * all_costs / static_cast<double>(centers));
  }

 private:
  const Network& network_;
  std::span<const Tile> tiles_;
  std::vector<Service> services_;
  std::vector<Lanes> weights_;
  std::vector<float> masses_;
};

/// The length that a client's list seems to need to reach its radius, or zero if it does already.
std::size_t length_needed(const Start& start, Id client) {
  const Tile& tile = start.tiles[client / kLanes];
  const std::size_t lane = client % kLanes;
  const float radius = start.radii[client / kLanes][lane];
  if ((tile.incomplete >> lane & 1) == 0 || radius <= kSlack * tile.caps[lane]) return 0;
  const double factor = std::clamp(1.3 * radius / tile.caps[lane], 1.6, 4.0);
  return static_cast<std::size_t>(factor * tile.lengths[lane]) + 4;
}

/// The longest list that may be asked for now.
std::size_t longest_allowed(const Start& start, const Network& network) {
  double listed = 1.0;
  double wanted = 0.0;
  for (Id client = 0; client < network.clients(); ++client) {
    const std::size_t length = start.tiles[client / kLanes].lengths[client % kLanes];
    listed += static_cast<double>(length);
    wanted += static_cast<double>(std::max(length, length_needed(start, client)));
  }
  const double bytes = static_cast<double>(tile_bytes(start.tiles)) * wanted / listed;
  return bytes <= static_cast<double>(tile_budget(network)) ? kLongestFirstList : kShortList;
}

/// The sites in the lists that would pass `longest`.
std::vector<Id> crowded_sites(const Start& start, const Network& network, std::size_t longest) {
  std::vector<std::uint8_t> marks(network.sites());
  for (Id client = 0; client < network.clients(); ++client) {
    if (length_needed(start, client) <= longest) continue;
    const Tile& tile = start.tiles[client / kLanes];
    for (std::size_t row = 0; row < tile.sites.size(); ++row) {
      if (tile.costs[row][client % kLanes] != kUnlisted) marks[tile.sites[row]] = 1;
    }
  }
  std::vector<Id> sites;
  for (Id site = 0; site < marks.size(); ++site) {
    if (marks[site] != 0) sites.push_back(site);
  }
  return sites;
}

bool lengthen(Start& start, const Lister& lister, std::size_t longest) {
  return lister.lengthen(start.tiles, [&](Id client) {
    const std::size_t length = length_needed(start, client);
    return length <= longest ? length : 0;
  });
}

Start with_lists(const Lister& lister, std::size_t length) {
  const Network& network = lister.network();
  return {lister.list(length),
          std::vector<Lanes>(network.tiles()),
          std::vector<float>(network.sites()),
          0.0,
          {}};
}

}  // namespace

std::size_t tile_budget(const Network& network) {
  return std::max(network.context().run.memory, 1024 * network.clients() + (1U << 24));
}

std::size_t tile_bytes(std::span<const Tile> tiles) {
  std::size_t rows = 0;
  for (const Tile& tile : tiles) rows += tile.sites.size();
  return rows * (sizeof(Lanes) + sizeof(Id));
}

Start cold_start(const Lister& lister, std::size_t length) {
  const Network& network = lister.network();
  Start start = with_lists(lister, length);
  const Neighborhoods neighborhoods(network, start.tiles);
  std::vector<Lanes> shares(network.tiles());
  std::vector<std::size_t> rows_seen(network.tiles(), kNoId);
  for (bool growing = true; growing;) {
    const double last_price = start.price;
    if (network.demand().k > 0) start.price = neighborhoods.price_for(network.demand().k);
    network.context().executor.for_each(network.tiles(), kTilesPerTask, [&](std::size_t index) {
      const Tile& tile = start.tiles[index];
      const std::size_t listed = std::reduce(tile.lengths.begin(), tile.lengths.end());
      if (std::exchange(rows_seen[index], listed) == listed && start.price == last_price) return;
      const auto balls = neighborhoods.balls(index, start.price);
      start.radii[index] = balls.radii;
      shares[index] = balls.shares;
      clip(start.radii[index], tile, network, start.price);
    });
    const std::size_t longest = longest_allowed(start, network);
    start.crowded = crowded_sites(start, network, longest);
    growing = start.crowded.empty() && lengthen(start, lister, longest);
  }
  for (std::size_t client = 0; client < network.clients(); ++client) {
    const Id site = neighborhoods.nearest(client);
    if (site != kNoId) start.openings[site] += shares[client / kLanes][client % kLanes];
  }
  return start;
}

Start warm_start(const Lister& lister, std::size_t length, const DualPoint& point) {
  const Network& network = lister.network();
  Start start = with_lists(lister, length);
  start.price = point.price / network.unit();
  for (Id site = 0; site < network.sites(); ++site) {
    start.openings[site] = static_cast<float>(point.openings[network.site_row(site)]);
  }
  for (std::size_t client = 0; client < network.clients(); ++client) {
    const double radius = point.radii[network.client_row(client)] * network.weight(client);
    start.radii[client / kLanes][client % kLanes] =
        static_cast<float>(std::min<double>(radius / network.unit(), kFar));
  }
  do {
    network.context().executor.for_each(network.tiles(), kTilesPerTask, [&](std::size_t tile) {
      clip(start.radii[tile], start.tiles[tile], network, start.price);
    });
  } while (lengthen(start, lister, longest_allowed(start, network)));
  return start;
}

}  // namespace lowdist::facility
