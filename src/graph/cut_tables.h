// The linear sketch of a graph. The version of the `connectivity` format fixes its every detail.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/file_format.h"
#include "graph/cut_cells.h"
#include "graph/edge_counts.h"

namespace lowdist::graph {

/// The sizes of a sketch.
struct TableShape {
  static constexpr std::size_t kMostVertices = std::size_t{1} << 22;
  static constexpr std::size_t kMostLevels = 32;
  static constexpr std::size_t kRecoveryRows = 3;

  TableShape(std::size_t vertex_count, std::uint64_t hash_seed, std::optional<std::int64_t> edges);

  /// A vertex has a cell for each level of each round, and then its tag.
  [[nodiscard]] std::size_t stride() const { return rounds * levels + 1; }
  /// Peeling three rows succeeds up to 0.81 edges a cell.
  [[nodiscard]] std::size_t recovery_width() const { return capacity * 9 / 20 + 2048; }
  [[nodiscard]] std::size_t cells() const {
    return vertices * stride() + kRecoveryRows * recovery_width();
  }

  std::size_t vertices;
  std::uint64_t seed;
  int bits;  ///< Of a vertex's number.
  std::size_t rounds;
  std::size_t levels;
  std::size_t capacity;  ///< The most edges that are listed, and that the tables can give back.
};

/// An edge as one of its ends sees it.
struct Incident {
  Id other;
  std::int32_t count;
};

/// What the batches of one call share.
class UpdateRun {
 public:
  explicit UpdateRun(const RunOptions& run)
      : executor({.threads = run.threads, .progress = [this, &run](auto stage, double fraction) {
                    if (!run.progress) return;
                    due_ = [&run, stage, fraction] { run.progress(stage, fraction); };
                    if (!half_done_) std::exchange(due_, nullptr)();
                  }}) {}

  /// Runs a step that would leave edges at only one end if it were cancelled. A report that falls
  /// due, and so the chance to cancel, waits for its end.
  template <class Step>
  void whole(const Step& step) {
    half_done_ = true;
    step();
    half_done_ = false;
    if (due_) std::exchange(due_, nullptr)();
  }

  Executor executor;
  Buffer<Incident> sorted;

 private:
  bool half_done_ = false;
  std::function<void()> due_;
};

/// In each round an edge falls in level i with chance 2^-(i + 1). It is added to that cell of its
/// lower end and taken from that of its higher end, so the sum over a set of vertices holds only
/// the edges that leave the set, and some level is likely to hold just one of them.
class CutTables {
 public:
  static CutTables empty(const TableShape& shape, Executor& executor);
  static CutTables read(const TableShape& shape, FileReader& file);
  void write(FileWriter& file) const { file.put_array(cells_); }

  [[nodiscard]] const TableShape& shape() const { return shape_; }
  [[nodiscard]] std::size_t bytes() const { return cells_.size() * sizeof(Cell); }

  /// If this is cancelled, the tables are spoilt.
  void add(std::span<const CountedEdge> edges, UpdateRun& run);
  void add(const CutTables& other, std::int64_t sign);

  /// Appends edges that leave a set, with their counts, and returns whether any edge leaves it.
  /// Each round finds one with a chance of 2/3 or more.
  bool sample_cut(std::span<const Id> members, const std::function<bool(Id)>& is_member,
                  std::size_t round, std::vector<CountedEdge>& found) const;

  /// Whether every edge joins the two sides. Both ends add an edge to their tags, so the tags of
  /// the two sides have equal sums just if no edge has both ends on one.
  [[nodiscard]] bool only_crosses(const std::vector<bool>& sides) const;

  /// All the edges, if they are no more than the capacity.
  [[nodiscard]] std::optional<EdgeCounts> recover(Executor& executor) const;

 private:
  CutTables(const TableShape& shape, Buffer<Cell> cells);

  [[nodiscard]] std::uint64_t checksum(CountedEdge edge) const {
    return mix_bits(edge.key() ^ salt_);
  }
  [[nodiscard]] Cell term(CountedEdge edge, std::uint64_t hash) const;
  [[nodiscard]] std::optional<CountedEdge> decode(Cell cell) const;
  /// Counted from the first cell of the recovery rows.
  [[nodiscard]] std::size_t recovery_cell(std::uint64_t hash, std::size_t row) const;

  [[nodiscard]] std::size_t tag_cell(std::size_t vertex) const {
    return (vertex + 1) * shape_.stride() - 1;
  }

  void add_one(CountedEdge edge);
  void add_to_recovery(std::span<const CountedEdge> edges, std::size_t row);
  void add_by_vertex(std::span<const CountedEdge> edges, UpdateRun& run);

  TableShape shape_;
  std::uint64_t salt_;
  std::vector<std::uint64_t> round_keys_;
  std::array<std::uint64_t, TableShape::kRecoveryRows> row_multipliers_{};
  Buffer<Cell> cells_;  ///< The vertices, and then the recovery rows.
};

}  // namespace lowdist::graph
