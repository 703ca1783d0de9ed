#include "transport/levels.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/distance.h"
#include "neighbors/kd_order.h"

namespace lowdist::transport {
namespace {

constexpr std::size_t kCluster = 4;
/// A side with no more nodes than this is not coarsened.
constexpr std::size_t kCoarsest = 128;
/// The gap at which a coarse level is good enough to start from.
constexpr double kCoarseEps = 1e-4;

using Point = std::array<double, kMaxLevelDims>;

/// The metric under which prepared coordinates keep their keys.
Metric plain_metric(Norm norm) {
  if (norm == Norm::l2) return Metric::euclidean;
  return norm == Norm::l1 ? Metric::manhattan : Metric::chebyshev;
}

/// Goes on splitting a leaf of the kd-tree, whose points are named by their places.
void split_leaf(std::span<Id> places, const double* coordinates, std::size_t dims) {
  if (places.size() <= kCluster) return;
  std::size_t axis = 0;
  double widest = 0.0;
  for (std::size_t dim = 0; dim < dims; ++dim) {
    double low = kInfinity;
    double high = -kInfinity;
    for (const Id place : places) {
      low = std::min(low, coordinates[place * dims + dim]);
      high = std::max(high, coordinates[place * dims + dim]);
    }
    if (high - low > widest) axis = dim;
    widest = std::max(widest, high - low);
  }
  const std::size_t half = round_up(places.size() / 2, kCluster);
  std::ranges::sort(places, {}, [&](Id place) { return coordinates[place * dims + axis]; });
  split_leaf(places.first(half), coordinates, dims);
  split_leaf(places.subspan(half), coordinates, dims);
}

/// The centroids of the clusters of a finer level.
struct Level {
  Level(const Geometry& finer, const Nodes& parts, Executor& executor) {
    for (const std::size_t side : {kSources, kSinks}) {
      const std::size_t count = parts.rows[side].size();
      const bool shrinks = count > kCoarsest && 2 * count > parts.rows[1 - side].size();
      sizes[side] = shrinks ? kCluster : 1;
      coarsen(side, finer.points(side), parts, executor);
    }
    geometry.emplace(view_of(kSources, finer), view_of(kSinks, finer), plain_metric(finer.norm()),
                     finer.shape(), executor);
  }

  [[nodiscard]] PointsView view_of(std::size_t side, const Geometry& finer) const {
    return {centroids[side].data(), nodes.rows[side].size(), finer.points(side).dims};
  }

  void read(std::size_t side, Id node, Point& point) const {
    geometry->points(side).read(nodes.rows[side][node], point.data());
  }

  /// A node's parts are a range of the finer level's nodes.
  [[nodiscard]] std::pair<Id, Id> parts_of(std::size_t side, Id node) const {
    const std::size_t first = nodes.rows[side][node] * sizes[side];
    return {first, std::min(first + sizes[side], groups[side].size())};
  }

  void coarsen(std::size_t side, const Rows& points, const Nodes& parts, Executor& executor) {
    const std::size_t cluster = sizes[side];
    const std::size_t dims = points.dims;
    const std::size_t count = parts.rows[side].size();
    std::vector<Mass> masses(divide_up(count, cluster));
    for (std::size_t part = 0; part < count; ++part) {
      masses[part / cluster] += parts.masses[side][part];
    }
    centroids[side].resize(masses.size() * dims);
    for (std::size_t part = 0; part < count; ++part) {
      Point point{};
      points.read(parts.rows[side][part], point.data());
      const double share = static_cast<double>(parts.masses[side][part]) /
                           static_cast<double>(masses[part / cluster]);
      for (std::size_t dim = 0; dim < dims; ++dim) {
        centroids[side][part / cluster * dims + dim] += share * point[dim];
      }
    }
    // In this range a Space keeps their scale.
    for (double& value : centroids[side]) {
      value = std::abs(value) < 0x1p-450 ? 0.0 : std::clamp(value, -0x1p480, 0x1p480);
    }

    std::vector<Id>& rows = nodes.rows[side];
    rows.resize(masses.size());
    std::iota(rows.begin(), rows.end(), 0);
    order_in_clusters(Rows(PointsView(centroids[side].data(), rows.size(), dims)), rows, executor);
    groups[side].resize(count);
    for (Id node = 0; node < rows.size(); ++node) {
      nodes.masses[side].push_back(masses[rows[node]]);
      for (auto [part, end] = parts_of(side, node); part < end; ++part) groups[side][part] = node;
    }
  }

