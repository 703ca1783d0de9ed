#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/union_find.h"
#include "graph/cut_tables.h"
#include "lowdist/graph.h"

namespace lowdist::graph {

/// The most updates that are made without a chance to cancel.
inline constexpr std::size_t kLongestBatch = std::size_t{1} << 21;

/// The edges of one class of weights: a list up to the capacity, and tables from then on.
class EdgeLayer {
 public:
  explicit EdgeLayer(const TableShape& shape) : shape_(shape) {}
  EdgeLayer(const TableShape& shape, FileReader& file);

  /// Writes `label` and the layer, unless it has no edges. The form depends on the edges alone:
  /// tables that hold few enough are written as a list.
  void write(std::uint64_t label, FileWriter& file, Executor& executor) const;

  [[nodiscard]] const EdgeCounts& list() const { return list_; }
  /// Null while the edges are listed.
  [[nodiscard]] const CutTables* tables() const { return tables_ ? &*tables_ : nullptr; }
  [[nodiscard]] std::size_t bytes() const { return tables_ ? tables_->bytes() : list_.bytes(); }

  /// Makes the updates in order, and adds to `made` as it goes, for a caller that cancels it.
  void add(std::span<const CountedEdge> edges, UpdateRun& updating, std::size_t& made);
  void add(const EdgeLayer& other, std::int64_t sign, UpdateRun& updating);

  /// Joins the sets along the edges, and appends those that joined two.
  void grow_forest(UnionFind& sets, std::vector<Edge>& forest, Executor& executor) const;
  /// The same sets, sooner: it does not sort the edges, so its forest would depend on their
  /// history.
  void join(UnionFind& sets, Executor& executor) const;

  [[nodiscard]] bool only_crosses(const std::vector<bool>& sides) const;

 private:
  void switch_to_tables(UpdateRun& updating);

  TableShape shape_;
  EdgeCounts list_;
  std::optional<CutTables> tables_;
};

/// By ascending class.
using EdgeLayers = std::map<std::uint64_t, EdgeLayer>;

}  // namespace lowdist::graph
