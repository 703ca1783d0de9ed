#pragma once

#include <span>

#include "facility/model.h"

namespace lowdist::facility {

/// Some of the clients, with coordinates of their own.
struct Subset {
  Subset(const Demand& whole, std::span<const Id> rows)
      : places(whole.points.columns()), demand(whole.moved_to(whole.points)) {
    for (const Id row : rows) {
      places.add(whole.points, row);
      demand.weights.push_back(whole.weights[row]);
      if (!whole.ceilings.empty()) demand.ceilings.push_back(whole.ceilings[row]);
    }
    demand.points = places.view();
  }

  Places places;
  Demand demand;
};

/// Calls `solve(index, context)` for independent problems: each on one thread if there are enough
/// of them, and else one after another on all threads.
template <class Solve>
void for_subproblems(std::size_t count, const Context& context, const Solve& solve) {
  if (count < 2 * context.executor.threads()) {
    for (std::size_t index = 0; index < count; ++index) solve(index, context);
    return;
  }
  RunOptions alone = context.run;
  alone.threads = 1;
  alone.progress = [&](std::string_view, double) { context.executor.poll(); };
  context.executor.for_tracked_blocks(count, 1, 1.0, [&](std::size_t index, std::size_t) {
    Executor executor(alone);
    solve(index, Context{alone, executor});
  });
}

}  // namespace lowdist::facility
