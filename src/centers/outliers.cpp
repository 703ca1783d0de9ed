#include <algorithm>
#include <atomic>
#include <optional>

#include "centers/solvers.h"

namespace lowdist::centers {
namespace {

/// Pivots that stand for the rows nearest to them.
class WeightedPivots {
 public:
  WeightedPivots(Problem& problem, std::span<const Id> pivots)
      : problem_(problem),
        pivots_(pivots),
        nearest_(nearest_assignment(problem.balls, pivots)),
        weights_(pivots.size()) {
    for (const Nearest& nearest : nearest_) ++weights_[nearest.site];
  }

  /// Takes in turn the pivot with the most weight left within `length`, and clears all within three
  /// times that. It fails if more weight is left than the outliers may have.
  std::optional<std::vector<Id>> cover(double length) {
    const double near = problem_.lengths.key(length);
    std::vector<std::int64_t> nearby(pivots_.size());
    const auto spread = [&](std::span<const Id> sites, std::int64_t sign) {
      problem_.balls.scan(
          sites, pivots_, [&](std::size_t) { return near; },
          [&](std::size_t slot, Id row, double) {
            std::atomic_ref(nearby[place(row)]) += sign * weights_[place(sites[slot])];
          });
    };
    spread(pivots_, 1);
    std::vector<Id> left(pivots_.begin(), pivots_.end());
    std::vector<Id> picks;
    while (picks.size() < problem_.rules.picks && !left.empty()) {
      picks.push_back(pivots_[std::ranges::max_element(nearby) - nearby.begin()]);
      const double far = problem_.lengths.key(3.0 * length);
      const auto cleared = std::partition(left.begin(), left.end(), [&](Id row) {
        return problem_.balls.key(picks.back(), row) > far;
      });
      spread({cleared, left.end()}, -1);
      left.erase(cleared, left.end());
    }
    std::size_t weight = 0;
    for (const Id row : left) weight += weights_[place(row)];
    return weight <= problem_.rules.outliers ? std::optional(picks) : std::nullopt;
  }

 private:
  [[nodiscard]] Id place(Id pivot) const { return nearest_[pivot].site; }

  Problem& problem_;
  std::span<const Id> pivots_;
  Assignment nearest_;
  std::vector<std::int64_t> weights_;
};

}  // namespace

std::vector<Id> cover_most_weight(Problem& problem, const Pivots& pivots) {
  problem.executor().stage("finding outliers");
  WeightedPivots weighted(problem, pivots.rows);
  // Below a third of the least distance between pivots, every length gives the same picks.
  double low = problem.lengths.length(pivots.radii[pivots.rows.size() - 1]) / 4.0;
  auto best = weighted.cover(low);
  if (best) return *best;
  double high = low;
  for (double stride = 2.0; !best; stride *= stride) {
    low = std::exchange(high, std::min(high * stride, problem.lengths.length(pivots.radii[1])));
    best = weighted.cover(high);
  }
  while (high > low * (1.0 + problem.options.eps)) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    auto picks = weighted.cover(middle);
    (picks ? high : low) = middle;
    if (picks) best = std::move(picks);
  }
  return *best;
}

}  // namespace lowdist::centers
