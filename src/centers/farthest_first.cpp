#include "lowdist/farthest_first.h"

#include <utility>

#include "centers/assignment.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "neighbors/traversal.h"

namespace lowdist {

centers::Pivots centers::traverse(neighbors::Balls& balls, std::vector<Id> start, std::size_t count,
                                  std::span<const Id> barred) {
  const std::size_t given = start.size();
  Pivots pivots{std::move(start), std::vector<double>(given, kInfinity), given, kNoId};
  const auto traversal = neighbors::start_traversal(balls, count);
  traversal->bar(barred);
  for (const Id row : pivots.rows) traversal->add(row);
  for (;;) {
    if (pivots.rows.size() % 16 == 1) {
      balls.executor().stage("picking",
                             static_cast<double>(pivots.rows.size()) / static_cast<double>(count));
    }
    const NearRow farthest = traversal->farthest();
    pivots.radii.push_back(farthest.key);
    pivots.next = farthest.row;
    if (pivots.rows.size() >= count || farthest.row == kNoId) return pivots;
    pivots.rows.push_back(farthest.row);
    traversal->add(farthest.row);
  }
}

FarthestFirst farthest_first(PointsView points, std::int64_t k,
                             const FarthestFirstOptions& options) {
  Executor executor(neighbors::host_side(options.run));
  neighbors::Balls balls(points, options.metric, options.run, executor,
                         neighbors::Balls::Use::picking);
  if (k < 1 || std::cmp_greater(k, points.rows())) {
    fail("k must be from 1 to {0}, since X has {0} rows, but it is {1}", points.rows(), k);
  }
  const auto count = static_cast<std::size_t>(k);
  std::vector<Id> start = centers::distinct_rows(options.start, points.rows(), "start");
  if (start.empty()) fail("start has no rows");
  if (start.size() > count) {
    fail("k counts the starting rows, so it must be at least {}, but it is {}", start.size(), k);
  }
  const centers::Pivots pivots = centers::traverse(balls, std::move(start), count);

  FarthestFirst result;
  result.metric = options.metric;
  result.start_count = static_cast<std::int64_t>(pivots.start);
  result.rows.assign(pivots.rows.begin(), pivots.rows.end());
  for (std::size_t picked = 1; picked <= pivots.rows.size(); ++picked) {
    result.radii.push_back(balls.space().distance(pivots.radii[std::max(picked, pivots.start)]));
  }
  if (result.rows.size() < count) {  // Only copies of the picks are left.
    std::vector<bool> picked(points.rows());
    for (const Id row : pivots.rows) picked[row] = true;
    for (std::int64_t row = 0; result.rows.size() < count; ++row) {
      if (!picked[row]) result.rows.push_back(row);
    }
    result.radii.resize(count);
  }
  // The picks and the farthest row are k + 1 rows this far apart, so two share any k centres.
  const centers::Lengths lengths(balls.space(), options.metric);
  result.cost = result.radii.back();
  result.lower_bound = balls.space().distance(lengths.safely_times(0.5, pivots.radii.back()));
  result.ratio = ratio_of(result.cost, result.lower_bound);
  result.exact = result.cost == 0.0;
  return result;
}

NearestPicks nearest_picks(PointsView points, std::span<const std::int64_t> picks, Metric metric,
                           const RunOptions& options) {
  Executor executor(neighbors::host_side(options));
  neighbors::Balls balls(points, metric, options, executor, neighbors::Balls::Use::picking);
  const std::vector<Id> sites = centers::distinct_rows(picks, points.rows(), "picks");
  if (sites.empty()) fail("picks has no rows");
  return centers::labels_of(centers::nearest_assignment(balls, sites), kInfinity, balls);
}

}  // namespace lowdist
