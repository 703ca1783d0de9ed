// Facility location and k-median, from parts that are each solved and bounded alone.
//
// Random parts: any solution also serves each part, so with the opening cost shared among the
// parts, their bounds add up. That is tight while each centre serves many rows of every part.
//
// Cells of space, for many small clusters: the cells' bounds do not add up, since a centre near a
// boundary serves both sides. They do once each row's dual radius is cut off at its cell's
// boundary, because then only one cell loads any place.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "distributed/assign.h"
#include "distributed/cells.h"
#include "facility/solve.h"

namespace lowdist::distributed {
namespace {

/// Taken off a bound for the rounding of sums over parts.
constexpr double kPartRounding = 1e-10;
constexpr int kMostPolishingPasses = 4;
/// Cells are tried if the random parts leave this ratio, and each cell would have this many
/// centres.
constexpr double kLooseRatio = 1.02;
constexpr std::size_t kLeastCentersPerCell = 16;

Block block_of(std::span<const double> values, std::size_t columns) {
  Block block{columns, false, std::vector<std::int64_t>(values.size() / columns), {}, {}};
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  block.values.assign(bytes, bytes + values.size_bytes());
  return block;
}

/// The question, as it travels.
struct Request {
  Metric metric;
  Placement placement;
  std::int64_t k;
  double opening_cost;
  double eps;
  Block sites;

  auto fields() { return std::tie(metric, placement, k, opening_cost, eps, sites); }

  [[nodiscard]] Facilities solve(const Block& rows, const RunOptions& run) const {
    const lowdist::FacilityOptions options{
        .metric = metric,
        .weights = rows.tags,
        .placement = placement,
        .sites = sites.empty() ? std::nullopt : std::optional(sites.view()),
        .eps = eps,
        .run = run};
    const auto most = static_cast<std::int64_t>(
        sites.empty() ? rows.size() : std::min(rows.size(), sites.size()));
    return k > 0 ? lowdist::k_median(rows.view(), std::min(k, most), options)
                 : lowdist::facility_location(rows.view(), opening_cost, options);
  }

  /// A solution's centres with their ids, tagged with their loads.
  [[nodiscard]] Block centers_of(const Facilities& result, const Block& rows) const {
    Block centers = block_of(result.centers, result.columns);
    for (std::size_t center = 0; center < result.rows.size(); ++center) {
      centers.ids[center] = sites.empty() ? rows.ids[result.rows[center]] : result.rows[center];
    }
    centers.tags = result.loads;
    return merge_by_id({centers});
  }
};

struct PartSolution {
  Block centers;
  double lower_bound = 0.0;

  auto fields() { return std::tie(centers, lower_bound); }
};

/// A task's rows, or none if they weigh nothing.
Block weighty_rows(const Task& task) {
  Block rows = merge_by_id(task.inbox.all<Block>());
  check_ids(rows.ids);
  for (std::size_t row = 0; row < rows.tags.size(); ++row) {
    if (rows.tags[row] >= 0.0 && std::isfinite(rows.tags[row])) continue;
    fail("id {}: its weight must be a finite number, 0 or more, but it is {}", rows.ids[row],
         rows.tags[row]);
  }
  const bool is_weightless =
      !rows.tags.empty() &&
      std::ranges::all_of(rows.tags, [](double weight) { return weight == 0.0; });
  return is_weightless ? Block{} : std::move(rows);
}

struct SolveRandomPart {
  Request request;

  auto fields() { return std::tie(request); }

  void operator()(Task& task) const {
    const Block rows = weighty_rows(task);
    if (rows.empty()) return;
    const Facilities solved = request.solve(rows, task.run);
    task.emit(
        PartSolution{request.centers_of(solved, rows), request.placement == Placement::rows
                                                           ? bound_for_all_rows(rows, solved, task)
                                                           : solved.lower_bound});
  }

  /// Other parts' rows are candidates too. Moving a centre to its nearest client at most doubles
  /// each distance, or for cosine each chord. Centres anywhere give a bound as well.
  [[nodiscard]] double bound_for_all_rows(const Block& rows, const Facilities& solved,
                                          const Task& task) const {
    const double bound = solved.lower_bound / (request.metric == Metric::cosine ? 4.0 : 2.0);
    if (request.metric != Metric::euclidean && request.metric != Metric::haversine) return bound;
    Request relaxed = request;
    relaxed.placement = Placement::anywhere;
    return std::max(bound, relaxed.solve(rows, task.run).lower_bound);
  }
};

struct SolveFacilityCell {
  Request request;
  Geometry geometry;
  Cells cells;

  auto fields() { return std::tie(request, geometry, cells); }

