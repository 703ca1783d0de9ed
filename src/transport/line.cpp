#include "transport/line.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace lowdist::transport {
namespace {

/// Each node's place along the line that all lie on, if there is one.
std::optional<Sides<std::vector<double>>> places_on_line(const Geometry& geometry,
                                                         const Nodes& nodes) {
  constexpr double kStraight = 1e-9;
  const std::size_t dims = geometry.points(kSources).dims;
  std::vector<double> origin(dims);
  std::vector<double> point(dims);
  std::vector<double> direction(dims);
  geometry.points(kSources).read(nodes.rows[kSources][0], origin.data());
  // The direction comes from the farthest point so far, and is 1 on its longest axis.
  std::size_t axis = 0;
  double reach = 0.0;
  for (const std::size_t side : {kSources, kSinks}) {
    for (const Id row : nodes.rows[side]) {
      geometry.points(side).read(row, point.data());
      std::ranges::transform(point, origin, point.begin(), std::minus());
      if (reach == 0.0) {
        const auto size = [](double value) { return std::abs(value); };
        axis = static_cast<std::size_t>(std::ranges::max_element(point, {}, size) - point.begin());
      }
      const double along = std::abs(point[axis]);
      for (std::size_t dim = 0; dim < dims; ++dim) {
        const double aside = std::abs(point[dim] - point[axis] * direction[dim]);
        if (reach > 0.0 && aside > kStraight * std::max(reach, along)) return std::nullopt;
        if (along > reach) direction[dim] = point[dim] / point[axis];
      }
      reach = std::max(reach, along);
    }
  }
  Sides<std::vector<double>> places;
  for (const std::size_t side : {kSources, kSinks}) {
    for (const Id row : nodes.rows[side]) {
      geometry.points(side).read(row, point.data());
      places[side].push_back(point[axis]);
    }
  }
  return places;
}

/// Makes each arc of an ordered plan tight. For a convex cost, that leaves no other arc violated.
Potentials staircase_potentials(std::span<const Flow> plan, const Nodes& nodes,
                                const Pricer& pricer) {
  Potentials potentials = Solution(nodes.masses).potentials;
  long double u = 0.0L;
  long double v = 0.0L;
  for (Flow last = plan[0]; const Flow& flow : plan) {
    if (flow.source != last.source && flow.sink != last.sink) {
      // No mass crosses here, which leaves a choice. Small potentials round least.
      const long double least = u + flow.cost - pricer.cost(last.source, flow.sink);
      u = std::min(std::max(least, 0.0L), pricer.cost(flow.source, last.sink) - v);
    } else if (flow.source != last.source) {
      u = flow.cost - v;
    }
    v = flow.cost - u;
    potentials[kSources][flow.source] = static_cast<double>(u);
    potentials[kSinks][flow.sink] = static_cast<double>(v);
    last = flow;
  }
  return potentials;
}

}  // namespace

void solve_if_collinear(const Geometry& geometry, const Nodes& nodes, Pricer& pricer,
                        Solution& best) {
  if (geometry.norm() == Norm::hamming) return;
  const auto places = places_on_line(geometry, nodes);
  if (!places) return;
  Sides<std::vector<Id>> order;
  Sides<std::vector<Mass>> masses;
  for (const std::size_t side : {kSources, kSinks}) {
    order[side].resize(nodes.rows[side].size());
    std::iota(order[side].begin(), order[side].end(), 0);
    std::ranges::sort(order[side], {}, [&](Id node) { return (*places)[side][node]; });
    for (const Id node : order[side]) masses[side].push_back(nodes.masses[side][node]);
  }
  std::vector<Flow> plan = pour_in_order(masses);
  for (Flow& flow : plan) {
    flow.source = order[kSources][flow.source];
    flow.sink = order[kSinks][flow.sink];
  }
  plan = priced(std::move(plan), geometry, nodes);
  certify({pricer, nodes.masses}, staircase_potentials(plan, nodes, pricer), best);
  best.offer(std::move(plan));
}

}  // namespace lowdist::transport
