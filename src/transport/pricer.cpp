#include "transport/pricer.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/distance.h"

namespace lowdist::transport {
namespace {

/// A table beats the kd-tree up to the first number of pairs, and the screen up to the second.
constexpr std::size_t kTablePairsInFewDims = std::size_t{1} << 14;
constexpr std::size_t kTablePairs = std::size_t{1} << 18;
constexpr std::size_t kFewDims = 4;
/// The weights make a search about as hard as one for this many plain neighbours.
constexpr std::size_t kTypicalList = 32;

class IndexPricer final : public Pricer {
 public:
  IndexPricer(const Geometry& geometry, Sides<std::span<const Id>> rows, const RunOptions& run,
              Executor& executor)
      : geometry_(geometry), rows_(rows), run_(run), executor_(executor) {
    for (const std::size_t side : {kSources, kSinks}) {
      nodes_[side].resize(geometry.points(side).count);
      for (Id node = 0; node < rows[side].size(); ++node) nodes_[side][rows[side][node]] = node;
    }
  }

  [[nodiscard]] double cost(Id source, Id sink) const override {
    return geometry_.cost(rows_[kSources][source], rows_[kSinks][sink]);
  }

  std::span<const Offer> cheapest(std::size_t side, std::span<const double> potentials,
                                  std::span<const double> limits, std::size_t length) override {
    const std::size_t other = 1 - side;
    if (!indexes_[side]) {
      indexes_[side] = neighbors::build_index(geometry_.space(side), rows_[other], kTypicalList,
                                              run_, executor_);
    }
    std::vector<double> weights(nodes_[other].size());
    for (Id node = 0; node < potentials.size(); ++node) {
      weights[rows_[other][node]] = -potentials[node];
    }
    std::vector<double> row_limits(nodes_[side].size(), -kInfinity);
    for (Id node = 0; node < limits.size(); ++node) row_limits[rows_[side][node]] = limits[node];
    by_row_.resize(row_limits.size() * length);
    indexes_[side]->cheapest({geometry_.shape(), weights, row_limits, length}, by_row_, executor_);

    by_node_.resize(limits.size() * length);
    executor_.for_each(limits.size(), kLightBlock, [&](std::size_t node) {
      for (std::size_t place = 0; place < length; ++place) {
        Offer offer = by_row_[rows_[side][node] * length + place];
        if (offer.row != kNoId) offer.row = nodes_[other][offer.row];
        by_node_[node * length + place] = offer;
      }
    });
    return by_node_;
  }

 private:
  const Geometry& geometry_;
  Sides<std::span<const Id>> rows_;
  const RunOptions& run_;
  Executor& executor_;
  Sides<std::vector<Id>> nodes_;  ///< By row.
  Sides<std::unique_ptr<neighbors::Index>> indexes_;
  std::vector<Offer> by_row_;
  std::vector<Offer> by_node_;
};

}  // namespace

Geometry::Geometry(PointsView first, PointsView second, Metric metric, CostShape shape,
                   Executor& executor)
    : spaces_{neighbors::Space(second, first, metric, executor, {"B", "A"}),
              neighbors::Space(first, second, metric, executor, {"A", "B"})},
      shape_(shape) {}

double Geometry::cost(Id first_row, Id second_row) const {
  const neighbors::Space& space = spaces_[kSources];
  return cost_of(shape_,
                 kernels::row_key(norm(), space.queries(), first_row, space.points(), second_row));
}

CostShape shape_of(GroundCost ground) {
  if (ground.squared && ground.metric != Metric::euclidean) {
    fail("only Euclidean distance can be squared, but the metric is {}",
         metric_name(ground.metric));
  }
  if (ground.metric == Metric::haversine) return CostShape::arc;
  return ground.metric == Metric::euclidean && !ground.squared ? CostShape::root : CostShape::key;
}

long double cost_unit(const neighbors::Space& space, GroundCost ground) {
  if (ground.metric == Metric::haversine) return kEarthRadiusKm;
  if (ground.metric == Metric::cosine) return 0.5L;
  if (ground.metric == Metric::hamming) return 1.0L / static_cast<long double>(space.columns());
  return std::ldexp(1.0L, (ground.squared ? -2 : -1) * space.exponent());
}

double finite_cost(long double value) {
  if (!(std::abs(value) <= std::numeric_limits<double>::max())) {
    fail("the cost of transport is too large for float64. Scale the data or the masses down");
  }
  return static_cast<double>(value);
}

std::unique_ptr<Pricer> make_pricer(const Geometry& geometry, Sides<std::span<const Id>> rows,
                                    const RunOptions& run, Executor& executor) {
  const neighbors::Space& space = geometry.space(kSources);
  const std::size_t dims = space.points().dims;
  const std::size_t pairs = rows[kSources].size() * rows[kSinks].size();
  // The table is filled on one thread, which must not take long.
  const std::size_t most =
      dims <= kFewDims ? kTablePairsInFewDims : std::min(kTablePairs, (kTablePairs << 8) / dims);
  if (run.search == Search::automatic && pairs <= most) {
    return make_table_pricer(space.norm(), geometry.shape(), {space.queries(), space.points()},
                             rows);
  }
  return std::make_unique<IndexPricer>(geometry, rows, run, executor);
}

}  // namespace lowdist::transport
