#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/hash_family.h"
#include "lowdist/knn.h"

/// Searches and sketches built on locality-sensitive hashes. Every probability is over the seed,
/// and holds for any items and queries that were chosen without seeing the hashes. Threads may
/// share any of these objects. Bad arguments throw Error.
namespace lowdist::lsh {

/// The distances that have a family. Jaccard distance takes sets, and the others take points.
enum class Distance { euclidean, manhattan, cosine, hamming, jaccard };

/// Reads "jaccard", or what `parse_metric` does.
[[nodiscard]] Distance parse_distance(std::string_view name);

enum class Method {
  standard,        ///< Gaussian, Cauchy, hyperplane, bit-sampling or MinHash, by the distance.
  cross_polytope,  ///< For cosine distance.
  recentred,       ///< Hyperplanes through each cluster's centre. For Euclidean and cosine.
};

struct IndexOptions {
  Distance distance = Distance::euclidean;
  Method method = Method::standard;
  /// Each takes 8 bytes a row. More tables meet the same recall with fewer exact distances.
  std::int64_t tables = 32;
  /// For Gaussian and Cauchy hashes. Zero takes it from the distances in a sample.
  double width = 0.0;
  RunOptions run = {};
};

struct Found {
  Neighbors neighbors;
  /// For each query, the number of rows whose distance was computed.
  std::vector<std::int64_t> checked;
};

/// Nearest neighbours with a guarantee for each query, and no calibration.
class Index {
 public:
  /// Borrows points for as long as it lives, and copies sets.
  explicit Index(const Items& items, const IndexOptions& options = {});

  /// Each of a query's k nearest rows is among those returned with probability at least `recall`.
  /// The distances are exact. A recall of 1 checks every row that it cannot rule out.
  [[nodiscard]] Found search(const Items& queries, std::int64_t k, double recall,
                             const RunOptions& run = {}) const;

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

struct SketchOptions {
  Distance distance = Distance::cosine;
  /// Of the points. Jaccard distance ignores it.
  std::int64_t columns = 0;
  std::int64_t bits = 256;
  /// The distance near which estimates are best. Cosine and Jaccard distance ignore it.
  double scale = 0.0;
  std::uint64_t seed = 0;
};

/// Borrowed sketches, one after another. Bit i of a sketch is bit i % 64 of its word i / 64.
using Sketches = std::span<const std::uint64_t>;

struct Estimates {
  std::vector<double> distances;
  std::vector<double> low;
  std::vector<double> high;
};

/// Maps an item to a few bits, of which more differ the farther apart two items are.
class BitSketch {
 public:
  explicit BitSketch(const SketchOptions& options);

  /// The length of one sketch.
  [[nodiscard]] std::size_t words() const;
  [[nodiscard]] std::vector<std::uint64_t> sketch(const Items& items,
                                                  const RunOptions& run = {}) const;

  /// The chance that a bit differs between two items at this distance.
  [[nodiscard]] double flip_probability(double distance) const;

  /// For each pair of sketches in turn, the distance that explains their differing bits best, and
  /// an interval that holds the true one with the given confidence. Far beyond the scale, these can
  /// be infinite. Either side may be a single sketch.
  [[nodiscard]] Estimates estimate(Sketches first, Sketches second, double confidence) const;

  /// For each query, the k sketches with the fewest differing bits, and their estimated distances.
  /// Ties go to the lower row.
  [[nodiscard]] Neighbors nearest(Sketches base, Sketches queries, std::int64_t k,
                                  const RunOptions& run = {}) const;

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

struct TableOptions {
  Distance distance = Distance::euclidean;
  double radius = 1.0;
  double eps = 1.0;
  double confidence = 0.9;
  /// The dimension of a grid's projection, or the bits of a decision sketch. Zero takes what the
  /// guarantee needs.
  std::int64_t size = 0;
  /// A table beyond its `memory` is refused, with the size that it would need.
  RunOptions run = {};
};

struct Matches {
  std::vector<double> distances;   ///< Infinite where there is no match.
  std::vector<std::int64_t> rows;  ///< -1 where there is no match.
};

/// Answers "is any row near this query?" with one look-up and one exact distance.
///
/// A match is always within (1 + eps) times the radius. If the table is `guaranteed`, a query with
/// a row within the radius gets a match with the stated confidence. It borrows points for as long
/// as it lives.
class OneProbeTable {
 public:
  /// Stores a row for each cell of a grid that is near one. For Euclidean distance.
  [[nodiscard]] static OneProbeTable grid(PointsView points, const TableOptions& options);
  /// Stores a row for every possible bit sketch of a query.
  [[nodiscard]] static OneProbeTable decision(const Items& items, const TableOptions& options);

  [[nodiscard]] Matches query(const Items& queries, const RunOptions& run = {}) const;

  [[nodiscard]] bool guaranteed() const;
  [[nodiscard]] std::size_t bytes() const;

  class Impl;

 private:
  explicit OneProbeTable(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace lowdist::lsh
