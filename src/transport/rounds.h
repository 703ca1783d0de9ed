#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/executor.h"
#include "transport/pricer.h"
#include "transport/solution.h"

namespace lowdist::transport {

/// Distinct rows of a Geometry, with positive masses and equal totals.
struct Nodes {
  Sides<std::vector<Id>> rows;
  Sides<std::vector<Mass>> masses;
};

/// Nodes, as far as the simplex needs to know them.
struct Problem {
  Pricer& pricer;
  const Sides<std::vector<Mass>>& masses;
};

/// When to stop.
struct Goal {
  double eps = 0.0;
  std::uint64_t pivots_left = std::numeric_limits<std::uint64_t>::max();
  /// A bound above this is as good as a solution, and may then come without a plan.
  double cutoff = kInfinity;
  /// Whether to report progress, which only the calling thread may do.
  bool reports = false;
};

/// Where the search starts. It may be poor, or empty.
struct Guess {
  std::vector<double> potentials;  ///< Of the sinks.
  /// Arcs that are likely to be used, and can carry all the mass. Their own masses do not matter.
  std::vector<Flow> arcs = {};
};

/// Alternates the simplex on a few arcs with searches for the arcs that its potentials violate,
/// until `best` meets the goal.
void improve(const Problem& problem, Guess guess, Goal& goal, Solution& best, Executor& executor);

/// Makes the potentials feasible by changing the sources', and offers their bound to `best`. Those
/// may be left empty. Giving nearly right ones keeps this quick, however many pairs tie.
void certify(const Problem& problem, Potentials potentials, Solution& best);

/// Sets the cost of each flow.
std::vector<Flow> priced(std::vector<Flow> plan, const Geometry& geometry, const Nodes& nodes);

/// Whether nothing is left to do.
[[nodiscard]] bool meets(const Solution& solution, const Goal& goal);

}  // namespace lowdist::transport