  Sides<std::size_t> sizes{};  ///< Of the clusters.
  Sides<std::vector<double>> centroids;
  Nodes nodes;
  Groups groups;  ///< Of the finer level's nodes.
  std::optional<Geometry> geometry;
};

/// What a level hands to the next.
struct Start {
  std::vector<Flow> plan;
  Guess guess;
};

/// How much the cost from `source` changes from `centre` to `point`, to first order.
double cost_rise(const Geometry& geometry, const Point& source, const Point& centre,
                 const Point& point) {
  const auto cost = [&](double sign) {
    return cost_of(geometry.shape(), with_norm(geometry.norm(), [&](auto norm) {
                     return kernels::sum_in_order<norm()>(
                         0.0, 0, geometry.points(kSinks).dims, [&](auto dim) {
                           return centre[dim] - source[dim] + sign * (point[dim] - centre[dim]);
                         });
                   }));
  };
  return (cost(1.0) - cost(-1.0)) / 2.0;
}

/// Splits the plan. Each sink gets an arc from each part of its cluster's sources, and a potential
/// that differs from the cluster's as the costs from those sources do.
Start refine(const Start& coarse, const Level& level, const Geometry& geometry,
             const Nodes& nodes) {
  const auto cost = [&](Id source, Id sink) {
    return geometry.cost(nodes.rows[kSources][source], nodes.rows[kSinks][sink]);
  };
  Start fine{priced(split_plan(coarse.plan, level.groups, nodes.masses), geometry, nodes), {}};
  for (const Id group : level.groups[kSinks]) {
    fine.guess.potentials.push_back(coarse.guess.potentials[group]);
  }
  Sides<Point> centres{};
  Point point{};
  for (const Flow& flow : coarse.plan) {
    level.read(kSources, flow.source, centres[kSources]);
    level.read(kSinks, flow.sink, centres[kSinks]);
    const double share =
        static_cast<double>(flow.mass) / static_cast<double>(level.nodes.masses[kSinks][flow.sink]);
    const auto [first_source, end_source] = level.parts_of(kSources, flow.source);
    for (auto [sink, end] = level.parts_of(kSinks, flow.sink); sink < end; ++sink) {
      geometry.points(kSinks).read(nodes.rows[kSinks][sink], point.data());
      fine.guess.potentials[sink] +=
          share * cost_rise(geometry, centres[kSources], centres[kSinks], point);
      for (Id source = first_source; source < end_source; ++source) {
        fine.guess.arcs.push_back({source, sink, 0, cost(source, sink)});
      }
    }
  }
  return fine;
}

/// The highest potentials of the finest sinks that a level's sources allow.
std::vector<double> extended(const Level& level, std::span<const double> potentials,
                             const Geometry& finest, const Nodes& nodes, const RunOptions& run,
                             Executor& executor) {
  const Rows& sinks = finest.points(kSinks);
  const PointsView view = sinks.visit(
      0, [&](const auto* data) { return PointsView(data, sinks.count, sinks.dims, sinks.stride); });
  const Geometry mixed(level.view_of(kSources, finest), view, plain_metric(finest.norm()),
                       finest.shape(), executor);
  const auto pricer =
      make_pricer(mixed, {level.nodes.rows[kSources], nodes.rows[kSinks]}, run, executor);
  std::vector<double> highest(nodes.rows[kSinks].size(), kInfinity);
  std::ranges::transform(pricer->cheapest(kSinks, potentials, highest, 1), highest.begin(),
                         &Offer::total);
  return highest;
}

}  // namespace

void order_in_clusters(const Rows& points, std::vector<Id>& rows, Executor& executor) {
  if (!clusters_help(points) || rows.size() <= kCoarsest) return;
  Buffer<double> coordinates(rows.size() * points.dims);
  neighbors::order_as_kd_tree(points, rows, coordinates.data(), executor);
  using neighbors::kLeafSize;
  executor.for_each(divide_up(rows.size(), kLeafSize), 256, [&](std::size_t leaf) {
    const std::size_t first = leaf * kLeafSize;
    std::array<Id, kLeafSize> storage{};
    const auto places = std::span(storage).first(std::min(kLeafSize, rows.size() - first));
    std::iota(places.begin(), places.end(), first);
    split_leaf(places, coordinates.data(), points.dims);
    for (Id& place : places) place = rows[place];
    std::ranges::copy(places, &rows[first]);
  });
}

void solve_by_levels(const Geometry& geometry, const Nodes& nodes, Pricer& pricer, Goal& goal,
                     Solution& best, const RunOptions& run, Executor& executor) {
  // Level i holds the clusters of depth i, where the points have depth 0.
  std::deque<Level> levels;
  const auto geometry_at = [&](std::size_t depth) -> const Geometry& {
    return depth == 0 ? geometry : *levels[depth - 1].geometry;
  };
  const auto nodes_at = [&](std::size_t depth) -> const Nodes& {
    return depth == 0 ? nodes : levels[depth - 1].nodes;
  };
  const auto is_large = [](const Nodes& level) {
    return std::max(level.rows[kSources].size(), level.rows[kSinks].size()) > kCoarsest;
  };
  while (clusters_help(geometry.points(kSources)) && is_large(nodes_at(levels.size()))) {
    levels.emplace_back(geometry_at(levels.size()), nodes_at(levels.size()), executor);
  }
  const auto solve = [&](const Problem& problem, Goal& its_goal, Solution& solution, Start from) {
    if (!from.plan.empty()) solution.offer(std::move(from.plan));
    improve(problem, std::move(from.guess), its_goal, solution, executor);
  };
  Start start;
  for (std::size_t depth = levels.size(); depth > 0; --depth) {
    const Nodes& level = nodes_at(depth);
    const auto level_pricer =
        make_pricer(geometry_at(depth), {level.rows[kSources], level.rows[kSinks]}, run, executor);
    Goal level_goal = goal;
    level_goal.eps = std::max(goal.eps / (depth > 1 ? 8.0 : 2.0), kCoarseEps);
    Solution solution(level.masses);
    solve({*level_pricer, level.masses}, level_goal, solution, std::move(start));
    goal.pivots_left = level_goal.pivots_left;

    // Where mass travels far beside the size of a cluster, this level may already be enough.
    if (goal.eps > 0.0 && depth > 1) {
      std::vector<Flow> plan = solution.plan;
      for (std::size_t finer = depth; finer-- > 0;) {
        plan = split_plan(plan, levels[finer].groups, nodes_at(finer).masses);
      }
      best.offer(priced(std::move(plan), geometry, nodes));
      if (best.cost <= (1.0 + goal.eps) * solution.bound) {
        std::vector<double> sinks = extended(levels[depth - 1], solution.potentials[kSources],
                                             geometry, nodes, run, executor);
        certify({pricer, nodes.masses}, {{{}, std::move(sinks)}}, best);
        if (best.is_within(goal.eps)) return;
      }
    }
    start = refine({std::move(solution.plan), {std::move(solution.potentials[kSinks])}},
                   levels[depth - 1], geometry_at(depth - 1), nodes_at(depth - 1));
  }
  solve({pricer, nodes.masses}, goal, best, std::move(start));
}

}  // namespace lowdist::transport
