// k-center from a coreset. The coreset's own bound does not hold for all the data, which has better
// candidates. Its witness does, at a smaller radius.
#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/sort_unique.h"
#include "distributed/assign.h"
#include "distributed/witnesses.h"
#include "lowdist/farthest_first.h"

namespace lowdist::distributed {
namespace {

/// The coreset has about this many rows, unless the blocks are so many that 2 k from each are more.
constexpr std::size_t kCoresetRows = 8192;
constexpr int kMostPasses = 4;
/// Another pass is made while the true radius is this many times the coreset's.
constexpr double kWorthAPass = 1.02;

/// Keeps a block's farthest-first picks, each pick's nearest row of every group among the rows that
/// it serves, and enough rows of every group for any quota.
struct ChooseCoreset {
  Metric metric;
  std::size_t k;
  double rate;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const auto share = static_cast<std::size_t>(rate * static_cast<double>(block.size()));
    const auto count = static_cast<std::int64_t>(std::min(std::max(2 * k, share), block.size()));
    const auto picks = farthest_first(block.view(), count, {metric, {0}, task.run}).rows;
    std::vector<Id> rows(picks.begin(), picks.end());
    if (!block.tags.empty())
      add_stand_ins(block, nearest_picks(block.view(), picks, metric, task.run), rows);
    sort_unique(rows);
    task.emit(block.select(rows));
  }

  void add_stand_ins(const Block& block, const NearestPicks& nearest, std::vector<Id>& rows) const {
    std::map<std::pair<std::int64_t, std::size_t>, Id> stand_ins;
    std::map<std::size_t, std::size_t> spares;
    for (Id row = 0; row < block.size(); ++row) {
      if (spares[block.group(row)]++ < k) rows.push_back(row);
      Id& best = stand_ins.try_emplace({nearest.labels[row], block.group(row)}, row).first->second;
      if (nearest.distances[row] < nearest.distances[best]) best = row;
    }
    for (const auto& [place, row] : stand_ins) rows.push_back(row);
  }
};

/// What one pass over the rows says of some picks.
struct Coverage {
  std::vector<double> sizes;
  double radius = 0.0;

  auto fields() { return std::tie(sizes, radius); }
};

struct CheckPicks {
  Geometry geometry;
  Block picks;
  double coreset_radius;
  Witnesses witnesses;

  auto fields() { return std::tie(geometry, picks, coreset_radius, witnesses); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const Neighbors nearest = nearest_centers(picks, block, geometry.metric, task);
    Coverage coverage{std::vector<double>(picks.size()), std::ranges::max(nearest.distances)};
    std::vector<Id> uncovered;
    for (Id row = 0; row < block.size(); ++row) {
      coverage.sizes[nearest.rows[row]] += 1.0;
      if (nearest.distances[row] > coreset_radius) uncovered.push_back(row);
    }
    task.emit(coverage);
    if (!uncovered.empty())
      task.emit(spread_out(block.select(uncovered), nearest, uncovered, task));
    task.emit(witnesses.loads(geometry, block, task));
  }

  /// The farthest row, and then others far from it and from each other.
  [[nodiscard]] Block spread_out(const Block& rows, const Neighbors& nearest,
                                 std::span<const Id> places, const Task& task) const {
    const auto farthest =
        std::ranges::max_element(places, {}, [&](Id row) { return nearest.distances[row]; });
    const auto count = static_cast<std::int64_t>(std::min(rows.size(), 4 * picks.size()));
    const auto chosen =
        farthest_first(rows.view(), count, {geometry.metric, {farthest - places.begin()}, task.run})
            .rows;
    return rows.select(std::vector<Id>(chosen.begin(), chosen.end()));
  }
};

/// Solves the coreset, and returns the step that tests the answer on all rows.
CheckPicks solve_coreset(const Job& job, const Block& coreset, std::int64_t k,
                         const KCenterOptions& options) {
  const auto rows_of = [&](std::span<const std::int64_t> rows) {
    return coreset.select(std::vector<Id>(rows.begin(), rows.end()));
  };
  lowdist::KCenterOptions local{.metric = options.metric, .run = options.run};
  local.constraints.groups = {options.groups, {coreset.tags.begin(), coreset.tags.end()}};
  local.constraints.quotas = options.quotas;
  const KCenter solved = lowdist::k_center(coreset.view(), k, local);
  CheckPicks check{
      job.survey.geometry,
      rows_of(solved.rows),
      solved.cost,
      {k, options.quotas.empty() ? std::vector<Quota>(1) : options.quotas, solved.lower_bound, {}}};
  if (solved.lower_bound == 0.0) return check;
  if (!solved.witness.rows.empty())
    check.witnesses.sets.push_back({rows_of(solved.witness.rows), solved.witness.weights});
  // Rows that are far apart lose nothing to better candidates.
  if (std::cmp_less(k, coreset.size())) {
    const auto apart =
        farthest_first(coreset.view(), k + 1, {options.metric, {0}, options.run}).rows;
    check.witnesses.sets.push_back({rows_of(apart), std::vector<std::int64_t>(apart.size(), 1)});
  }
  return check;
}

}  // namespace

Centers k_center(Cluster& cluster, Data input, std::int64_t k, const KCenterOptions& options) {
  if (options.quotas.size() != options.groups.size()) fail("each group needs one quota");
  Executor executor(options.run);
  const Job job(cluster, input, options.metric, 0, options.run, executor);
  if (k < 1 || std::cmp_greater(k, job.survey.rows)) {
    fail("k must be from 1 to the number of rows, {}, but it is {}", job.survey.rows, k);
  }
  check_ids(job);
  const ChooseCoreset choose{
      options.metric, static_cast<std::size_t>(k),
      std::min(1.0 / 16.0, kCoresetRows / static_cast<double>(job.survey.rows))};
  Block coreset =
      merge_by_id(Collected(cluster, apply_to_each(cluster, choose, input))->all<Block>());

  Block best_picks;
  Coverage best{{}, kInfinity};
  double bound = 0.0;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const CheckPicks check = solve_coreset(job, coreset, k, options);
    executor.stage("checking the picks", pass / double{kMostPasses});
    const Collected reports(cluster, apply_to_each(cluster, check, input));
    Coverage all{std::vector<double>(check.picks.size())};
    for (const Coverage& some : reports->all<Coverage>()) {
      all.radius = std::max(all.radius, some.radius);
      std::ranges::transform(all.sizes, some.sizes, all.sizes.begin(), std::plus());
    }
    if (all.radius < best.radius) std::tie(best, best_picks) = std::tie(all, check.picks);
    bound =
        std::max(bound, check.witnesses.bound(check.geometry, reports->joined<Load>(), executor));
    if (best.radius <= kWorthAPass * check.coreset_radius) break;
    std::vector<Block> blocks = reports->all<Block>();
    blocks.push_back(std::move(coreset));
    coreset = merge_by_id(std::move(blocks));
  }
  Centers result = report_centers(job, best_picks, best.sizes, best.radius, bound);
  result.groups.assign(best_picks.tags.begin(), best_picks.tags.end());
  return result;
}

}  // namespace lowdist::distributed
