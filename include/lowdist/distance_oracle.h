#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lowdist/graph.h"

namespace lowdist::graph {

enum class OracleMethod {
  automatic,     ///< Exact labels if they are short, and otherwise Thorup and Zwick's.
  exact,         ///< Pruned landmark labels. They must fit in `run.memory`.
  thorup_zwick,  ///< Stretch 2k - 1 with about k n^(1/k) entries a vertex, on every graph.
  mendel_naor,   ///< Constant query time, for large stretches. It must fit in `run.memory`.
};

struct OracleOptions {
  /// No answer is over this many times the distance. By default 3, and 128 for Mendel and Naor.
  std::optional<double> stretch = {};
  OracleMethod method = OracleMethod::automatic;
  std::string names = {};  ///< Saved with the oracle, for the caller's own names of the vertices.
  RunOptions run = {};
};

struct DistanceBounds {
  std::vector<double> lower;
  std::vector<double> upper;
};

/// Shortest-path distances without the graph or a table of all pairs. It never changes, copies
/// share its memory, and any number of threads may query it.
class DistanceOracle {
 public:
  explicit DistanceOracle(GraphView graph, const OracleOptions& options = {});

  [[nodiscard]] static DistanceOracle load(const std::filesystem::path& path,
                                           const RunOptions& run = {});
  [[nodiscard]] static DistanceOracle from_bytes(std::span<const std::byte> bytes);
  void save(const std::filesystem::path& path, const RunOptions& run = {}) const;
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  /// From the distance to `stretch()` times the distance, and infinite between components.
  [[nodiscard]] double query(std::int64_t u, std::int64_t v) const;
  [[nodiscard]] std::vector<double> query(std::span<const Edge> pairs,
                                          const RunOptions& run = {}) const;

  /// An interval around each distance, widened by the rounding of sums that are not whole.
  [[nodiscard]] DistanceBounds bounds(std::span<const Edge> pairs,
                                      const RunOptions& run = {}) const;

  [[nodiscard]] std::int64_t vertices() const;
  [[nodiscard]] OracleMethod method() const;  ///< The one that was used.
  [[nodiscard]] double stretch() const;       ///< What that method guarantees. 1 if exact.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] const std::string& names() const;

  struct Contents;

 private:
  explicit DistanceOracle(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace lowdist::graph
