#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "transport/rounds.h"

namespace lowdist::transport {

/// Working potentials, and the bounds that they give once they are feasible.
class Duals {
 public:
  Duals(const Problem& problem, Solution& best)
      : values{std::vector<double>(problem.masses[kSources].size()),
               std::vector<double>(problem.masses[kSinks].size())},
        problem_(problem),
        best_(best),
        total_(std::reduce(problem.masses[kSources].begin(), problem.masses[kSources].end())) {}

  /// Sets a side's potentials as high as the other's allow, and returns each node's cheapest arcs.
  std::span<const Offer> raise(std::size_t side, std::size_t length) {
    std::ranges::fill(values[side], kInfinity);
    return settle(side, length);
  }

  /// Lowers a side's potentials until they are feasible, and by `tolerance` at least. Returns the
  /// arcs that each node violated most.
  std::span<const Offer> lower(std::size_t side, std::size_t length, double tolerance) {
    const double common = tolerance + kNoise * magnitude();
    for (double& value : values[side]) value -= common + kNoise * std::abs(value);
    return settle(side, length);
  }

  [[nodiscard]] double magnitude() const {
    return mean([](double value) { return std::abs(value); });
  }

  Potentials values;

 private:
  /// Violations below this share of the potentials are rounding. A search for them would have to
  /// look at every pair that ties.
  static constexpr double kNoise = 0x1p-44;

  [[nodiscard]] double mean(const auto& function) const {
    long double sum = 0.0L;
    for (const std::size_t side : {kSources, kSinks}) {
      for (std::size_t node = 0; node < values[side].size(); ++node) {
        sum += static_cast<long double>(problem_.masses[side][node]) * function(values[side][node]);
      }
    }
    return static_cast<double>(sum / static_cast<long double>(total_));
  }

  std::span<const Offer> settle(std::size_t side, std::size_t length) {
    const auto lists = problem_.pricer.cheapest(side, values[1 - side], values[side], length);
    for (std::size_t node = 0; node < values[side].size(); ++node) {
      values[side][node] = lists[node * length].total;
    }
    const double bound = mean([](double value) { return value - 0x1p-48 * std::abs(value); });
    if (bound > best_.bound) {
      best_.bound = bound;
      best_.potentials = values;
    }
    return lists;
  }

  const Problem& problem_;
  Solution& best_;
  Mass total_;
};

}  // namespace lowdist::transport
