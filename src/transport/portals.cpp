#include "transport/portals.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.h"
#include "kernels/distance.h"
#include "sketch/shifted_grid.h"
#include "transport/simplex.h"

namespace lowdist::transport {
namespace {

constexpr std::size_t kMaxDims = 3;
constexpr std::size_t kLevels = sketch::ShiftedGrid::kMaxLevels;
/// The children of a cell have at most two to this power portals, and a point as many arcs.
constexpr std::size_t kPortalBits = 8;
/// More arcs than this come only from the coarsest nets.
constexpr std::size_t kMostArcs = std::size_t{1} << 21;

/// The sources and then the sinks.
struct Cloud {
  Cloud(const Geometry& geometry, const Nodes& nodes)
      : dims(geometry.points(kSources).dims),
        count(nodes.rows[kSources].size() + nodes.rows[kSinks].size()),
        coordinates(count * dims),
        low(dims, kInfinity) {
    double* out = coordinates.data();
    for (const std::size_t side : {kSources, kSinks}) {
      for (const Id row : nodes.rows[side])
        geometry.points(side).read(row, std::exchange(out, out + dims));
    }
    for (std::size_t cell = 0; cell < coordinates.size(); ++cell) {
      low[cell % dims] = std::min(low[cell % dims], coordinates[cell]);
    }
    for (std::size_t cell = 0; cell < coordinates.size(); ++cell) {
      width = std::max(width, coordinates[cell] - low[cell % dims]);
    }
  }

  std::size_t dims;
  std::size_t count;
  std::vector<double> coordinates;
  std::vector<double> low;
  double width = 0x1p-1000;
};

/// The points in depth-first order. Each stands for the cells in which it comes first.
class Quadtree {
 public:
  Quadtree(const Cloud& cloud, std::uint64_t seed) : order_(cloud.count), levels_(cloud.count) {
    Random random(seed, 0);
    const sketch::ShiftedGrid grid(cloud.low, cloud.width, kLevels, random);
    std::vector<std::array<std::uint64_t, kMaxDims>> positions(cloud.count);
    for (std::size_t point = 0; point < cloud.count; ++point) {
      grid.locate(&cloud.coordinates[point * cloud.dims], positions[point].data());
    }
    // How many of the last levels separate two points, and on which axis the first of them does.
    const auto separation = [&](Id first, Id second) {
      std::pair<std::size_t, std::size_t> widest;
      for (std::size_t dim = 0; dim < cloud.dims; ++dim) {
        widest =
            std::max(widest, {std::bit_width(positions[first][dim] ^ positions[second][dim]), dim});
      }
      return widest;
    };
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, [&](Id first, Id second) {
      const std::size_t dim = separation(first, second).second;
      return positions[first][dim] < positions[second][dim];
    });
    for (std::size_t place = 1; place < cloud.count; ++place) {
      levels_[place] = kLevels + 1 - separation(order_[place - 1], order_[place]).first;
    }

    coarser_before_.resize(cloud.count);
    for (std::size_t place = 1; place < cloud.count; ++place) {
      coarser_before_[place] = last_until(place - 1, levels_[place] - 1);
    }
  }

  /// Calls `join` once for each pair that, in some cell, both stand for cells `depth` levels down.
  template <class Join>
  void join_portals(std::size_t depth, const Join& join) const {
    // Of each pair, the point on the finer level, or else the later one, finds the other.
    std::vector<std::size_t> last_in_cell(kLevels + 1, order_.size() - 1);
    for (std::size_t place = order_.size(); place-- > 1;) {
      const std::size_t level = levels_[place];
      if (level > kLevels) {
        join(order_[place], order_[place - 1]);  // No grid tells the two apart.
        continue;
      }
      const std::size_t cell_level = level - std::min(level, depth);
      for (std::size_t other = last_in_cell[cell_level];; --other) {
        other = last_until(other, level);
        if (levels_[other] < level || other < place) join(order_[place], order_[other]);
        if (levels_[other] <= cell_level) break;
      }
      std::fill(last_in_cell.begin() + static_cast<std::ptrdiff_t>(level), last_in_cell.end(),
                place - 1);
    }
  }

