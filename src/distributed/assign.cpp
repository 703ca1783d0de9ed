#include "distributed/assign.h"

#include "core/ratio.h"

namespace lowdist::distributed {
namespace {

struct ListAssignments {
  Metric metric;
  Block centers;

  auto fields() { return std::tie(metric, centers); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    Neighbors nearest = nearest_centers(centers, block, metric, task);
    task.emit_table({block.ids, std::move(nearest.rows), std::move(nearest.distances)});
  }
};

}  // namespace

Neighbors nearest_centers(const Block& centers, const Block& rows, Metric metric,
                          const Task& task) {
  return knn(centers.view(), rows.view(), 1, {metric, task.run});
}

Centers report_centers(const Job& job, const Block& centers, std::vector<double> loads, double cost,
                       double lower_bound) {
  Centers result;
  result.rows = job.survey.rows;
  result.columns = centers.columns;
  const PointsView places = centers.view();
  for (std::size_t cell = 0; cell < centers.size() * centers.columns; ++cell) {
    result.centers.push_back(places(cell / centers.columns, cell % centers.columns));
  }
  result.ids = centers.ids;
  result.loads = std::move(loads);
  result.labels =
      apply_to_each(job.cluster, ListAssignments{job.survey.geometry.metric, centers}, job.input);
  result.cost = cost;
  result.lower_bound = lower_bound;
  result.exact = cost <= lower_bound;
  result.ratio = result.exact ? 1.0 : ratio_of(cost, lower_bound);
  return result;
}

}  // namespace lowdist::distributed
