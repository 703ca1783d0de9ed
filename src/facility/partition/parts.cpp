#include "facility/partition/parts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shuffle.h"
#include "lowdist/knn.h"
#include "neighbors/index.h"

namespace lowdist::partition {
namespace {

using facility::Context;
using facility::Demand;
using facility::Places;

/// Queries are copied, at most this many values at a time.
constexpr std::size_t kChunkValues = std::size_t{1} << 23;
// A radius is settled by the smallest sample that has enough rows within it.
constexpr std::size_t kListLength = 24;
constexpr std::size_t kEnoughWithin = 5;
constexpr double kSampleGrowth = 3.0;

Places places_of(const Demand& demand, std::span<const Id> rows) {
  Places places(demand.points.columns());
  places.values.reserve(rows.size() * places.columns);
  for (const Id row : rows) places.add(demand.points, row);
  return places;
}

/// Calls `function(first, places)` for each chunk of `rows`.
template <class Function>
void for_chunks(const Demand& demand, std::span<const Id> rows, const Function& function) {
  const std::size_t chunk = divide_up(kChunkValues, demand.points.columns() + kListLength);
  for (std::size_t first = 0; first < rows.size(); first += chunk) {
    function(first, places_of(demand, rows.subspan(first, std::min(chunk, rows.size() - first))));
  }
}

class FirstFinder final : public neighbors::Visitor {
 public:
  FirstFinder(const neighbors::Index& index, const neighbors::Space& space,
              std::span<const double> radii, std::span<Id> found)
      : index_(index), found_(found), guests_(index.guests()) {
    std::iota(guests_.begin(), guests_.end(), static_cast<Id>(index.members()));
    // Radii come in long runs, and finding a key takes a search.
    for (std::size_t query = 0; query < guests_.size(); ++query) {
      const bool repeats = query > 0 && radii[query] == radii[query - 1];
      keys_.push_back(repeats ? keys_.back() : space.largest_key_within(radii[query]));
    }
  }

  [[nodiscard]] std::span<const Id> guests() const { return guests_; }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
    return {keys_[index_.row(guests_[slot])]};
  }

  void visit(std::size_t slot, Id point, double key) override {
    const Id query = index_.row(guests_[slot]);
    if (key <= keys_[query]) found_[query] = std::min(found_[query], index_.row(point));
  }

 private:
  const neighbors::Index& index_;
  std::span<Id> found_;
  std::vector<Id> guests_;
  std::vector<double> keys_;
};

/// Takes rows at even steps of weight. Each stands for a step, or for itself if it is heavier.
std::vector<Id> sample_by_weight(const Demand& demand, std::span<const Id> shuffled, double step) {
  std::vector<Id> sample;
  double ahead = step / 2.0;
  for (const Id row : shuffled) {
    ahead -= std::min(demand.weights[row], step);
    if (ahead >= 0.0) continue;
    ahead += step;
    sample.push_back(row);
  }
  return sample;
}

struct Ball {
  double radius;
  std::size_t others;  ///< Of the sample, within the radius.
};

/// Solves sum(weight * max(0, radius - distance)) = opening cost for one row and its list.
Ball paying_ball(const Demand& demand, Id row, double opening_cost, std::span<const Id> sample,
                 double step, const Neighbors& lists, std::size_t list) {
  double weight = demand.weights[row];
  double owed = opening_cost;
  std::size_t others = 0;
  for (std::size_t cell = list * lists.k; cell < (list + 1) * lists.k; ++cell) {
    const Id other = sample[static_cast<std::size_t>(lists.rows[cell])];
    if (lists.distances[cell] >= owed / weight) break;
    if (other == row) continue;
    weight += std::max(demand.weights[other], step);
    owed += std::max(demand.weights[other], step) * lists.distances[cell];
    ++others;
  }
  return {std::min({owed / weight, demand.ceiling(row), std::numeric_limits<double>::max() / 4}),
          others};
}

/// By row. Ever larger samples serve the ever fewer rows whose balls were too sparsely sampled.
std::vector<double> paying_radii(const Demand& demand, std::span<const Id> shuffled,
                                 double opening_cost, const Context& context) {
  std::vector<double> radii(demand.weights.size());
  std::vector<Id> unsettled = demand.clients();
  double step = std::reduce(demand.weights.begin(), demand.weights.end()) / kListLength +
                std::numeric_limits<double>::denorm_min();
  for (std::size_t last_size = 0; !unsettled.empty(); step /= kSampleGrowth) {
    const std::vector<Id> sample = sample_by_weight(demand, shuffled, step);
    const bool is_whole = sample.size() == shuffled.size();
    if (!is_whole && sample.size() <= 2 * last_size) continue;
    last_size = sample.size();
    const Places members = places_of(demand, sample);
    const auto length = static_cast<std::int64_t>(std::min(kListLength, sample.size()));
    std::vector<Id> left;
    for_chunks(demand, unsettled, [&](std::size_t first, const Places& queries) {
      const Neighbors lists =
          knn(members.view(), queries.view(), length, {demand.metric, context.run});
      for (std::size_t list = 0; list < queries.size(); ++list) {
        const Id row = unsettled[first + list];
        const Ball ball =
            paying_ball(demand, row, opening_cost, sample, is_whole ? 0.0 : step, lists, list);
        radii[row] = ball.radius;
        if (!is_whole && ball.others < kEnoughWithin) left.push_back(row);
      }
    });
    unsettled = std::move(left);
  }
  return radii;
}

/// The median distance from a row to its nearest other one.
double typical_spacing(const Demand& demand, std::span<const Id> rows, const Context& context) {
  std::vector<double> spacings =
      knn(places_of(demand, rows).view(), 1, {demand.metric, context.run}).distances;
  const auto middle = spacings.begin() + std::ssize(spacings) / 2;
  std::nth_element(spacings.begin(), middle, spacings.end());
  return std::max(*middle, std::numeric_limits<double>::min());
}

}  // namespace

