#pragma once

#include <bit>
#include <cmath>
#include <memory>
#include <mutex>

#include "graph/edge_layer.h"
#include "graph/live_forest.h"
#include "lowdist/connectivity.h"

namespace lowdist::graph {

/// Rounds weights up to a few binary digits. Unlike a logarithm, this agrees on every machine.
class WeightClasses {
 public:
  explicit WeightClasses(double eps) : dropped_(52 + std::ilogb(eps)) {}

  [[nodiscard]] std::uint64_t of(double weight) const {
    return divide_up(std::bit_cast<std::uint64_t>(std::abs(weight)), std::uint64_t{1} << dropped_);
  }
  [[nodiscard]] double heaviest(std::uint64_t label) const {
    return std::bit_cast<double>(label << dropped_);
  }
  /// No weight of this one's class is lower.
  [[nodiscard]] double floor_of(double weight) const {
    return weight == 0.0 ? 0.0 : heaviest(of(weight) - 1);
  }

 private:
  int dropped_;
};

struct Connectivity::State {
  static constexpr double kLeastEps = 0.001;
  static constexpr std::int64_t kMostCapacity = std::int64_t{1} << 32;

  EdgeLayer& layer(std::uint64_t label) { return layers.try_emplace(label, shape).first->second; }

  /// Locks the state, and first takes back what a cancelled call left. That may take as long as
  /// the call had run, so it could not be done on the way out.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> settled(const RunOptions& run);

  TableShape shape;
  double eps;
  WeightClasses classes{eps};
  EdgeLayers layers = {};
  /// By class, the opposites of the updates that a cancelled call made, the last one first.
  std::map<std::uint64_t, std::vector<CountedEdge>> owed = {};
  std::unique_ptr<LiveForest> live = nullptr;
  std::recursive_mutex mutex = {};  ///< A progress callback may look at the sketch.
};

}  // namespace lowdist::graph