 private:
  /// The last place up to `place` whose point stands for a cell of `level`.
  [[nodiscard]] std::size_t last_until(std::size_t place, std::size_t level) const {
    while (levels_[place] > level) place = coarser_before_[place];
    return place;
  }

  std::vector<Id> order_;
  std::vector<std::size_t> levels_;  ///< The first at which each place begins a cell.
  std::vector<std::size_t> coarser_before_;
};

/// How many levels below a cell its children's portals are. The mean excess of a plan is about the
/// spacing of a cell's portals over its side, so that is eps as far as their number allows.
std::size_t portal_depth(const Cloud& cloud, const TransportOptions& options) {
  const auto fits = [&](std::size_t depth) {
    const std::size_t bits = depth * cloud.dims;
    return bits <= kPortalBits && cloud.count << bits <= kMostArcs;
  };
  std::size_t depth = 2;
  if (options.eps == 0.0) return depth;  // No net would spare the simplex its work.
  while (std::ldexp(options.eps, static_cast<int>(depth)) < 2.0 && fits(depth + 1)) ++depth;
  return depth;
}

/// Follows a flow without cycles from each source to sinks. The plan has no costs.
std::vector<Flow> straightened(std::vector<Flow> flows, std::vector<Mass> supplies, Id first_sink,
                               Executor& executor) {
  std::ranges::sort(flows, {}, &Flow::source);
  std::vector<std::size_t> exits(supplies.size());
  for (std::size_t arc = flows.size(); arc-- > 0;) exits[flows[arc].source] = arc;
  std::vector<Flow> plan;
  std::vector<std::size_t> path;
  for (Id source = 0; source < first_sink; ++source) {
    executor.poll();
    while (supplies[source] > 0) {
      Mass mass = supplies[source];
      Id node = source;
      for (path.clear(); supplies[node] >= 0; node = flows[path.back()].sink) {
        while (flows[exits[node]].mass == 0) ++exits[node];
        path.push_back(exits[node]);
        mass = std::min(mass, flows[path.back()].mass);
      }
      mass = std::min(mass, -supplies[node]);
      for (const std::size_t arc : path) flows[arc].mass -= mass;
      supplies[source] -= mass;
      supplies[node] += mass;
      plan.push_back({source, node - first_sink, mass, 0.0});
    }
  }
  return plan;
}

}  // namespace

void check_for_portals(const Geometry& geometry, GroundCost ground) {
  if (ground.squared || ground.metric == Metric::cosine || ground.metric == Metric::hamming) {
    fail("solve-and-sketch takes euclidean, manhattan, chebyshev or haversine distance, but not {}",
         ground_cost_name(ground));
  }
  if (geometry.points(kSources).dims > kMaxDims) {
    fail("solve-and-sketch takes at most {} columns, but A has {}. Use the default method",
         kMaxDims, geometry.points(kSources).dims);
  }
}

Guess route_by_portals(const Geometry& geometry, const Nodes& nodes,
                       const TransportOptions& options, Executor& executor) {
  executor.stage("routing through portals");
  const Cloud cloud(geometry, nodes);
  const Rows points(PointsView(cloud.coordinates.data(), cloud.count, cloud.dims));
  const std::vector<Mass> supplies = supplies_of(nodes.masses);
  Simplex simplex(supplies, std::vector<double>(cloud.count));
  const std::size_t depth = portal_depth(cloud, options);
  Quadtree(cloud, options.run.seed).join_portals(depth, [&](Id first, Id second) {
    const double cost =
        cost_of(geometry.shape(), kernels::row_key(geometry.norm(), points, first, points, second));
    simplex.add_arc(first, second, cost);
    simplex.add_arc(second, first, cost);
  });

  simplex.route(cloud.width / static_cast<double>(cloud.count), executor);

  const auto first_sink = static_cast<Id>(nodes.rows[kSources].size());
  Guess guess{
      {}, priced(straightened(simplex.flows(), supplies, first_sink, executor), geometry, nodes)};
  for (Id sink = first_sink; sink < cloud.count; ++sink) {
    guess.potentials.push_back(-simplex.potential(sink));
  }
  return guess;
}

}  // namespace lowdist::transport
