#include "distributed/cores.h"

#include <algorithm>

#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist::distributed {
namespace {

/// Calls `found(query, rank, row, key)`, from many threads, for each query's nearest rows.
template <class Found>
void visit_nearest(const neighbors::Space& space, std::size_t count, Task& task,
                   const Found& found) {
  const bool has_queries = space.queries().count > 0;
  neighbors::DistinctRows distinct(space.points(), task.executor);
  distinct.link_copies();
  const std::size_t own = has_queries ? 0 : 1;
  const std::size_t length =
      std::max<std::size_t>(std::min(count, distinct.originals().size()) - own, 1);
  const auto index =
      neighbors::build_index(space, distinct.originals(), length, task.run, task.executor);
  const auto expand = [&](const neighbors::NeighborList& list) {
    const Id asker = index->row(list.query);
    for (Id query = asker; query != kNoId;
         query = has_queries ? kNoId : distinct.next_copy(query)) {
      std::size_t rank = 0;
      const auto add_copies = [&](Id row, double key) {
        for (; row != kNoId && rank < count; row = distinct.next_copy(row))
          found(query, rank++, row, key);
      };
      if (!has_queries) add_copies(asker, 0.0);
      for (const auto& neighbor : list.neighbors.first(list.proven))
        add_copies(neighbor.row, neighbor.key);
    }
  };
  index->nearest({.guests = has_queries, .length = length, .proven = length}, expand,
                 task.executor);
}

struct Questions {
  std::size_t from;
  Block rows;  ///< Tagged with an upper bound on their cores.

  auto fields() { return std::tie(from, rows); }
};

/// Finds the cores within the cell, which other cells can only lower.
struct BoundCores {
  Geometry geometry;
  std::size_t min_samples;

  void operator()(Task& task) const {
    check_ids(task);
    Block block = merge_by_id(task.inbox.all<Block>());
    if (block.empty()) return;
    block.tags.assign(block.size(), kInfinity);
    visit_nearest(geometry.open(block, task.executor), min_samples, task,
                  [&](Id query, std::size_t rank, Id, double key) {
                    if (rank + 1 == min_samples) block.tags[query] = key;
                  });
    task.emit(block);
  }
};

struct AskForNeighbors {
  Geometry geometry;
  Cells cells;

  auto fields() { return std::tie(geometry, cells); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const neighbors::Space space = geometry.open(block, task.executor);
    const std::vector<double> points = coordinates(space);
    std::vector<std::vector<Id>> rows(cells.count);
    for (Id row = 0; row < block.size(); ++row) {
      const auto near = cells.within(space.norm(), &points[row * cells.dims], block.tags[row]);
      if (near.size() == 1) continue;  // It is the row's own cell.
      for (const std::size_t cell : near) rows[cell].push_back(row);
    }
    for (std::size_t cell = 0; cell < cells.count; ++cell) {
      if (!rows[cell].empty()) task.send(cell, Questions{task.part, block.select(rows[cell])});
    }
  }
};

struct AnswerWithNeighbors {
  Geometry geometry;
  std::size_t min_samples;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    const auto questions = task.inbox.all<Questions>();
    if (block.empty() || questions.empty()) return;
    Block queries;
    for (const Questions& some : questions) queries.add(some.rows);
    const std::vector<Near> lists = list_nearest(block, &queries, min_samples, geometry, task);
    const std::size_t length = lists.size() / queries.size();
    std::size_t entry = 0;
    for (const Questions& some : questions) {
      std::vector<Near> answers;
      for (const std::size_t end = entry + some.rows.size() * length; entry < end; ++entry) {
        if (lists[entry].key <= queries.tags[entry / length]) answers.push_back(lists[entry]);
      }
      task.send(some.from, answers);
    }
  }
};

struct LowerCores {
  std::size_t min_samples;

  void operator()(Task& task) const {
    auto block = task.inbox.one<Block>();
    set_cores(block, cores_from_lists(task, min_samples));
    task.emit(block);
  }
};

}  // namespace

std::vector<Near> list_nearest(const Block& points, const Block* queries, std::size_t count,
                               const Geometry& geometry, Task& task) {
  count = std::min(count, points.size());
  const Block& asking = queries == nullptr ? points : *queries;
  std::vector<Near> lists(asking.size() * count);
  visit_nearest(geometry.open(points, task.executor, queries), count, task,
                [&](Id query, std::size_t rank, Id row, double key) {
                  lists[query * count + rank] = {asking.ids[query], points.ids[row], key};
                });
  return lists;
}

std::vector<Core> cores_from_lists(const Task& task, std::size_t count) {
  std::vector<Near> lists = task.inbox.joined<Near>();
  std::ranges::sort(lists, {},
                    [](const Near& near) { return std::tie(near.query, near.key, near.id); });
  std::vector<Core> cores;
  std::size_t rank = 0;
  for (std::size_t entry = 0; entry < lists.size(); ++entry) {
    const bool same_query = entry > 0 && lists[entry].query == lists[entry - 1].query;
    if (same_query && lists[entry].id == lists[entry - 1].id) continue;
    rank = same_query ? rank + 1 : 1;
    if (rank == count) cores.push_back({lists[entry].query, lists[entry].key});
  }
  return cores;
}

void set_cores(Block& block, std::span<const Core> cores) {
  if (!cores.empty()) block.tags.resize(block.size());
  for (const Core& core : cores) block.tags[place_of(block.ids, core.id)] = core.key;
}

Data add_cores_in_cells(Cluster& cluster, Data rows, const Geometry& geometry, const Cells& cells,
                        std::size_t min_samples, std::vector<Data>& scratch) {
  const Data bounded = kept(cluster, apply(cluster, BoundCores{geometry, min_samples}, {rows}));
  scratch.push_back(bounded);
  const Data questions =
      cluster.shuffle(apply(cluster, AskForNeighbors{geometry, cells}, {bounded}), cells.count);
  const Data answers = cluster.shuffle(
      apply(cluster, AnswerWithNeighbors{geometry, min_samples}, {bounded, questions}),
      cells.count);
  return apply(cluster, LowerCores{min_samples}, {bounded, answers});
}

}  // namespace lowdist::distributed
