#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/basics.h"

namespace lowdist::transport {

/// Masses are whole numbers inside the solver, so that flows add up exactly.
using Mass = std::int64_t;

/// Something of the sources, and the same of the sinks.
template <class T>
using Sides = std::array<T, 2>;
inline constexpr std::size_t kSources = 0;
inline constexpr std::size_t kSinks = 1;

using Potentials = Sides<std::vector<double>>;

struct Flow {
  Id source;
  Id sink;
  Mass mass;
  double cost;  ///< Of each unit.
};

/// The best plan and the best bound so far. Both figures are for a total mass of 1.
struct Solution {
  std::vector<Flow> plan;
  double cost = kInfinity;
  /// Feasible for every pair.
  Potentials potentials;
  double bound = 0.0;

  explicit Solution(const Sides<std::vector<Mass>>& masses)
      : potentials{std::vector<double>(masses[kSources].size()),
                   std::vector<double>(masses[kSinks].size())} {}

  [[nodiscard]] bool is_within(double eps) const { return cost <= (1.0 + eps) * bound; }

  /// Keeps a plan that moves all the mass, if it is the cheapest yet.
  void offer(std::vector<Flow> other) {
    long double sum = 0.0L;
    Mass total = 0;
    for (const Flow& flow : other) {
      sum += static_cast<long double>(flow.mass) * flow.cost;
      total += flow.mass;
    }
    const auto mean = static_cast<double>(sum / static_cast<long double>(total));
    if (mean > cost) return;
    cost = mean;
    plan = std::move(other);
  }
};

/// The plan that fills the sinks in order from the sources in order, without its costs.
std::vector<Flow> pour_in_order(const Sides<std::vector<Mass>>& masses);

/// The sources' masses, and then the sinks' as negative numbers.
std::vector<Mass> supplies_of(const Sides<std::vector<Mass>>& masses);

/// For each side, the group that holds each part.
using Groups = Sides<std::vector<Id>>;

/// Turns a plan between groups into one between their parts. Each flow keeps its group's cost.
std::vector<Flow> split_plan(std::span<const Flow> plan, const Groups& groups,
                             Sides<std::vector<Mass>> part_masses);

}  // namespace lowdist::transport
