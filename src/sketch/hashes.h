#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/rows.h"
#include "kernels/bits.h"
#include "lowdist/hash_family.h"

namespace lowdist::sketch {

/// Independent functions from one locality-sensitive family. A row's hashes do not depend on its
/// batch.
class Hashes {
 public:
  /// Throws Error if an option is out of range.
  explicit Hashes(const lsh::FamilyOptions& options);

  [[nodiscard]] const lsh::FamilyOptions& options() const { return options_; }
  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(options_.hashes); }
  /// A number of items that takes a few milliseconds.
  [[nodiscard]] std::size_t block() const;

  /// Writes `count()` values for each of the rows in `ids`.
  void hash(const Rows& rows, std::span<const Id> ids, std::int64_t* values) const;
  void hash(SetsView sets, std::span<const Id> ids, std::int64_t* values) const;

  /// The dot products of each row in `ids` with the random directions, row after row, in float64.
  /// Unused values may follow.
  [[nodiscard]] Buffer<double> project(const Rows& rows, std::span<const Id> ids) const;

  [[nodiscard]] double collision_probability(double distance) const;

 private:
  void rotate_and_hash(const Rows& rows, std::span<const Id> ids, std::int64_t* values) const;

  lsh::FamilyOptions options_;
  std::size_t columns_;
  std::size_t padded_ = 0;  ///< The length of a Hadamard transform.
  std::vector<std::size_t> sampled_columns_;
  std::size_t outputs_ = 0;         ///< The number of directions.
  std::vector<double> directions_;  ///< For each strip of outputs, a strip for each column.
  std::vector<double> offsets_;
  std::vector<float> signs_;
  std::vector<kernels::MinHashGroup> min_hashes_;
};

}  // namespace lowdist::sketch
