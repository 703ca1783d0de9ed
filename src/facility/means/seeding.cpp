#include "facility/means/seeding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lowdist::means {
namespace {

using kernels::Line;

constexpr std::size_t kOffersPerCentre = 4;
constexpr std::size_t kMostInRound = 32;
/// Keeps a failed trial from being repeated.
constexpr double kLossNoise = 0.2;

/// One draw from each of `count` equal shares of the total mass, in ascending order.
template <class Mass>
std::vector<Id> draw_places(std::size_t places, const Mass& mass, std::size_t count,
                            Random& random) {
  double total = 0.0;
  for (std::size_t place = 0; place < places; ++place) total += mass(place);
  std::vector<Id> drawn;
  const auto next_target = [&] {
    return total *
           ((static_cast<double>(drawn.size()) + random.uniform()) / static_cast<double>(count));
  };
  double target = next_target();
  double passed = 0.0;
  for (Id place = 0; place < places; ++place) {
    passed += mass(place);
    for (; passed > target && drawn.size() < count; target = next_target()) drawn.push_back(place);
  }
  return drawn;
}

std::vector<double> coordinates(const Sample& sample, std::span<const Id> places) {
  std::vector<double> values(places.size() * sample.dims());
  for (std::size_t index = 0; index < places.size(); ++index) {
    sample.data.rows().read(sample.rows[places[index]], &values[index * sample.dims()]);
  }
  return values;
}

/// Calls `function(block, first, count, table)` with the keys from every place to some centres.
template <class Function>
void for_tables(const Sample& sample, std::span<const double> values, std::size_t block,
                Executor& executor, const Function& function) {
  const CodedRows centres(values, sample.data, executor);
  executor.for_blocks(sample.size(), block, [&](std::size_t begin, std::size_t end) {
    CentreTable table(sample.data, centres);
    kernels::for_table_rows(begin, end, [&](std::size_t first, std::size_t count) {
      function(begin / block, first, count, table.estimate({&sample.rows[first], count}));
    });
  });
}

/// The best offers, but none that is served by a better one, as their savings would overlap.
std::vector<Id> accept_offers(const Sample& sample, std::span<const Offer> offers,
                              std::span<const double> keys, std::size_t most) {
  const Rows& rows = sample.data.rows();
  std::vector<Id> accepted;
  for (const Offer& offer : offers) {
    if (accepted.size() == most || offer.saving < offers[0].saving / 4.0) break;
    const auto overlaps = [&](Id other) {
      return kernels::row_key(Norm::l2, rows, sample.rows[offer.place], rows, sample.rows[other]) <
             std::max(keys[offer.place], keys[other]);
    };
    if (std::ranges::none_of(accepted, overlaps)) accepted.push_back(offer.place);
  }
  return accepted;
}

}  // namespace

std::vector<Offer> draw_offers(const Sample& sample, std::span<const double> keys,
                               std::size_t count, Random& random, Executor& executor) {
  std::vector<Id> places = draw_places(
      sample.size(), [&](std::size_t place) { return sample.weights[place] * keys[place]; }, count,
      random);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  if (places.empty()) return {};

  const std::size_t block = sample.data.block(places.size());
  std::vector<std::vector<double>> savings(divide_up(sample.size(), block));
  for_tables(sample, coordinates(sample, places), block, executor,
             [&](std::size_t part, std::size_t first, std::size_t rows, auto table) {
               Line current{};
               Line weights{};
               std::copy_n(&keys[first], rows, current.begin());
               std::copy_n(&sample.weights[first], rows, weights.begin());
               savings[part].resize(places.size());
               kernels::add_savings(table, current, weights, savings[part].data());
             });
  std::vector<Offer> offers(places.size());
  for (std::size_t index = 0; index < places.size(); ++index) {
    offers[index] = {0.0, places[index]};
    for (const std::vector<double>& part : savings) offers[index].saving += part[index];
  }
  std::ranges::stable_sort(offers, std::greater(), &Offer::saving);
  return offers;
}

std::vector<double> add_centres(const Sample& sample, std::vector<double> centres,
                                std::vector<double> keys, std::size_t k, Random& random,
                                Executor& executor) {
  const auto add = [&](std::span<const Id> places) {
    const std::vector<double> values = coordinates(sample, places);
    centres.insert(centres.end(), values.begin(), values.end());
    if (centres.size() == k * sample.dims()) return;
    for_tables(sample, values, sample.data.block(places.size()), executor,
               [&](std::size_t, std::size_t first, std::size_t rows, auto table) {
                 const Line nearest = kernels::nearest_two(table).key;
                 for (std::size_t lane = 0; lane < rows; ++lane) {
                   keys[first + lane] = std::min(keys[first + lane], nearest[lane]);
                 }
               });
  };
  if (centres.empty()) {
    keys.assign(sample.size(), kInfinity);
    add(draw_places(
        sample.size(), [&](std::size_t place) { return sample.weights[place]; }, 1, random));
  }
  for (std::size_t have = 0; (have = centres.size() / sample.dims()) < k;) {
    const std::size_t wanted = std::min({k - have, divide_up(have, 4), kMostInRound});
    const std::vector<Offer> offers =
        draw_offers(sample, keys, (wanted + 1) * kOffersPerCentre, random, executor);
    if (offers.empty()) break;
    add(accept_offers(sample, offers, keys, wanted));
  }
  return centres;
}

