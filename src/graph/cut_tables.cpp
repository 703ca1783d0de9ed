#include "graph/cut_tables.h"

#include <bit>
#include <numeric>

#include "core/fail.h"
#include "graph/adjacency.h"
#include "kernels/dispatch.h"

namespace lowdist::graph {
namespace {

constexpr std::size_t kRecoveryRows = TableShape::kRecoveryRows;
/// Sorting by vertex pays from this many updates a vertex.
constexpr std::size_t kSortFrom = 4;

std::uint64_t inverse_of_odd(std::uint64_t odd) {
  std::uint64_t inverse = odd;  // Right to 3 bits, which each of Newton's steps doubles.
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

/// Fills `sorted` with both ends of each edge, by vertex, and returns where each vertex starts.
std::vector<Id> sort_by_vertex(std::span<const CountedEdge> edges, std::size_t vertices,
                               Incident* sorted) {
  std::vector<Id> first(vertices + 2);
  for (const CountedEdge& edge : edges) {
    ++first[edge.low + 2];
    ++first[edge.high + 2];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  for (const auto [low, high, count] : edges) {
    sorted[first[low + 1]++] = {high, static_cast<std::int32_t>(count)};
    sorted[first[high + 1]++] = {low, static_cast<std::int32_t>(count)};
  }
  return first;
}

}  // namespace

TableShape::TableShape(std::size_t vertex_count, std::uint64_t hash_seed,
                       std::optional<std::int64_t> edges)
    : vertices(vertex_count),
      seed(hash_seed),
      bits(static_cast<int>(std::bit_width(vertices - 1))),
      rounds(std::max(bits + 8, 16)),
      levels(std::clamp<std::size_t>(2 * bits, 8, kMostLevels)),
      capacity(edges.value_or(vertices * rounds * levels / 2)) {}

CutTables::CutTables(const TableShape& shape, Buffer<Cell> cells)
    : shape_(shape), round_keys_(shape.rounds), cells_(std::move(cells)) {
  Random random(shape.seed, 0);
  salt_ = random.bits();
  for (std::uint64_t& key : round_keys_) key = random.bits();
  for (std::uint64_t& multiplier : row_multipliers_) multiplier = random.bits() | 1;
}

CutTables CutTables::empty(const TableShape& shape, Executor& executor) {
  if (shape.vertices > TableShape::kMostVertices) {
    fail("the edges pass the capacity of {}, and a sketch takes at most {} vertices, but n is {}",
         shape.capacity, TableShape::kMostVertices, shape.vertices);
  }
  Buffer<Cell> cells(shape.cells());
  executor.for_each(cells.size(), 8 * kLightBlock, [&](std::size_t cell) { cells[cell] = {}; });
  return {shape, std::move(cells)};
}

CutTables CutTables::read(const TableShape& shape, FileReader& file) {
  file.require(shape.vertices <= TableShape::kMostVertices, "number of vertices");
  const auto stored = file.array<Cell>(shape.cells(), "number of cells");
  Buffer<Cell> cells(stored.size());
  std::ranges::copy(stored, cells.begin());
  return {shape, std::move(cells)};
}

Cell CutTables::term(CountedEdge edge, std::uint64_t hash) const {
  const std::uint64_t ends = std::uint64_t{edge.low} << shape_.bits | edge.high;
  return Cell{hash << 2 * shape_.bits | ends, hash >> 32 << 32 | 1}.times(edge.count);
}

std::optional<CountedEdge> CutTables::decode(Cell cell) const {
  const std::int64_t count = static_cast<std::int32_t>(cell.counts);
  if (count == 0) return std::nullopt;
  // Dividing by the count's power of two loses high bits, which the ends do not use.
  const int twos = std::countr_zero(cell.counts);
  const std::uint64_t ends = (cell.edges >> twos) * inverse_of_odd(count >> twos);
  const std::uint64_t mask = (std::uint64_t{1} << shape_.bits) - 1;
  const CountedEdge edge{static_cast<Id>(ends >> shape_.bits & mask), static_cast<Id>(ends & mask),
                         count};
  const bool is_edge = edge.low < edge.high && edge.high < shape_.vertices;
  return is_edge && term(edge, checksum(edge)) == cell ? std::optional(edge) : std::nullopt;
}

std::size_t CutTables::recovery_cell(std::uint64_t hash, std::size_t row) const {
  const std::size_t width = shape_.recovery_width();
  return row * width + ((hash * row_multipliers_[row] >> 32) * width >> 32);
}

void CutTables::add_one(CountedEdge edge) {
  const std::uint64_t hash = checksum(edge);
  const Cell tag = term(edge, hash);
  for (const Id end : {edge.low, edge.high}) {
    Cell* const table = &cells_[end * shape_.stride()];
    add_to_rounds(hash, tag.times(end == edge.low ? 1 : -1), round_keys_, shape_.levels, table);
    table[shape_.stride() - 1] += tag;
  }
  for (std::size_t row = 0; row < kRecoveryRows; ++row) add_to_recovery({&edge, 1}, row);
}

void CutTables::add_to_recovery(std::span<const CountedEdge> edges, std::size_t row) {
  constexpr std::size_t kGroup = 64;
  Cell* const cells = &cells_[shape_.vertices * shape_.stride()];
  for (std::size_t first = 0; first < edges.size(); first += kGroup) {
    const auto group = edges.subspan(first, std::min(kGroup, edges.size() - first));
    std::array<std::uint64_t, kGroup> hashes, places;
    for (std::size_t index = 0; index < group.size(); ++index) {
      hashes[index] = checksum(group[index]);
      places[index] = recovery_cell(hashes[index], row);
      __builtin_prefetch(cells + places[index], 1);
    }
    for (std::size_t index = 0; index < group.size(); ++index) {
      cells[places[index]] += term(group[index], hashes[index]);
    }
  }
}

/// Sorts pieces that are short enough to stay in the cache. One vertex's table then stays in the
/// first level while it takes its updates from all of them.
void CutTables::add_by_vertex(std::span<const CountedEdge> edges, UpdateRun& run) {
  if (run.sorted.size() < 2 * edges.size()) run.sorted = Buffer<Incident>(2 * edges.size());
  const std::size_t length = std::max(std::size_t{1} << 17, kSortFrom * shape_.vertices);
  std::vector<std::vector<Id>> firsts(divide_up(edges.size(), length));
  run.executor.for_each(kRecoveryRows + firsts.size(), 1, [&](std::size_t task) {
    if (task < kRecoveryRows) return add_to_recovery(edges, task);
    const std::size_t piece = task - kRecoveryRows, start = piece * length;
    firsts[piece] = sort_by_vertex(edges.subspan(start, std::min(length, edges.size() - start)),
                                   shape_.vertices, &run.sorted[2 * start]);
  });
  kernels::choose_kernels();
  run.executor.for_blocks(shape_.vertices, 32, [&](std::size_t begin, std::size_t end) {
    CellChanges changes(round_keys_, shape_.levels);
    for (auto vertex = static_cast<Id>(begin); vertex < end; ++vertex) {
      Cell* const table = &cells_[vertex * shape_.stride()];
      Cell tags;
      for (std::size_t piece = 0; piece < firsts.size(); ++piece) {
        const Id first = firsts[piece][vertex], size = firsts[piece][vertex + 1] - first;
        for (const auto [other, count] : run.sorted.slice(2 * piece * length + first, size)) {
          const CountedEdge edge = counted_edge(vertex, other, count);
          const std::uint64_t hash = checksum(edge);
          const Cell tag = term(edge, hash);
          changes.add(hash, tag.times(1 - 2 * (other < vertex)), table);
          tags += tag;
        }
      }
      changes.flush(table);
      table[shape_.stride() - 1] += tags;
    }
  });
}

void CutTables::add(std::span<const CountedEdge> edges, UpdateRun& run) {
  const auto fits = [](const CountedEdge& edge) { return std::in_range<std::int32_t>(edge.count); };
  if (edges.size() >= kSortFrom * shape_.vertices && std::ranges::all_of(edges, fits)) {
    add_by_vertex(edges, run);
    return;
  }
  for (const CountedEdge& edge : edges) add_one(edge);
}

void CutTables::add(const CutTables& other, std::int64_t sign) {
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    cells_[cell] += other.cells_[cell].times(sign);
  }
}

bool CutTables::sample_cut(std::span<const Id> members, const std::function<bool(Id)>& is_member,
                           std::size_t round, std::vector<CountedEdge>& found) const {
  std::array<Cell, TableShape::kMostLevels> sums{};
  for (const Id member : members) {
    const Cell* row = &cells_[member * shape_.stride() + round * shape_.levels];
    for (std::size_t level = 0; level < shape_.levels; ++level) sums[level] += row[level];
  }
  for (const Cell& sum : sums) {
    const std::optional<CountedEdge> edge = decode(sum);
    if (!edge || is_member(edge->low) == is_member(edge->high)) continue;
    found.push_back(is_member(edge->low) ? *edge : negated(*edge));
  }
  return sums != decltype(sums){};
}

bool CutTables::only_crosses(const std::vector<bool>& sides) const {
  std::array<Cell, 2> sums{};
  for (std::size_t vertex = 0; vertex < shape_.vertices; ++vertex) {
    sums[sides[vertex]] += cells_[tag_cell(vertex)];
  }
  return sums[0] == sums[1];
}

/// The tags are peeled too. Two edges share their cells of all three rows for up to one seed in
/// 5,000, but edges that share all their tags as well must form cycles.
std::optional<EdgeCounts> CutTables::recover(Executor& executor) const {
  std::vector<Cell> cells;
  const std::size_t first_tag = kRecoveryRows * shape_.recovery_width();
  cells.reserve(first_tag + shape_.vertices);
  for (const Cell& cell : cells_.slice(cells_.size() - first_tag, first_tag)) {
    poll_at(cells.size(), executor);
    cells.push_back(cell);
  }
  for (Id vertex = 0; vertex < shape_.vertices; ++vertex) cells.push_back(cells_[tag_cell(vertex)]);
  EdgeCounts edges;
  std::vector<std::size_t> changed;
  for (std::size_t start = 0, peeled = 0; start < cells.size(); ++start) {
    for (changed.push_back(start); !changed.empty();) {
      poll_at(start + peeled, executor);
      const std::optional<CountedEdge> edge = decode(cells[changed.back()]);
      changed.pop_back();
      if (!edge) continue;
      if (++peeled > shape_.capacity) return std::nullopt;
      edges.add(*edge, &executor);
      const std::uint64_t hash = checksum(*edge);
      const auto remove_from = [&](std::size_t cell) {
        changed.push_back(cell);
        cells[cell] += term(negated(*edge), hash);
      };
      for (std::size_t row = 0; row < kRecoveryRows; ++row) remove_from(recovery_cell(hash, row));
      for (const Id end : {edge->low, edge->high}) remove_from(first_tag + end);
    }
  }
  if (std::ranges::any_of(cells, [](const Cell& cell) { return cell != Cell{}; })) return {};
  return edges;
}

}  // namespace lowdist::graph
