// The guest scheme. Each cell builds its own tree, and the driver joins a skeleton of each. That
// bounds the height at which any two rows merge, and a row visits another cell only if it could
// beat the bound.
#include <algorithm>
#include <numeric>

#include "distributed/cores.h"
#include "distributed/departures.h"
#include "distributed/methods.h"
#include "linkage/raw_tree.h"

namespace lowdist::distributed {
namespace {

/// What the driver hears of a cell. Hubs and bridges are positions among the points.
struct Skeleton {
  std::size_t cell = 0;
  Block points;
  std::vector<double> boxes;
  std::vector<Id> hubs;  ///< For each group, its row with the shortest edge.
  std::vector<Bridge> bridges;

  auto fields() { return std::tie(cell, points, boxes, hubs, bridges); }
};

std::vector<Id> choose_hubs(const Forest& forest, const Groups& groups) {
  std::vector<Id> first_edges(forest.ids.size());
  for (auto rank = static_cast<Id>(forest.edges.size()); rank-- > 0;) {
    first_edges[forest.edges[rank].low] = first_edges[forest.edges[rank].high] = rank;
  }
  std::vector<Id> hubs;
  hubs.reserve(groups.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    hubs.push_back(
        std::ranges::min(groups.members(group), {}, [&](Id row) { return first_edges[row]; }));
  }
  return hubs;
}

struct SolveCell {
  Geometry geometry;

  void operator()(Task& task) const {
    check_ids(task);
    const Block block = merge_by_id(task.inbox.all<Block>());
    if (block.empty()) return;
    const neighbors::Space space = geometry.open(block, task.executor);
    const neighbors::DistinctRows distinct(space.points(), task.executor);
    Forest forest = local_tree(block, space, distinct, 0.0, task);
    // A copy's edges all lose to its original's, so only originals are grouped, and travel.
    CellTree cell{{}, make_groups(space.points(), distinct.originals(), task.executor), {}};
    for (const LocalEdge& edge : forest.edges)
      cell.edges.push_back({edge.weight, edge.low, edge.high});

    std::vector<Id> hubs = choose_hubs(forest, cell.groups);
    for (const Id row : hubs) forest.roles[row].shared = true;
    for (const Id row : cell.groups.extremes) forest.roles[row].shared = true;
    for (Id row = 0; row < block.size(); ++row) {
      if (forest.roles[row].shared) cell.skeleton.push_back(row);
    }
    const auto position = [&](Id row) {
      return static_cast<Id>(std::ranges::lower_bound(cell.skeleton, row) - cell.skeleton.begin());
    };
    for (Id& hub : hubs) hub = position(hub);
    Skeleton skeleton{task.part, block.select(cell.skeleton), cell.groups.boxes, hubs, {}};
    find_open_edges(forest, [&](Id rank, Id first, Id second) {
      skeleton.bridges.push_back({forest.edges[rank].weight, position(first), position(second)});
    });
    task.emit(block);
    task.emit(cell);
    task.emit(skeleton);
  }
};

Overview join_skeletons(const std::vector<Skeleton>& skeletons, std::size_t cells,
                        const TreeJob& job) {
  Overview all{std::vector<Id>(cells + 1), std::vector<Id>(cells + 1), {}, {}, {}};
  Block points;
  for (const Skeleton& skeleton : skeletons) {
    const auto first = static_cast<Id>(points.size());
    points.add(skeleton.points);
    all.first_points[skeleton.cell + 1] = static_cast<Id>(skeleton.points.size());
    all.first_groups[skeleton.cell + 1] = static_cast<Id>(skeleton.hubs.size());
    all.boxes.insert(all.boxes.end(), skeleton.boxes.begin(), skeleton.boxes.end());
    for (const Id hub : skeleton.hubs) all.hubs.push_back(first + hub);
    for (const Bridge& bridge : skeleton.bridges) {
      all.tree.push_back({bridge.weight, first + bridge.first, first + bridge.second});
    }
  }
  for (auto* counts : {&all.first_points, &all.first_groups}) {
    std::partial_sum(counts->begin(), counts->end(), counts->begin());
  }
  RunOptions run = job.run;
  run.progress = [&](auto...) { job.executor.poll(); };
  Task driver({}, {}, run);
  for (const LocalEdge& edge : local_tree(points, job.survey.geometry, 0.0, driver).edges) {
    if (all.cell_of(edge.low) != all.cell_of(edge.high)) {
      all.tree.push_back({edge.weight, edge.low, edge.high});
    }
  }
  std::ranges::stable_sort(all.tree, {}, &Bridge::weight);
  UnionFind sets(points.size());
  std::erase_if(all.tree,
                [&](const Bridge& edge) { return !unite(sets, edge.first, edge.second); });
  return all;
}

struct Guests {
  Block rows;
  auto fields() { return std::tie(rows); }
};

/// A row of the cell that visits another.
struct Departure {
  std::int64_t id;
};

struct SendGuests {
  Geometry geometry;
  Overview overview;
  double slack;

