#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lowdist/run.h"
#include "lowdist/sets.h"

namespace lowdist::sketch {
class Hashes;
}

namespace lowdist::lsh {

/// Each family serves one distance, and its hashes agree more often the smaller that is.
enum class Family {
  bit_sampling,    ///< Hamming: the value in a random column.
  gaussian,        ///< Euclidean: the interval in which a Gaussian projection falls.
  cauchy,          ///< Manhattan: the same with a Cauchy projection.
  hyperplane,      ///< Cosine: the side of a random hyperplane.
  cross_polytope,  ///< Cosine: the axis and sign of the largest coordinate after a rotation.
  min_hash,        ///< Jaccard: the least hash of a set's tokens.
};

struct FamilyOptions {
  Family family = Family::hyperplane;
  /// Of the points. MinHash ignores it.
  std::int64_t columns = 0;
  /// The number of independent functions.
  std::int64_t hashes = 1;
  /// For Gaussian and Cauchy hashes, the length of an interval.
  double width = 1.0;
  /// For cross-polytope hashes, the number of axes. There are twice as many values.
  std::int64_t dim = 16;
  /// For cross-polytope hashes, three rounds of random signs and a Hadamard transform stand in for
  /// a Gaussian matrix. That is faster for many axes, and follows the formula closely, not exactly.
  bool hadamard = false;
  std::uint64_t seed = 0;
};

/// Functions drawn from a locality-sensitive family. Threads may share one.
class HashFamily {
 public:
  /// Throws Error if an option is out of range.
  explicit HashFamily(const FamilyOptions& options);

  /// A row-major table with a row for each item and a column for each function.
  [[nodiscard]] std::vector<std::int64_t> hash(const Items& items,
                                               const RunOptions& run = {}) const;

  /// The chance that a function gives one value to two items at this distance.
  [[nodiscard]] double collision_probability(double distance) const;

 private:
  std::shared_ptr<const sketch::Hashes> hashes_;
};

}  // namespace lowdist::lsh
