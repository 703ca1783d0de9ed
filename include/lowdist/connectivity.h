#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lowdist/graph.h"

namespace lowdist {
class FileReader;
}

namespace lowdist::graph {

/// The most copies of an edge that one update may insert or delete.
inline constexpr std::int64_t kMaxEdgeCount = std::int64_t{1} << 20;

/// Sketches merge only if these and their numbers of vertices agree.
struct ConnectivityOptions {
  std::uint64_t seed = 0;
  /// Weights are rounded up by a factor of at most 1 + eps. From 0.001 to 1.
  double eps = 0.1;
  /// Edges are listed exactly until one class of weights has more than this many. By default that
  /// is where the list outgrows the sketch, at a few hundred edges a vertex.
  std::optional<std::int64_t> capacity = {};
};

/// Loops are ignored. `counts` and `weights` hold a value for each edge, or one for all.
struct EdgeUpdates {
  std::span<const Edge> edges;
  std::span<const std::int64_t> counts = {};  ///< Negative to delete. 1 if there are none.
  std::span<const double> weights = {};       ///< A deletion repeats its insertion's. 1 if none.
};

struct WeightInterval {
  double lower = 0.0;
  double upper = 0.0;
};

/// The components of a multigraph whose edges come and go, in memory that stops growing with their
/// number (Ahn, Guha and McGregor 2012). Any order or split of the updates gives the same bytes.
///
/// A query throws Error if it meets an edge that was deleted more often than inserted, or, about
/// once in a million seeds, if it cannot finish. Only a collision of checksums makes one wrong.
/// Calls from several threads take turns.
class Connectivity {
 public:
  explicit Connectivity(std::int64_t vertices, const ConnectivityOptions& options = {});
  Connectivity(Connectivity&&) noexcept;
  Connectivity& operator=(Connectivity&&) noexcept;
  ~Connectivity();

  [[nodiscard]] static Connectivity load(const std::filesystem::path& path,
                                         const RunOptions& run = {});
  [[nodiscard]] static Connectivity from_bytes(std::span<const std::byte> bytes);
  void save(const std::filesystem::path& path, const RunOptions& run = {}) const;
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  /// A call that throws, or is cancelled, changes no answer: the next call first undoes its work.
  void update(const EdgeUpdates& updates, const RunOptions& run = {});

  void merge(const Connectivity& other);
  void subtract(const Connectivity& other);

  /// A label for each vertex, numbered in the order of the components' first vertices.
  [[nodiscard]] std::vector<std::int64_t> components(const RunOptions& run = {}) const;

  /// A spanning forest that weighs at most 1 + eps times the least, with its edges by their
  /// rounded weights.
  [[nodiscard]] Graph forest(const RunOptions& run = {}) const;

  /// 1 for each pair that a path joins. The forest is kept, and later updates repair it.
  [[nodiscard]] std::vector<std::uint8_t> connected(std::span<const Edge> pairs,
                                                    const RunOptions& run = {}) const;

  [[nodiscard]] bool is_bipartite(const RunOptions& run = {}) const;

  /// Holds the weight of a minimum spanning forest. Its ends are within a factor of 1 + eps.
  [[nodiscard]] WeightInterval tree_weight(const RunOptions& run = {}) const;

  [[nodiscard]] std::int64_t vertices() const;
  [[nodiscard]] ConnectivityOptions options() const;
  /// Whether every edge is listed, so that no query decodes a checksum. A list that was saved from
  /// tables did pass through them.
  [[nodiscard]] bool exact() const;
  /// The memory of the lists and tables.
  [[nodiscard]] std::size_t bytes() const;

  struct State;

 private:
  static Connectivity read(FileReader file);
  void add(const Connectivity& other, std::int64_t sign);

  std::unique_ptr<State> state_;
};

}  // namespace lowdist::graph
