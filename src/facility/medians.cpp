#include "facility/medians.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "facility/pricing.h"
#include "facility/sum_over.h"
#include "kernels/distance.h"
#include "lowdist/knn.h"

namespace lowdist::facility {
namespace {

/// Between two searches, a client chooses among this many centres.
constexpr std::size_t kChoices = 3;
constexpr int kStepsPerSearch = 12;
constexpr int kMostSearches = 40;

Neighbors nearest_centers(const Demand& demand, const Places& centers, std::size_t count,
                          const Context& context) {
  return knn(centers.view(), demand.points,
             static_cast<std::int64_t>(std::min(count, centers.size())),
             {demand.metric, context.run});
}

/// Works in the coordinates of a Space.
class Mover {
 public:
  Mover(const Demand& demand, const Places& centers, Executor& executor)
      : demand_(demand),
        executor_(executor),
        space_(demand.points, centers.view(), demand.metric, executor),
        dims_(space_.points().dims),
        centers_(centers.size() * dims_),
        has_moved_(centers.size()),
        labels_(demand.weights.size(), kNoId),
        lengths_(demand.weights.size()) {
    for (std::size_t center = 0; center < centers.size(); ++center) {
      space_.queries().read(center, &centers_[center * dims_]);
    }
  }

  /// Returns the service cost.
  double reassign(const Neighbors& choices) {
    const Rows centers(as_points(centers_, dims_));
    const std::size_t block = block_for(choices.k * dims_);
    std::vector<double> sums(divide_up(labels_.size(), block));
    executor_.for_blocks(labels_.size(), block, [&](std::size_t begin, std::size_t end) {
      double sum = 0.0;
      for (std::size_t row = begin; row < end; ++row) {
        if (demand_.weights[row] > 0.0) sum += demand_.weights[row] * choose(row, centers, choices);
      }
      sums[begin / block] = sum;
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void step() {
    std::vector<std::size_t> starts(has_moved_.size() + 2);
    for (const Id label : labels_) starts[label == kNoId ? 0 : label + 2] += label == kNoId ? 0 : 1;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<Id> members(starts.back());
    for (Id row = 0; row < labels_.size(); ++row) {
      if (labels_[row] != kNoId) members[starts[labels_[row] + 1]++] = row;
    }
    executor_.for_each(has_moved_.size(), has_moved_.size() / 64 + 1, [&](std::size_t center) {
      move(center, members.slice(starts[center], starts[center + 1] - starts[center]));
    });
  }

  /// A centre that never moved keeps its coordinates to the bit.
  [[nodiscard]] Places places(const Places& first) const {
    Places places(first.columns);
    for (std::size_t center = 0; center < has_moved_.size(); ++center) {
      if (has_moved_[center] == 0) {
        places.add(first.view(), center);
      } else {
        add_place(places, std::span(centers_).subspan(center * dims_, dims_), space_,
                  demand_.metric);
      }
    }
    return places;
  }

 private:
  double choose(std::size_t row, const Rows& centers, const Neighbors& choices) {
    std::array<Id, kChoices> ids{};
    std::array<double, kChoices> keys{};
    std::copy_n(&choices.rows[row * choices.k], choices.k, ids.begin());
    kernels::row_keys(Norm::l2, space_.points(), row, centers, {ids.data(), choices.k},
                      keys.data());
    const double* key = std::min_element(keys.data(), keys.data() + choices.k);
    const double cost = raised(space_.distance(*key), demand_.power);
    labels_[row] = cost < demand_.ceiling(row) ? ids[key - keys.data()] : kNoId;
    lengths_[row] = std::sqrt(*key);
    return std::min(cost, demand_.ceiling(row));
  }

  /// Weiszfeld's step, held back by any weight at the centre itself (Vardi and Zhang 2000). On the
  /// sphere it is taken in the tangent plane.
  void move(std::size_t index, std::span<const Id> members) {
    const bool on_sphere = demand_.metric == Metric::haversine;
    const std::span<double> center = std::span(centers_).subspan(index * dims_, dims_);
    std::vector<double> pull(dims_);
    double stiffness = 0.0;
    double anchor = 0.0;
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      if (rank % 4096 == 4095) executor_.poll();
      const double weight = demand_.weights[members[rank]];
      const double length = lengths_[members[rank]];
      if (demand_.power == 1 && length <= (on_sphere ? 0x1p-48 : 0.0)) {
        anchor += weight;
        continue;
      }
      double share = demand_.power == 1 ? weight / length : weight;
      stiffness += share;
      if (on_sphere) share /= std::sqrt(std::max(1.0 - length * length / 4.0, 0x1p-20));
      space_.points().visit(members[rank], [&](const auto* point) {
        for (std::size_t dim = 0; dim < dims_; ++dim)
          pull[dim] += share * (point[dim] - center[dim]);
      });
    }
    const double outward = on_sphere ? dot(pull, center) : 0.0;
    for (std::size_t dim = 0; dim < dims_; ++dim)
      pull[dim] = (pull[dim] - outward * center[dim]) / stiffness;
    const double stride = std::sqrt(dot(pull, pull));
    if (!(stride > anchor / stiffness)) return;

    // The stiffness overstates the curvature by about d / (d - 1), and any factor below 2 descends.
    const double boost =
        demand_.power == 2
            ? 1.0
            : std::min(1.0 + 1.0 / (static_cast<double>(demand_.points.columns()) - 0.9), 1.8);
    const double factor = boost * (1.0 - anchor / stiffness / stride);
    for (std::size_t dim = 0; dim < dims_; ++dim) center[dim] += factor * pull[dim];
    const double length = on_sphere ? std::sqrt(dot(center, center)) : 1.0;
    for (double& value : center) value /= length;
    has_moved_[index] = 1;
  }

  static double dot(std::span<const double> first, std::span<const double> second) {
    return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
  }

  const Demand& demand_;
  Executor& executor_;
  neighbors::Space space_;
  std::size_t dims_;
  std::vector<double> centers_;
  std::vector<std::uint8_t> has_moved_;
  std::vector<Id> labels_;  ///< kNoId for a row that no new centre serves.
  std::vector<double> lengths_;
};

}  // namespace

double service_cost(const Demand& demand, const Places& centers, const Context& context) {
  const Neighbors nearest =
      centers.size() == 0 ? Neighbors() : nearest_centers(demand, centers, 1, context);
  return sum_over(demand.weights.size(), context.executor, [&](std::size_t row) {
    const double cost = nearest.k == 0 ? kInfinity : raised(nearest.distances[row], demand.power);
    return demand.weights[row] * std::min(cost, demand.ceiling(row));
  });
}

double move_to_medians(const Demand& demand, Places& centers, double tolerance,
                       const Context& context) {
  if (centers.size() == 0) return service_cost(demand, centers, context);
  const Places first = centers;
  Mover mover(demand, first, context.executor);
  double cost = kInfinity;
  int steps = 0;
  for (int search = 0;; ++search) {
    const Neighbors choices = nearest_centers(demand, centers, kChoices, context);
    context.executor.stage("moving centres");
    const auto gains = [&] {
      const double before = std::exchange(cost, mover.reassign(choices));
      return before - cost > tolerance * cost;
    };
    if ((!gains() && steps < kStepsPerSearch) || search == kMostSearches) return cost;
    for (steps = 0; steps < kStepsPerSearch; ++steps) {
      mover.step();
      if (!gains()) break;
    }
    centers = mover.places(first);
  }
}

}  // namespace lowdist::facility