  auto fields() { return std::tie(geometry, overview, slack); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const auto tree = task.inbox.one<CellTree>();
    const neighbors::Space space = geometry.open(block, task.executor);
    const auto rows = plan_departures(overview, task.part, tree, block, space, slack);
    std::vector<Departure> departed;
    for (std::size_t host = 0; host < rows.size(); ++host) {
      if (!rows[host].empty()) task.send(host, Guests{block.select(rows[host])});
      for (const Id row : rows[host]) departed.push_back({block.ids[row]});
    }
    task.emit(departed);
  }
};

struct HostGuests {
  Geometry geometry;
  double eps;

  void operator()(Task& task) const {
    std::vector<Block> blocks = task.inbox.all<Block>();
    std::vector<std::int64_t> guests;
    for (Guests& some : task.inbox.all<Guests>()) {
      guests.insert(guests.end(), some.rows.ids.begin(), some.rows.ids.end());
      blocks.push_back(std::move(some.rows));
    }
    Forest forest = local_tree(merge_by_id(std::move(blocks)), geometry, 0.0, task);
    for (const std::int64_t id : guests) forest.roles[place_of(forest.ids, id)] = {false, true};
    for (const Departure row : task.inbox.joined<Departure>()) {
      forest.roles[place_of(forest.ids, row.id)].shared = true;
    }
    forest.effort = {eps, forest.ids.size(), guests.size()};
    emit_forest(task, forest);
  }
};

}  // namespace

Joined connect_by_guests(const TreeJob& job) {
  Cluster& cluster = job.cluster;
  const Geometry& geometry = job.survey.geometry;
  job.executor.stage("solving the cells");
  const Cells cells = split_space(job, job.parts_for(job.survey.rows));
  Data rows = send_to_cells(job, cells);
  std::vector<Data> scratch;
  if (job.options.min_samples > 1) {
    rows = add_cores_in_cells(cluster, rows, geometry, cells,
                              static_cast<std::size_t>(job.options.min_samples), scratch);
  }

  const Data solved =
      scratch.emplace_back(kept(cluster, apply(cluster, SolveCell{geometry}, {rows})));
  const auto skeletons =
      Collected(cluster, apply(cluster, Select{kind_of<Skeleton>()}, {solved}))->all<Skeleton>();
  job.executor.stage("exchanging guests");
  const Slack slack = slack_for(geometry.open(job.survey.sample, job.executor), job.options.eps);
  const SendGuests send{geometry, join_skeletons(skeletons, cells.count, job), slack.keys};

  const Data guests = cluster.shuffle(apply(cluster, send, {solved}), cells.count);
  const Data forests = apply(cluster, HostGuests{geometry, slack.eps}, {solved, guests});
  Joined joined = join_forests(cluster, forests, cells.count, job.run);
  for (const Data data : scratch) cluster.drop(data);
  return joined;
}

}  // namespace lowdist::distributed
