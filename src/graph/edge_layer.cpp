#include "graph/edge_layer.h"

#include <numeric>

#include "core/fail.h"
#include "graph/adjacency.h"

namespace lowdist::graph {
namespace {

void join_along(std::span<const CountedEdge> edges, UnionFind& sets, std::vector<Edge>& forest,
                Executor& executor) {
  for (std::size_t step = 0; const auto [low, high, count] : edges) {
    poll_at(++step, executor);
    if (count == 0) continue;
    if (count < 0) {
      fail("the edge from {} to {} has been deleted more often than inserted with that weight", low,
           high);
    }
    const Id own = sets.find(low), other = sets.find(high);
    if (own == other) continue;
    sets.join(own, other);
    forest.push_back({low, high});
  }
}

/// Boruvka's rounds. A set is closed once its sum is zero, so the forest is complete if they end.
void join_by_sampling(const CutTables& tables, UnionFind& sets, std::vector<Edge>& forest,
                      Executor& executor) {
  const TableShape& shape = tables.shape();
  std::vector<Id> open(shape.vertices), roots(shape.vertices);
  std::iota(open.begin(), open.end(), 0);
  for (std::size_t round = 0, idle = 0; !open.empty(); round = (round + 1) % shape.rounds) {
    if (idle++ > shape.rounds) {
      fail("the sketch cannot read an edge. Unless a count is over 2^31, try another seed");
    }
    for (const Id vertex : open) roots[vertex] = sets.find(vertex);
    std::ranges::stable_sort(open, {}, [&](Id vertex) { return roots[vertex]; });
    std::vector<Id> still_open;
    std::vector<CountedEdge> found;
    for (std::size_t begin = 0, end = 0; begin < open.size(); begin = end) {
      poll_at(begin, executor);
      const auto is_member = [&](Id vertex) { return roots[vertex] == roots[open[begin]]; };
      while (end < open.size() && is_member(open[end])) ++end;
      const std::span members(&open[begin], end - begin);
      if (tables.sample_cut(members, is_member, round, found)) {
        still_open.insert(still_open.end(), members.begin(), members.end());
      }
    }
    const std::size_t before = forest.size();
    join_along(found, sets, forest, executor);
    if (forest.size() > before) idle = 0;
    open = std::move(still_open);
  }
}

}  // namespace

EdgeLayer::EdgeLayer(const TableShape& shape, FileReader& file) : shape_(shape) {
  if (file.integer(0, 1, "form of a layer") == 1) {
    tables_ = CutTables::read(shape, file);
    return;
  }
  const auto edges = file.array<CountedEdge>();
  file.require(!edges.empty() && edges.size() <= shape.capacity, "number of edges");
  for (std::uint64_t last = 0; const CountedEdge& edge : edges) {
    const bool is_edge = edge.low < edge.high && edge.high < shape.vertices && edge.count != 0;
    file.require(is_edge && std::exchange(last, edge.key()) < edge.key(), "edge");
    list_.add(edge);
  }
}

void EdgeLayer::write(std::uint64_t label, FileWriter& file, Executor& executor) const {
  const std::optional<EdgeCounts> recovered = tables_ ? tables_->recover(executor) : std::nullopt;
  const EdgeCounts& list = recovered ? *recovered : list_;
  const bool as_tables = tables_ && !recovered;
  if (!as_tables && list.size() == 0) return;
  file.put_integer(label);
  file.put_integer(as_tables);
  as_tables ? tables_->write(file) : file.put_owned(list.sorted(executor));
}

void EdgeLayer::switch_to_tables(UpdateRun& updating) {
  if (tables_) return;
  CutTables tables = CutTables::empty(shape_, updating.executor);
  const std::span<const CountedEdge> slots = list_.slots();
  Buffer<CountedEdge> batch(std::min(kLongestBatch, list_.size() + 1));
  for (std::size_t slot = 0; slot < slots.size();) {
    updating.executor.poll();
    std::size_t size = 0;
    for (; slot < slots.size() && size < batch.size(); ++slot) {
      batch[size] = slots[slot];
      size += slots[slot].count != 0;
    }
    tables.add(batch.slice(0, size), updating);
  }
  tables_ = std::move(tables);
  list_ = {};
}

void EdgeLayer::add(std::span<const CountedEdge> edges, UpdateRun& updating, std::size_t& made) {
  constexpr std::size_t kAhead = 16;
  std::size_t next = 0;
  for (; !tables_ && next < edges.size(); ++next) {
    poll_at(next + 1, updating.executor);
    if (next + kAhead < edges.size()) list_.prefetch(edges[next + kAhead]);
    if (list_.size() == shape_.capacity && edges[next].count != 0 &&
        list_.count(edges[next]) == 0) {
      switch_to_tables(updating);
      break;
    }
    list_.add(edges[next], &updating.executor);
    ++made;
  }
  for (; next < edges.size(); next += kLongestBatch) {
    if (next > 0) updating.executor.poll();
    const auto batch = edges.subspan(next, std::min(kLongestBatch, edges.size() - next));
    updating.whole([&] {
      tables_->add(batch, updating);
      made += batch.size();
    });
  }
}

void EdgeLayer::add(const EdgeLayer& other, std::int64_t sign, UpdateRun& updating) {
  if (other.tables_) {
    switch_to_tables(updating);
    tables_->add(*other.tables_, sign);
    return;
  }
  // In the order of their slots, the edges would crowd one end of a smaller table.
  std::vector<CountedEdge> edges = other.list_.sorted(updating.executor);
  if (sign < 0) std::ranges::transform(edges, edges.begin(), negated);
  std::size_t made = 0;
  add(edges, updating, made);
}

void EdgeLayer::grow_forest(UnionFind& sets, std::vector<Edge>& forest, Executor& executor) const {
  if (tables_) {
    join_by_sampling(*tables_, sets, forest, executor);
  } else {
    join_along(list_.sorted(executor), sets, forest, executor);
  }
}

void EdgeLayer::join(UnionFind& sets, Executor& executor) const {
  std::vector<Edge> forest;
  if (tables_) return grow_forest(sets, forest, executor);
  join_along(list_.slots(), sets, forest, executor);
}

bool EdgeLayer::only_crosses(const std::vector<bool>& sides) const {
  if (tables_) return tables_->only_crosses(sides);
  return std::ranges::all_of(list_.slots(), [&](const CountedEdge& edge) {
    return edge.count == 0 || sides[edge.low] != sides[edge.high];
  });
}

}  // namespace lowdist::graph
