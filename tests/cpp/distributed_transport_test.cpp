#include "lowdist/distributed_transport.h"

#include "lowdist/transport.h"
#include "support/local_cluster.h"

namespace lowdist::distributed {
namespace {

using inputs::PointSet;

TEST(DistributedEmd, BracketsTheDistanceWithAnyNumberOfLandmarks) {
  constexpr std::size_t kFirst = 70;
  constexpr std::size_t kSecond = 50;
  std::vector<double> masses(kFirst + kSecond);
  for (std::size_t row = 0; row < masses.size(); ++row) masses[row] = static_cast<double>(row % 4);
  const auto a = std::span<const double>(masses).first(kFirst);
  const auto b = std::span<const double>(masses).last(kSecond);
  for (const Metric metric : inputs::kMetrics) {
    if (metric == Metric::cosine) continue;
    for (const PointSet& set : inputs::awkward(kFirst + kSecond, 2, metric)) {
      const PointsView first = set.slice(0, kFirst);
      const PointsView second = set.slice(kFirst, kSecond);
      const Transport exact = lowdist::emd(first, second, {a, b, true}, {{metric}});
      for (const std::size_t landmarks : {1, 20, 70}) {
        SCOPED_TRACE(testing::Message() << metric_name(metric) << ' ' << set.name << landmarks);
        LocalCluster cluster;
        const EmdInterval found =
            emd(cluster, cluster.load(first, {}, a), cluster.load(second, {}, b),
                {metric, 0, landmarks, true, true});
        EXPECT_LE(found.lower_bound, exact.cost);
        EXPECT_GE(found.cost, exact.lower_bound);
        EXPECT_TRUE(found.exact || landmarks < kFirst);
      }
    }
  }
}

TEST(DistributedEmd, FewLandmarksProveAFarMove) {
  const PointSet first = inputs::gaussian(20000, 2, 1);
  PointSet second = inputs::gaussian(30000, 2, 2);
  for (double& value : second.values) value = 0.5 * value + 1.0;
  LocalCluster cluster;
  const EmdInterval found = emd(cluster, cluster.load(first.view()), cluster.load(second.view()));
  EXPECT_LE(found.ratio, 1.01);
  EXPECT_EQ(found.landmarks[0], 1000);
}

TEST(DistributedEmd, NamesBadMasses) {
  const PointSet set = inputs::gaussian(3, 2);
  const auto error_with = [&](const std::vector<double>& masses) {
    LocalCluster cluster;
    const Data first = cluster.load(set.view(), {}, std::vector{1.0, 1.0, 1.0});
    const Data second = cluster.load(set.view(), {7, 8, 9}, masses);
    return inputs::error_of([&] { (void)emd(cluster, first, second, {.has_masses = true}); });
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "id 8: the mass is -1", error_with({2, -1, 2}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "(in B)", error_with({0, 0, 0}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "equal totals", error_with({1, 1, 2}));
}

}  // namespace
}  // namespace lowdist::distributed