std::vector<double> split_centres(const Sample& sample, const Fit& fit, std::size_t count,
                                  Random& random) {
  // Each cluster's cost, and a member drawn in proportion to its share of that.
  std::vector<Offer> clusters(fit.clusters.size());
  for (Id place = 0; place < sample.size(); ++place) {
    Offer& cluster = clusters[fit.labels[place]];
    const double paid = sample.weights[place] * fit.keys[place];
    cluster.saving += paid;
    if (random.uniform() * cluster.saving < paid) cluster.place = place;
  }
  for (Offer& cluster : clusters) cluster.saving *= 0.5 + random.uniform();
  std::ranges::stable_sort(clusters, std::greater(), &Offer::saving);

  std::vector<double> centres = fit.centres;
  for (const Offer& cluster : std::span(clusters).first(std::min(count, clusters.size()))) {
    if (cluster.saving == 0.0) break;
    const double* centre = &fit.centres[fit.labels[cluster.place] * sample.dims()];
    for (const double value : coordinates(sample, {&cluster.place, 1})) {
      centres.push_back(std::lerp(*centre++, value, 0.1));
    }
  }
  return centres;
}

std::vector<double> drop_centres(const Fit& fit, std::size_t k, Random& random) {
  const std::size_t count = fit.clusters.size();
  const std::size_t dims = fit.centres.size() / count;
  const Rows old(PointsView(fit.centres.data(), count, dims));
  // A cluster's rows can scatter, or join its neighbour's about a common mean (Ward 1963).
  std::vector<std::pair<double, Id>> losses;
  std::vector<double> pulls(count);
  for (Id centre = 0; const auto& [mass, loss, neighbour] : fit.clusters) {
    double least = loss;
    if (mass > 0.0 && neighbour != kNoId) {
      const double share = mass / (mass + fit.clusters[neighbour].mass);
      const double merged =
          (1.0 - share) * mass * kernels::row_key(Norm::l2, old, centre, old, neighbour);
      if (merged < loss) pulls[centre] = share;
      least = std::min(loss, merged);
    }
    losses.emplace_back(least * (1.0 + kLossNoise * random.uniform()), centre++);
  }
  std::sort(losses.begin(), losses.end());

  enum class Fate : char { open, dropped, needed };
  std::vector<Fate> fates(count, Fate::open);
  std::vector<double> moved = fit.centres;
  std::size_t left = count;
  for (const bool is_forced : {false, true}) {
    for (const auto& [loss, centre] : losses) {
      if (left <= k || fates[centre] == Fate::dropped) continue;
      const Id neighbour = fit.clusters[centre].neighbour;
      const bool has_heir = neighbour != kNoId && fates[neighbour] != Fate::dropped;
      if (!is_forced && (fates[centre] == Fate::needed || (neighbour != kNoId && !has_heir)))
        continue;
      fates[centre] = Fate::dropped;
      --left;
      if (!has_heir) continue;
      fates[neighbour] = Fate::needed;
      for (std::size_t dim = 0; dim < dims; ++dim) {
        double& value = moved[neighbour * dims + dim];
        value += pulls[centre] * (fit.centres[centre * dims + dim] - value);
      }
    }
  }
  return centres_where(moved, dims,
                       [&](std::size_t centre) { return fates[centre] != Fate::dropped; });
}

std::vector<double> importances(const Sample& all, std::span<const double> centres,
                                Executor& executor) {
  const std::size_t k = centres.size() / all.dims();
  std::vector<double> shares(all.size());
  Buffer<Id> labels(all.size());
  for_tables(all, centres, all.data.block(k), executor,
             [&](std::size_t, std::size_t first, std::size_t rows, auto table) {
               const kernels::NearestTwo found = kernels::nearest_two(table);
               for (std::size_t lane = 0; lane < rows; ++lane) {
                 shares[first + lane] = all.weights[first + lane] * found.key[lane];
                 labels[first + lane] = static_cast<Id>(found.line[lane]);
               }
             });
  const double cost = std::reduce(shares.begin(), shares.end());
  std::vector<double> masses(k);
  for (std::size_t place = 0; place < all.size(); ++place)
    masses[labels[place]] += all.weights[place];
  executor.for_each(all.size(), kLightBlock, [&](std::size_t place) {
    if (all.weights[place] == 0.0) return;
    shares[place] = (cost > 0.0 ? shares[place] / cost : 0.0) +
                    all.weights[place] / masses[labels[place]] / static_cast<double>(k);
  });
  return shares;
}

Sample draw_sample(const Sample& all, std::span<const double> odds, std::size_t count,
                   Random& random) {
  const double stride = std::reduce(odds.begin(), odds.end()) / static_cast<double>(count);
  Sample sample{all.data, {}, {}};
  // Draws at even steps take every place whose odds fill a step, and it stands for itself alone.
  double ahead = stride * random.uniform();
  for (std::size_t place = 0; place < all.size(); ++place) {
    ahead -= std::min(odds[place], stride);
    if (ahead >= 0.0) continue;
    ahead += stride;
    sample.rows.push_back(all.rows[place]);
    sample.weights.push_back(all.weights[place] * std::max(stride / odds[place], 1.0));
  }
  return sample;
}

}  // namespace lowdist::means
