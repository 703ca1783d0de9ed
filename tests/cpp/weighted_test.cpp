#include "neighbors/weighted.h"

#include <cmath>

#include "core/random.h"
#include "kernels/distance.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"
#include "support/inputs.h"

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kMembers = 150;
constexpr std::size_t kGuests = 21;
constexpr std::size_t kLength = 3;

/// The weights undo the costs from one guest, so that all totals nearly tie, and add some noise.
void expect_cheapest(const Space& space, CostShape shape, Search search, double noise) {
  Executor executor({.threads = 1});
  const DistinctRows distinct(space.points(), executor);
  const auto cost = [&](std::size_t guest, Id row) {
    return cost_of(shape,
                   kernels::row_key(space.norm(), space.queries(), guest, space.points(), row));
  };
  Random random(0, 0);
  std::vector<double> weights(kMembers);
  for (Id row = 0; row < kMembers; ++row) {
    weights[row] = cost(0, row) * (noise * random.uniform() - 1.0);
  }
  std::vector<std::vector<double>> totals(kGuests);
  std::vector<double> limits(kGuests, kInfinity);
  for (std::size_t guest = 0; guest < kGuests; ++guest) {
    for (const Id row : distinct.originals()) {
      totals[guest].push_back(cost(guest, row) + weights[row]);
    }
    std::ranges::sort(totals[guest]);
    if (guest % 2 == 1) limits[guest] = std::nextafter(totals[guest][0], kInfinity);
    totals[guest].resize(kLength, kInfinity);
  }

  std::vector<Offer> lists(kGuests * kLength);
  build_index(space, distinct.originals(), kLength, {.search = search}, executor)
      ->cheapest({shape, weights, limits, kLength}, lists, executor);
  for (std::size_t place = 0; place < lists.size(); ++place) {
    const std::size_t guest = place / kLength;
    const auto [total, its_cost, row] = lists[place];
    ASSERT_EQ(total, std::min(totals[guest][place % kLength], limits[guest])) << guest;
    ASSERT_EQ(row == kNoId, total == limits[guest]);
    if (row != kNoId) {
      ASSERT_EQ(its_cost, cost(guest, row));
    }
  }
}

class WeightedSearch : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(WeightedSearch);

TEST_P(WeightedSearch, FindsTheLeastTotalsToTheBit) {
  Executor executor({.threads = 1});
  for (const Metric metric : inputs::kMetrics) {
    for (const std::size_t columns : {2, 5, 20}) {
      if (metric == Metric::haversine && columns != 2) continue;
      for (const auto& set : inputs::awkward(kMembers + kGuests, columns, metric)) {
        const Space space(set.slice(0, kMembers), set.slice(kMembers, kGuests), metric, executor);
        for (const Search search : inputs::searches(metric, columns)) {
          SCOPED_TRACE(testing::Message() << metric_name(metric) << ' ' << columns << ' '
                                          << set.name << ' ' << static_cast<int>(search));
          const CostShape shape = metric == Metric::haversine ? CostShape::arc : CostShape::key;
          expect_cheapest(space, shape, search, columns == 5 ? 0.1 : 0.0);
          if (metric == Metric::euclidean) expect_cheapest(space, CostShape::root, search, 1e-3);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lowdist::neighbors
