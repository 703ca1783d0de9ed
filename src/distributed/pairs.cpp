// Block pairs. The rows are hashed to the q x q points of a finite plane, and each of its q^2 + q
// lines is a task. Any two points share a line, so every pair of rows meets, and an edge that its
// task drops is the longest on a cycle. A task holds one row in q, and all tasks together compare 1
// + 1/q times as many pairs as one machine does.
#include <algorithm>

#include "distributed/cores.h"
#include "distributed/methods.h"

namespace lowdist::distributed {
namespace {

/// Line x, for x below the order, is upright and owns its rows. Line (slope + 1) order + b is
/// y = slope x + b.
struct Plane {
  std::size_t order;  ///< A prime.
  std::uint64_t seed;

  [[nodiscard]] std::size_t lines() const { return order * (order + 1); }

  /// The line through an id's point in one of the order + 1 directions.
  [[nodiscard]] std::size_t line(std::int64_t id, std::size_t direction) const {
    const std::size_t point = hash_of(seed, id) % (order * order);
    const std::size_t x = point / order;
    return direction == 0 ? x : direction * order + (point + (direction - 1) * (order - x)) % order;
  }
};

std::size_t next_prime(std::size_t least) {
  for (std::size_t number = std::max<std::size_t>(least, 2);; ++number) {
    std::size_t factor = 2;
    while (number % factor != 0) ++factor;
    if (factor == number) return number;
  }
}

std::size_t choose_order(const TreeJob& job) {
  if (job.shares > 0) return next_prime(job.shares);
  // Below this many rows a task, more tasks would cost more than they spread.
  constexpr std::size_t kWorthATask = 20000;
  std::size_t order = next_prime(divide_up(job.survey.rows, job.capacity()));
  while (order * (order + 1) < job.cluster.slots() && job.survey.rows / order > kWorthATask) {
    order = next_prime(order + 1);
  }
  return order;
}

struct SendToLines {
  Plane plane;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    std::vector<std::vector<Id>> rows(plane.lines());
    for (Id row = 0; row < block.size(); ++row) {
      for (std::size_t direction = 0; direction <= plane.order; ++direction) {
        rows[plane.line(block.ids[row], direction)].push_back(row);
      }
    }
    for (std::size_t line = 0; line < rows.size(); ++line) {
      if (!rows[line].empty()) task.send(line, block.select(rows[line]));
    }
  }
};

Block rows_of_line(const Task& task) {
  Block block = merge_by_id(task.inbox.all<Block>());
  check_ids(block.ids);
  return block;
}

struct ListNeighborsOnLine {
  Geometry geometry;
  Plane plane;
  std::size_t min_samples;

  void operator()(Task& task) const {
    const Block block = rows_of_line(task);
    if (block.empty()) return;
    std::vector<std::vector<Near>> lists(plane.lines());
    for (const Near& near : list_nearest(block, nullptr, min_samples, geometry, task)) {
      lists[hash_of(~plane.seed, near.query) % lists.size()].push_back(near);
    }
    task.send_each(lists);
  }
};

struct SendCoresToLines {
  Plane plane;
  std::size_t min_samples;

  void operator()(Task& task) const {
    std::vector<std::vector<Core>> cores(plane.lines());
    for (const Core& core : cores_from_lists(task, min_samples)) {
      for (std::size_t direction = 0; direction <= plane.order; ++direction) {
        cores[plane.line(core.id, direction)].push_back(core);
      }
    }
    task.send_each(cores);
  }
};

struct SolveLine {
  Geometry geometry;
  Plane plane;
  double eps;

  void operator()(Task& task) const {
    Block block = rows_of_line(task);
    set_cores(block, task.inbox.joined<Core>());
    Forest forest = local_tree(block, geometry, eps, task);
    std::ranges::fill(forest.roles, Role{task.part < plane.order, true});
    emit_forest(task, forest);
  }
};

}  // namespace

Joined connect_by_pairs(const TreeJob& job) {
  Cluster& cluster = job.cluster;
  const Geometry& geometry = job.survey.geometry;
  const Plane plane{choose_order(job), job.run.seed};
  const std::size_t lines = plane.lines();
  job.executor.stage("solving pairs of blocks");
  std::vector<Data> inputs = {
      cluster.shuffle(apply_to_each(cluster, SendToLines{plane}, job.input), lines)};
  if (const auto count = static_cast<std::size_t>(job.options.min_samples); count > 1) {
    const Data lists =
        cluster.shuffle(apply(cluster, ListNeighborsOnLine{geometry, plane, count}, inputs), lines);
    inputs.push_back(
        cluster.shuffle(apply(cluster, SendCoresToLines{plane, count}, {lists}), lines));
  }
  const Data forests = apply(cluster, SolveLine{geometry, plane, job.options.eps}, inputs);
  return join_forests(cluster, forests, lines, job.run);
}

}  // namespace lowdist::distributed