sketch::FirstWithin first_within(const Demand& demand, const Context& context) {
  return [&](std::span<const Id> members, std::span<const Id> queries,
             std::span<const double> radii) {
    const Places places = places_of(demand, members);
    std::vector<Id> all(members.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<Id> found(queries.size(), kNoId);
    for_chunks(demand, queries, [&](std::size_t first, const Places& chunk) {
      const neighbors::Space space(places.view(), chunk.view(), demand.metric, context.executor);
      const auto index =
          neighbors::build_index(space, all, kListLength, context.run, context.executor);
      FirstFinder finder(*index, space, radii.subspan(first), std::span(found).subspan(first));
      index->scan(finder.guests(), finder, context.executor);
    });
    return found;
  };
}

RoughSolution solve_roughly(const Demand& demand, double opening_cost, const Context& context) {
  context.executor.stage("finding a rough solution");
  RoughSolution rough{demand.clients(), {}, {}, {}, {}};
  Random random(context.run.seed, 4);
  std::vector<Id> order = rough.clients;
  shuffle(order, random);
  const std::vector<double> radii = paying_radii(demand, order, opening_cost, context);
  for (const Id row : rough.clients) rough.radii.push_back(radii[row]);

  // Rounding the radii to four steps an octave leaves long runs in random order.
  std::vector<double> reach(radii.size());
  for (const Id row : order)
    reach[row] = 2.0 * std::exp2(std::round(4.0 * std::log2(radii[row])) / 4.0);
  std::ranges::stable_sort(order, {}, [&](Id row) { return reach[row]; });
  std::vector<double> ordered_reach;
  ordered_reach.reserve(order.size());
  for (const Id row : order) ordered_reach.push_back(reach[row]);
  rough.centers = sketch::greedy_net(order, ordered_reach, first_within(demand, context));
  std::ranges::sort(rough.centers);

  const Neighbors nearest =
      knn(places_of(demand, rough.centers).view(), demand.points, 1, {demand.metric, context.run});
  for (const Id row : rough.clients) {
    rough.nearest.push_back(static_cast<Id>(nearest.rows[row]));
    rough.distances.push_back(nearest.distances[row]);
  }
  return rough;
}

std::vector<std::vector<Id>> cut_into_parts(const Demand& demand, const RoughSolution& rough,
                                            double opening_cost, const PartitionOptions& options,
                                            const Context& context) {
  context.executor.stage("cutting the rows into parts");
  // The hierarchy holds the rough centres, and then the other clients if they can stay apart.
  std::vector<Id> held = rough.centers;
  std::vector<Id> own_place = rough.nearest;
  for (std::size_t client = 0; client < rough.clients.size(); ++client) {
    if (options.repair * rough.distances[client] == 0.0) continue;
    own_place[client] = static_cast<Id>(held.size());
    held.push_back(rough.clients[client]);
  }
  if (held.size() == 1) return {rough.clients};
  Random random(context.run.seed, 5);
  const std::vector<sketch::Level> levels = sketch::random_hierarchy(
      held, typical_spacing(demand, held, context), first_within(demand, context), random);

  std::vector<std::vector<Id>> parts;
  std::vector<Id> left(rough.clients.size());
  std::iota(left.begin(), left.end(), 0);
  for (const sketch::Level& level : levels) {
    const auto cluster_of = [&](Id client) {
      const bool is_moved = level.scale >= options.repair * rough.distances[client];
      return level.clusters[is_moved ? rough.nearest[client] : own_place[client]];
    };
    std::vector<double> costs(held.size());
    for (const Id client : left) {
      costs[cluster_of(client)] += demand.weights[rough.clients[client]] * rough.radii[client];
    }
    std::vector<Id> part_of(held.size(), kNoId);
    std::erase_if(left, [&](Id client) {
      const Id cluster = cluster_of(client);
      if (costs[cluster] < options.threshold * opening_cost && &level != &levels.back())
        return false;
      if (part_of[cluster] == kNoId) {
        part_of[cluster] = static_cast<Id>(parts.size());
        parts.emplace_back();
      }
      parts[part_of[cluster]].push_back(rough.clients[client]);
      return true;
    });
    context.executor.poll();
  }
  return parts;
}

}  // namespace lowdist::partition