  void operator()(Task& task) const {
    const Block rows = weighty_rows(task);
    if (rows.empty()) return;
    const Facilities solved = request.solve(rows, task.run);
    const std::vector<double>& radii = solved.witness.radii;
    const neighbors::Space space = geometry.open(rows, task.executor);
    const std::vector<double> points = coordinates(space);
    double cut_off = 0.0;
    for (std::size_t row = 0; row < radii.size(); ++row) {
      const double depth =
          cells.depth(&points[row * cells.dims], task.part) * (1.0 - kPartRounding);
      const double room = space.distance(space.norm() == Norm::l2 ? depth * depth : depth);
      cut_off += (rows.tags.empty() ? 1.0 : rows.tags[row]) * std::max(radii[row] - room, 0.0);
    }
    const double bound = radii.empty() ? 0.0 : solved.lower_bound - cut_off * (1.0 + kPartRounding);
    task.emit(PartSolution{request.centers_of(solved, rows), std::max(bound, 0.0)});
  }
};

/// What one pass over the rows says of some centres.
struct Service {
  double cost = 0.0;
  std::vector<double> loads;
  /// Weiszfeld's step for each centre is its pull over its stiffness. Empty unless centres are
  /// free.
  std::vector<double> pulls;
  std::vector<double> stiffness;

  auto fields() { return std::tie(cost, loads, pulls, stiffness); }
};

struct MeasureService {
  Metric metric;
  bool may_move;
  std::vector<Block> candidates;

  auto fields() { return std::tie(metric, may_move, candidates); }

  void operator()(Task& task) const {
    const auto rows = task.inbox.one<Block>();
    if (rows.empty()) return;
    std::vector<Service> services;
    services.reserve(candidates.size());
    for (const Block& centers : candidates) services.push_back(serve(rows, centers, task));
    task.emit(services);
  }

  [[nodiscard]] Service serve(const Block& rows, const Block& centers, const Task& task) const {
    const Neighbors nearest = nearest_centers(centers, rows, metric, task);
    const std::size_t moving = may_move ? centers.size() : 0;
    Service service{0.0, std::vector<double>(centers.size()),
                    std::vector<double>(moving * rows.columns), std::vector<double>(moving)};
    const PointsView points = rows.view();
    const PointsView places = centers.view();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto center = static_cast<std::size_t>(nearest.rows[row]);
      const double weight = rows.tags.empty() ? 1.0 : rows.tags[row];
      const double distance = nearest.distances[row];
      service.cost += weight * distance;
      service.loads[center] += weight;
      if (!may_move || distance == 0.0) continue;
      service.stiffness[center] += weight / distance;
      for (std::size_t column = 0; column < rows.columns; ++column) {
        const double gap = points(row, column) - places(center, column);
        service.pulls[center * rows.columns + column] +=
            weight / distance * (metric == Metric::haversine ? std::remainder(gap, 360.0) : gap);
      }
    }
    return service;
  }
};

class Search {
 public:
  Search(const Job& job, Request request) : job_(job), request_(std::move(request)) {}

  void solve_random_parts(std::size_t parts) {
    Request shared = request_;
    shared.opening_cost /= static_cast<double>(parts);
    const std::vector<Block> solutions =
        solve_parts(apply(job_.cluster, SolveRandomPart{shared}, {send_at_random(job_, parts)}));
    if (solutions.empty()) fail("weights are all zero, but at least one must be positive");
    // A part is a sample, so its own centres may beat those that the parts agree on.
    consider({consensus(merge_by_id(solutions)), solutions[0]});
  }

  void solve_cells(std::size_t count) {
    const SolveFacilityCell step{request_, job_.survey.geometry, split_space(job_, count)};
    const Block all =
        merge_by_id(solve_parts(apply(job_.cluster, step, {send_to_cells(job_, step.cells)})));
    std::vector<Id> distinct;  // Two cells may open one of the given sites.
    for (Id center = 0; center < all.size(); ++center) {
      if (center == 0 || request_.sites.empty() || all.ids[center] != all.ids[center - 1])
        distinct.push_back(center);
    }
    consider({all.select(distinct)});
  }

  void polish() {
    for (int pass = 0;
         pass < kMostPolishingPasses && !best_.pulls.empty() && !is_within(1.0 + request_.eps);
         ++pass) {
      const double before = best_.cost;
      consider({moved()});
      if (best_.cost >= before * (1.0 - request_.eps / 4.0)) break;
    }
  }

  [[nodiscard]] bool is_within(double ratio) const { return best_.cost <= ratio * bound_; }
  [[nodiscard]] std::size_t size() const { return centers_.size(); }

