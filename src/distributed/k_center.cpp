// k-center from a coreset. The coreset's own bound does not hold for all the data, which has better
// candidates. Its witness does, at a smaller radius: picks of radius below r would between them
// have all the witness's weight strictly within r, so r is a bound while the best rows' loads fall
// short of it.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/fail.h"
#include "core/sort_unique.h"
#include "distributed/assign.h"
#include "lowdist/farthest_first.h"
#include "neighbors/index.h"

namespace lowdist::distributed {
namespace {

/// The coreset has about this many rows, unless the blocks are so many that 2 k from each are more.
constexpr std::size_t kCoresetRows = 8192;
constexpr int kMostPasses = 4;
/// Another pass is made while the true radius is this many times the coreset's.
constexpr double kWorthAPass = 1.02;

std::size_t group_of(const Block& block, std::size_t row) {
  return block.tags.empty() ? 0 : static_cast<std::size_t>(block.tags[row]);
}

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
      if (spares[group_of(block, row)]++ < k) rows.push_back(row);
      Id& best =
          stand_ins.try_emplace({nearest.labels[row], group_of(block, row)}, row).first->second;
      if (nearest.distances[row] < nearest.distances[best]) best = row;
    }
    for (const auto& [place, row] : stand_ins) rows.push_back(row);
  }
};

struct Witness {
  Block rows;
  std::vector<std::int64_t> weights;

  auto fields() { return std::tie(rows, weights); }
};

/// Some row of `group` has `load` of a witness's weight within `key`.
struct Load {
  std::size_t witness;
  std::size_t group;
  std::int64_t load;
  double key;
};

/// Lists the witness rows that are near each of a batch of rows.
class NearWitnesses final : public neighbors::Visitor {
 public:
  explicit NearWitnesses(double reach) : reach_(reach) {}

  [[nodiscard]] neighbors::Reach reach(std::size_t /*slot*/) const override { return {reach_}; }
  void visit(std::size_t slot, Id point, double key) override {
    if (key <= reach_) found[slot].emplace_back(key, point);
  }

  std::array<std::vector<std::pair<double, Id>>, neighbors::kScanBatch> found;

 private:
  double reach_;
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
  double coreset_bound;
  std::vector<Witness> witnesses;

  auto fields() { return std::tie(geometry, picks, coreset_radius, coreset_bound, witnesses); }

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
    for (std::size_t witness = 0; witness < witnesses.size(); ++witness)
      task.emit(loads(block, witness, task));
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

  /// For each group and load, the least key at which one of the block's rows has it, unless a
  /// greater load comes no later.
  [[nodiscard]] std::vector<Load> loads(const Block& block, std::size_t number, Task& task) const {
    const Witness& witness = witnesses[number];
    const neighbors::Space space = geometry.open(witness.rows, task.executor, &block);
    std::vector<Id> ids(witness.rows.size() + block.size());
    std::iota(ids.begin(), ids.end(), 0);
    const auto index = neighbors::build_index(space, std::span(ids).first(witness.rows.size()), 1,
                                              task.run, task.executor);
    NearWitnesses near(space.largest_key_within(coreset_bound));
    std::map<std::pair<std::size_t, std::int64_t>, double> least;
    for (std::size_t first = index->members(); first < ids.size(); first += neighbors::kScanBatch) {
      const auto batch =
          std::span(ids).subspan(first, std::min(neighbors::kScanBatch, ids.size() - first));
      index->scan_batch(batch, 0, near, task.executor);
      for (std::size_t slot = 0; slot < batch.size(); ++slot) {
        std::ranges::sort(near.found[slot]);
        std::int64_t load = 0;
        for (const auto& [key, point] : near.found[slot]) {
          load += witness.weights[index->row(point)];
          double& best = least.try_emplace({group_of(block, index->row(batch[slot])), load}, key)
                             .first->second;
          best = std::min(best, key);
        }
        near.found[slot].clear();
      }
    }
    std::vector<Load> found;
    for (auto entry = least.rbegin(); entry != least.rend(); ++entry) {
      const auto [group, load] = entry->first;
      if (found.empty() || found.back().group != group || entry->second < found.back().key) {
        found.push_back({number, group, load, entry->second});
      }
    }
    return found;
  }
};

/// The most that k permitted picks can carry, if every row of a group had that group's load.
std::int64_t heaviest_picks(std::span<const std::int64_t> loads, std::span<const Quota> quotas,
                            std::int64_t k) {
  std::vector<std::size_t> order(loads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t group) { return loads[group]; });
  for (const Quota& quota : quotas) k -= quota.least;
  std::int64_t total = 0;
  for (const std::size_t group : order) {
    const std::int64_t extra = std::min(k, quotas[group].most - quotas[group].least);
    total += (quotas[group].least + extra) * loads[group];
    k -= extra;
  }
  return total;
}

/// The key at which picks could first carry a witness's weight. `found` ascends by key.
double refuted_below(const Witness& witness, std::size_t number, std::span<const Load> found,
                     std::span<const Quota> quotas, std::int64_t k) {
  const std::int64_t weight = std::reduce(witness.weights.begin(), witness.weights.end());
  std::vector<std::int64_t> loads(quotas.size());
  for (const Load& next : found) {
    if (next.witness != number || next.load <= loads[next.group]) continue;
    loads[next.group] = next.load;
    if (heaviest_picks(loads, quotas, k) >= weight) return next.key;
  }
  return kInfinity;
}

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
  CheckPicks check{job.survey.geometry, rows_of(solved.rows), solved.cost, solved.lower_bound, {}};
  if (solved.lower_bound == 0.0) return check;
  if (!solved.witness.rows.empty())
    check.witnesses.push_back({rows_of(solved.witness.rows), solved.witness.weights});
  // Rows that are far apart lose nothing to better candidates.
  if (std::cmp_less(k, coreset.size())) {
    const auto apart =
        farthest_first(coreset.view(), k + 1, {options.metric, {0}, options.run}).rows;
    check.witnesses.push_back({rows_of(apart), std::vector<std::int64_t>(apart.size(), 1)});
  }
  return check;
}

double bound_from(const Job& job, const CheckPicks& check, std::vector<Load> found, std::int64_t k,
                  std::vector<Quota> quotas) {
  if (quotas.empty()) quotas.emplace_back();
  std::ranges::sort(found, {}, &Load::key);
  const neighbors::Space space = check.geometry.open(check.picks, job.executor);
  double bound = 0.0;
  for (std::size_t number = 0; number < check.witnesses.size(); ++number) {
    const double key = refuted_below(check.witnesses[number], number, found, quotas, k);
    bound = std::max(bound, key == kInfinity ? check.coreset_bound : space.distance(key));
  }
  return bound;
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
    bound = std::max(bound, bound_from(job, check, reports->joined<Load>(), k, options.quotas));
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