  [[nodiscard]] Centers result() const {
    Centers result = report_centers(job_, centers_, best_.loads, best_.cost, bound_);
    result.opening_cost = request_.opening_cost * static_cast<double>(size());
    if (request_.placement == Placement::anywhere) result.ids.clear();
    return result;
  }

 private:
  std::vector<Block> solve_parts(Data solved) {
    std::vector<Block> solutions;
    double bound = 0.0;
    for (PartSolution& part : Collected(job_.cluster, solved)->all<PartSolution>()) {
      bound += part.lower_bound;
      solutions.push_back(std::move(part.centers));
    }
    bound_ = std::max(bound_, bound * (1.0 - kPartRounding));
    return solutions;
  }

  [[nodiscard]] Block consensus(const Block& weighted) const {
    return request_.centers_of(request_.solve(weighted, job_.run), weighted);
  }

  void consider(const std::vector<Block>& candidates) {
    job_.executor.stage("assigning the rows");
    const MeasureService step{request_.metric, request_.placement == Placement::anywhere,
                              candidates};
    const auto blocks = Collected(job_.cluster, apply_to_each(job_.cluster, step, job_.input))
                            ->all<std::vector<Service>>();
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      Service all = blocks[0][index];
      for (const std::vector<Service>& block : std::span(blocks).subspan(1)) {
        all.cost += block[index].cost;
        for (const auto field : {&Service::loads, &Service::pulls, &Service::stiffness}) {
          std::ranges::transform(all.*field, block[index].*field, (all.*field).begin(),
                                 std::plus());
        }
      }
      all.cost += request_.opening_cost * static_cast<double>(candidates[index].size());
      if (centers_.empty() || all.cost < best_.cost)
        std::tie(best_, centers_) = std::tie(all, candidates[index]);
    }
  }

  [[nodiscard]] Block moved() const {
    const PointsView before = centers_.view();
    std::vector<double> places(best_.pulls.size());
    for (std::size_t cell = 0; cell < places.size(); ++cell) {
      const std::size_t center = cell / centers_.columns;
      const double step = best_.pulls[cell] / best_.stiffness[center];
      double& place = places[cell] =
          before(center, cell % centers_.columns) + (std::isfinite(step) ? step : 0.0);
      if (request_.metric != Metric::haversine) continue;
      place = cell % 2 == 0 ? std::clamp(place, -90.0, 90.0) : std::remainder(place, 360.0);
    }
    return block_of(places, centers_.columns);
  }

  const Job& job_;
  Request request_;
  Block centers_;
  Service best_;
  double bound_ = 0.0;
};

/// One row stands for the data while the options are checked, and the placement is chosen.
Request make_request(const Job& job, std::int64_t k, double opening_cost,
                     const FacilityOptions& options) {
  Block example;
  example.add(job.survey.sample, 0);
  const lowdist::FacilityOptions local{.metric = options.metric,
                                       .placement = options.placement,
                                       .sites = options.sites,
                                       .eps = options.eps};
  const FacilityProblem problem = facility::make_problem(example.view(), local, 1, k > 0 ? 1 : 0,
                                                         std::span(&opening_cost, k > 0 ? 0 : 1));
  return {options.metric, problem.placement, k,
          opening_cost,   options.eps,       block_of(problem.sites, example.columns)};
}

Centers locate(const Job& job, std::int64_t k, double opening_cost,
               const FacilityOptions& options) {
  Search search(job, make_request(job, k, opening_cost, options));
  const std::size_t parts = job.parts_for(job.survey.rows);
  job.executor.stage("solving random parts");
  search.solve_random_parts(parts);
  const bool has_cells =
      job.survey.columns <= kMostSpatialColumns && options.metric != Metric::hamming && parts > 1;
  if (k == 0 && has_cells && search.size() >= kLeastCentersPerCell * parts &&
      !search.is_within(kLooseRatio + options.eps)) {
    job.executor.stage("solving cells");
    search.solve_cells(parts);
  }
  search.polish();
  return search.result();
}

}  // namespace

Centers facility_location(Cluster& cluster, Data input, double opening_cost,
                          const FacilityOptions& options) {
  Executor executor(options.run);
  return locate({cluster, input, options.metric, options.shares, options.run, executor}, 0,
                opening_cost, options);
}

Centers k_median(Cluster& cluster, Data input, std::int64_t k, const FacilityOptions& options) {
  Executor executor(options.run);
  const Job job(cluster, input, options.metric, options.shares, options.run, executor);
  const std::size_t most = options.sites ? options.sites->rows() : job.survey.rows;
  if (k < 1 || std::cmp_greater(k, most)) {
    fail("k must be from 1 to the number of {}, {}, but it is {}", options.sites ? "sites" : "rows",
         most, k);
  }
  return locate(job, k, 0.0, options);
}

}  // namespace lowdist::distributed
